// Users' names and groups, for queue mappings and ACLs. On the event loop's thread.
#pragma once

#include <optional>
#include <unordered_map>

#include "core/base/clock.h"
#include "core/protocol/task.h"
#include "scheduler/policy/rules.h"

namespace bobbin {

class People {
 public:
  // A lookup may go to a directory server, and stops the event loop meanwhile. Hadoop keeps groups
  // for as long.
  static constexpr Duration kKeptFor = std::chrono::minutes(5);

  // bobbin's own policies know users only by number, so for them nothing is looked up.
  explicit People(const Rules& rules)
      : by_name_(rules.common().policy == "capacity" || rules.common().policy == "fair") {}
  explicit People(bool by_name) : by_name_(by_name) {}

  // A user or group without a name goes by its number.
  const Person& find(UserId user);
  // As the account database has it, for those who do not come through the server's own socket.
  // These two need `by_name`.
  Result<Account> account_of(UserId user);
  Result<UserId> named(const std::string& name);
  void forget() {
    known_.clear();
    numbers_.clear();
  }

 private:
  struct Known {
    Person person;
    std::optional<Account> account;
    Instant until;
  };

  static Known look_up(UserId user, bool by_name);

  bool by_name_;
  std::unordered_map<std::string, UserId> numbers_;  // of those that were found by name
  std::unordered_map<UserId, Known> known_;
};

}  // namespace bobbin
