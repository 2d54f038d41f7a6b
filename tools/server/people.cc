#include "tools/server/people.h"

#include <fmt/core.h>
#include <grp.h>
#include <pwd.h>

#include "core/base/text.h"

namespace bobbin {
namespace {

// getpwuid and getgrgid size their own buffers, and no other thread of ours calls them.
std::string group_name(gid_t id) {
  const group* entry = ::getgrgid(id);
  return entry != nullptr ? entry->gr_name : std::to_string(id);
}

}  // namespace

People::Known People::look_up(UserId user, bool by_name) {
  const Instant until = now() + kKeptFor;
  const passwd* entry = by_name ? ::getpwuid(user.value) : nullptr;
  if (entry == nullptr) return {{user, std::to_string(user.value)}, std::nullopt, until};
  Person person{user, entry->pw_name};
  const gid_t primary = entry->pw_gid;
  constexpr int kUsualGroups = 64;
  std::vector<gid_t> ids;
  int count = kUsualGroups;
  do {
    ids.resize(count);
  } while (::getgrouplist(person.name.c_str(), primary, ids.data(), &count) < 0 &&
           static_cast<std::size_t>(count) > ids.size());
  ids.resize(count);
  person.groups.push_back(group_name(primary));
  for (const gid_t id : ids) {
    if (id != primary) person.groups.push_back(group_name(id));
  }
  return {std::move(person), Account{user.value, primary, std::move(ids)}, until};
}

const Person& People::find(UserId user) {
  Known& known = known_[user];
  if (now() >= known.until) known = look_up(user, by_name_);
  return known.person;
}

Result<Account> People::account_of(UserId user) {
  find(user);
  if (const std::optional<Account>& account = known_[user].account) return *account;
  return Error{fmt::format("this machine has no account with the id {}", user.value),
               "ask its administrator for one"};
}

Result<UserId> People::named(const std::string& name) {
  if (const auto known = numbers_.find(name);
      known != numbers_.end() && find(known->second).name == name) {
    return known->second;
  }
  const passwd* entry = ::getpwnam(name.c_str());
  if (entry == nullptr) return Error{"this machine has no account named " + printable(name)};
  return numbers_[name] = UserId{entry->pw_uid};
}

}  // namespace bobbin
