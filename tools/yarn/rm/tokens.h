// The tokens that this cluster gives out. A password is a keyed hash of its kind and identifier, so
// only the key is stored.
#pragma once

#include "tools/yarn/nm/credentials.h"
#include "tools/yarn/rm/kinds.h"
#include "tools/yarn/rm/records.h"

namespace bobbin::yarn {

inline constexpr const char* kMasterToken = "YARN_AM_RM_TOKEN";
inline constexpr const char* kNodeToken = "NMToken";
inline constexpr const char* kContainerToken = "ContainerToken";

class Tokens {
 public:
  static std::string new_secret();
  Tokens() = default;
  explicit Tokens(std::string secret) : secret_(std::move(secret)) {}

  [[nodiscard]] Token for_master(const AttemptKey& attempt) const;
  [[nodiscard]] Token for_node(const AttemptKey& attempt, const Address& node,
                               const std::string& user) const;
  [[nodiscard]] Token for_container(const ContainerRecord& container, const Address& node,
                                    const std::string& user, Millis expires,
                                    const Kinds& types) const;

  [[nodiscard]] std::string password(std::string_view kind, std::string_view identifier) const;

 private:
  [[nodiscard]] Token sign(const char* kind, std::string identifier, std::string service) const;

  std::string secret_;
};

}  // namespace bobbin::yarn
