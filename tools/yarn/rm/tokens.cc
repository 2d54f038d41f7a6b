#include "tools/yarn/rm/tokens.h"

#include "tools/yarn/net/crypto.h"
#include "tools/yarn/rm/wire.h"

namespace bobbin::yarn {
namespace {

constexpr std::size_t kSecretBytes = 32;
constexpr std::int32_t kKeyId = 1;  // the secret never changes

}  // namespace

std::string Tokens::new_secret() { return random_bytes(kSecretBytes); }

std::string Tokens::password(std::string_view kind, std::string_view identifier) const {
  return hmac_sha1(secret_, std::string(kind).append(1, '\0').append(identifier));
}

Token Tokens::sign(const char* kind, std::string identifier, std::string service) const {
  std::string signature = password(kind, identifier);
  return {std::move(identifier), std::move(signature), kind, std::move(service)};
}

Token Tokens::for_master(const AttemptKey& attempt) const {
  pb::AMRMTokenIdentifier id;
  put(*id.mutable_app_attempt_id(), attempt);
  id.set_key_id(kKeyId);
  return sign(kMasterToken, id.SerializeAsString(), "");  // the client fills in the service
}

Token Tokens::for_node(const AttemptKey& attempt, const Address& node,
                       const std::string& user) const {
  pb::NMTokenIdentifier id;
  put(*id.mutable_app_attempt_id(), attempt);
  put(*id.mutable_node_id(), node);
  id.set_app_submitter(user);
  id.set_key_id(kKeyId);
  return sign(kNodeToken, id.SerializeAsString(), node.text());
}

Token Tokens::for_container(const ContainerRecord& container, const Address& node,
                            const std::string& user, Millis expires, const Kinds& types) const {
  pb::ContainerTokenIdentifier id;
  put(*id.mutable_container_id(), container.key);
  id.set_nm_host_addr(node.text());
  id.set_app_submitter(user);
  put(*id.mutable_resource(), container.size, types);
  id.set_expiry_time_stamp(expires);
  id.set_master_key_id(kKeyId);
  id.set_rm_identifier(container.key.attempt.application.cluster);
  id.mutable_priority()->set_priority(container.priority);
  id.set_creation_time(container.created);
  id.set_version(container.version);
  id.set_allocation_request_id(container.request_id);
  return sign(kContainerToken, id.SerializeAsString(), node.text());
}

}  // namespace bobbin::yarn
