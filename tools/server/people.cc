#include "tools/server/people.h"

#include <grp.h>
#include <pwd.h>

namespace bobbin {
namespace {

// getpwuid and getgrgid size their own buffers, and no other thread of ours calls them.
std::string group_name(gid_t id) {
  const group* entry = ::getgrgid(id);
  return entry != nullptr ? entry->gr_name : std::to_string(id);
}

Person look_up(UserId user, bool by_name) {
  const passwd* entry = by_name ? ::getpwuid(user.value) : nullptr;
  if (entry == nullptr) return {user, std::to_string(user.value)};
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
  return person;
}

}  // namespace

const Person& People::find(UserId user) {
  Known& known = known_[user];
  if (const Instant time = now(); time >= known.until)
    known = {look_up(user, by_name_), time + kKeptFor};
  return known.person;
}

}  // namespace bobbin
