// Between the messages that several of YARN's protocols share and bobbin's own types.
#pragma once

#include "tools/yarn/nm/credentials.h"
#include "tools/yarn/proto/records.pb.h"
#include "tools/yarn/rm/kinds.h"
#include "tools/yarn/rm/records.h"

namespace bobbin::yarn {

ApplicationKey key_of(const pb::ApplicationId& id);
AttemptKey key_of(const pb::ApplicationAttemptId& id);
ContainerKey key_of(const pb::ContainerId& id);
Result<Resource> size_of(const pb::Resource& size, const Kinds& types);
Result<LaunchSpec> spec_of(const pb::ContainerLaunchContext& context);
int signal_of(pb::SignalContainerCommand command);
pb::NodeState state_of(NodeState state);

void put(pb::ApplicationId& to, const ApplicationKey& key);
void put(pb::ApplicationAttemptId& to, const AttemptKey& key);
void put(pb::ContainerId& to, const ContainerKey& key);
void put(pb::NodeId& to, const Address& node);
void put(pb::Token& to, const Token& token);
void put(pb::Resource& to, const Resource& size, const Kinds& types);
void put(pb::ContainerStatus& to, const ContainerRecord& container, const Kinds& types);
void put(pb::NodeReport& to, const NodeRecord& node, const Kinds& types);
void put(google::protobuf::RepeatedPtrField<pb::ResourceTypeInfo>& to, const Kinds& types);

}  // namespace bobbin::yarn
