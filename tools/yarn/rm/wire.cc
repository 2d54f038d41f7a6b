#include "tools/yarn/rm/wire.h"

#include <fmt/core.h>

#include <csignal>

#include "tools/yarn/net/fault.h"

namespace bobbin::yarn {
namespace {

Result<LocalResource> resource_of(const pb::StringLocalResourceMap& entry) {
  const pb::LocalResource& given = entry.value();
  if (!given.has_resource() || !given.has_type() || !given.has_visibility()) {
    return Error{fmt::format("the local resource {} lacks its {}", entry.key(),
                             !given.has_resource() ? "URL"
                             : given.has_type()    ? "visibility"
                                                   : "type")};
  }
  using Type = LocalResource::Type;
  using Visibility = LocalResource::Visibility;
  const pb::URL& url = given.resource();
  std::string authority = url.host();
  if (!url.user_info().empty()) authority.insert(0, url.user_info() + "@");
  if (url.port() > 0) authority += fmt::format(":{}", url.port());
  return LocalResource{.key = entry.key(),
                       .scheme = url.scheme(),
                       .authority = std::move(authority),
                       .path = url.file(),
                       .timestamp = given.timestamp(),
                       .type = given.type() == pb::FILE      ? Type::kFile
                               : given.type() == pb::ARCHIVE ? Type::kArchive
                                                             : Type::kPattern,
                       .visibility = given.visibility() == pb::PUBLIC    ? Visibility::kPublic
                                     : given.visibility() == pb::PRIVATE ? Visibility::kPrivate
                                                                         : Visibility::kApplication,
                       .pattern = given.pattern()};
}

}  // namespace

ApplicationKey key_of(const pb::ApplicationId& id) {
  return {id.cluster_timestamp(), {static_cast<std::uint32_t>(id.id())}};
}
AttemptKey key_of(const pb::ApplicationAttemptId& id) {
  return {key_of(id.application_id()), static_cast<std::uint32_t>(id.attempt_id())};
}
ContainerKey key_of(const pb::ContainerId& id) {
  return {key_of(id.app_attempt_id()), static_cast<std::uint64_t>(id.id())};
}

Result<Resource> size_of(const pb::Resource& size, const Kinds& types) {
  Resource amounts = Resource::of(size.memory(), size.virtual_cores() * kMilli);
  for (const pb::ResourceInformation& named : size.resource_value_map()) {
    const Kind* kind = types.find(named.key());
    if (named.value() == 0 || (kind != nullptr && kind->index < Resource::kFirstNamed)) continue;
    if (kind == nullptr) {
      return fault(Fault::kInvalidResourceRequest,
                   fmt::format("this cluster has no resource named {}", named.key()),
                   "declare it under [resources] in bobbin.toml");
    }
    const auto amount = kind->take(named.value(), named.has_units() ? named.units() : kind->unit);
    if (!amount) {
      return fault(
          Fault::kInvalidResourceRequest,
          fmt::format("{}{} is no amount of {}", named.value(), named.units(), named.key()));
    }
    amounts[kind->index] = *amount;
  }
  return amounts;
}

Result<LaunchSpec> spec_of(const pb::ContainerLaunchContext& context) {
  const pb::ContainerRetryContext& retry = context.container_retry_context();
  if (retry.retry_policy() != pb::NEVER_RETRY && retry.max_retries() != 0) {
    return fault(Fault::kFeatureNotEnabled,
                 "bobbin does not support a ContainerRetryContext: its nodes never relaunch",
                 "ask for a new container when one fails");
  }
  LaunchSpec spec{.tokens = context.tokens(),
                  .commands = {context.command().begin(), context.command().end()}};
  for (const auto& entry : context.local_resources()) {
    spec.resources.push_back(BOBBIN_TRY(resource_of(entry)));
  }
  for (const auto& entry : context.service_data()) spec.service_data[entry.key()] = entry.value();
  for (const auto& entry : context.environment()) spec.environment[entry.key()] = entry.value();
  return spec;
}

int signal_of(pb::SignalContainerCommand command) {
  if (command == pb::OUTPUT_THREAD_DUMP) return SIGQUIT;
  return command == pb::GRACEFUL_SHUTDOWN ? SIGTERM : SIGKILL;
}

pb::NodeState state_of(NodeState state) {
  static constexpr std::array kStates{
      pb::NS_NEW, pb::NS_RUNNING, pb::NS_UNHEALTHY, pb::NS_DECOMMISSIONING, pb::NS_DECOMMISSIONED,
      pb::NS_LOST};
  return kStates.at(static_cast<std::size_t>(state));
}

void put(pb::ApplicationId& to, const ApplicationKey& key) {
  to.set_id(static_cast<std::int32_t>(key.id.value));
  to.set_cluster_timestamp(key.cluster);
}

void put(pb::ApplicationAttemptId& to, const AttemptKey& key) {
  put(*to.mutable_application_id(), key.application);
  to.set_attempt_id(static_cast<std::int32_t>(key.number));
}

void put(pb::ContainerId& to, const ContainerKey& key) {
  put(*to.mutable_app_attempt_id(), key.attempt);
  to.set_id(static_cast<std::int64_t>(key.number));
}

void put(pb::NodeId& to, const Address& node) {
  to.set_host(node.host);
  to.set_port(node.port);
}

void put(pb::Token& to, const Token& token) {
  to.set_identifier(token.identifier);
  to.set_password(token.password);
  to.set_kind(token.kind);
  to.set_service(token.service);
}

void put(pb::Resource& to, const Resource& size, const Kinds& types) {
  to.set_memory(size.memory_mb());
  to.set_virtual_cores(
      static_cast<std::int32_t>(std::min<std::int64_t>(size.millicores() / kMilli, INT32_MAX)));
  for (const Kind& kind : types.all()) {
    if (kind.index < Resource::kFirstNamed) continue;
    pb::ResourceInformation& named = *to.add_resource_value_map();
    named.set_key(kind.name);
    named.set_value(kind.in(size));
    named.set_units(kind.unit);
    named.set_type(pb::COUNTABLE);
  }
}

void put(pb::ContainerStatus& to, const ContainerRecord& container, const Kinds& types) {
  put(*to.mutable_container_id(), container.key);
  to.set_state(container.ended() ? pb::C_COMPLETE : pb::C_RUNNING);
  to.set_diagnostics(container.diagnostics);
  to.set_exit_status(container.exit_status);
  put(*to.mutable_capability(), container.size, types);
}

void put(pb::NodeReport& to, const NodeRecord& node, const Kinds& types) {
  const control::NodeStatus& status = node.status;
  put(*to.mutable_node_id(), node.address.rpc);
  to.set_http_address(node.address.http.text());
  to.set_rack_name(kRack);
  put(*to.mutable_used(), node.granted, types);
  put(*to.mutable_capability(), status.info.capacity, types);
  to.set_num_containers(static_cast<std::int32_t>(status.containers));
  to.set_node_state(state_of(status.state));
  to.set_health_report("");
  to.set_last_health_report_time(wall_clock());
  if (!status.label.empty()) to.add_node_labels(status.label);
  pb::ResourceUtilization& use = *to.mutable_containers_utilization();
  use.set_pmem(static_cast<std::int32_t>(status.used.memory_bytes / kMegabyte));
  use.set_cpu(static_cast<float>(status.used.millicores) / kMilli);
}

void put(google::protobuf::RepeatedPtrField<pb::ResourceTypeInfo>& to, const Kinds& types) {
  for (const Kind& type : types.all()) {
    pb::ResourceTypeInfo& info = *to.Add();
    info.set_name(type.name);
    info.set_units(type.unit);
    info.set_type(pb::COUNTABLE);
  }
}

}  // namespace bobbin::yarn
