// The users that clients claim to be, and what Hadoop's ACLs let them do. A name chooses queues and
// permissions within the cluster, and nothing else, unless the server is shared. There a name is
// that of an account, which the Listener has checked.
#pragma once

#include <map>

#include "tools/server/people.h"
#include "tools/yarn/rm/context.h"

namespace bobbin::yarn {

class Users {
 public:
  enum class Access : std::uint8_t { kView, kModify };

  explicit Users(const Context& context);

  [[nodiscard]] const std::string& own_name() const { return own_name_; }
  Person find(const std::string& name);
  void forget_groups() { people_.forget(); }
  // For a shared server.
  Result<std::string> name_of(UserId user);
  Result<Account> account_of(const std::string& name);

  // As in YARN, this holds whether or not ACLs are enabled.
  Status check_admin(const std::string& name, std::string_view action);
  bool administers(const std::string& name, std::string_view queue);
  bool may(const std::string& name, Access access, const ApplicationRecord& app);

 private:
  [[nodiscard]] bool shared() const { return context_.premises.settings.shared; }

  const Context& context_;
  People people_{/*by_name=*/true};
  std::string own_name_;
  std::map<std::string, UserId> made_up_;
};

}  // namespace bobbin::yarn
