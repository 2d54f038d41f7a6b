#include "scheduler/policy/hadoop/acl.h"

#include <algorithm>

#include "scheduler/policy/hadoop/values.h"

namespace bobbin::hadoop {

Acl::Acl(std::string_view text) {
  const std::size_t space = std::min(text.find(' '), text.size());
  const std::string_view users = text.substr(0, space);
  const std::string_view groups = text.substr(space);
  everybody_ = trimmed(users) == "*" || trimmed(groups) == "*";
  users_ = split_list(users);
  groups_ = split_list(groups);
  std::erase(users_, "");
  std::erase(groups_, "");
}

bool Acl::allows(const Person& person) const {
  return everybody_ || std::ranges::find(users_, person.name) != users_.end() ||
         std::ranges::find_first_of(groups_, person.groups) != groups_.end();
}

}  // namespace bobbin::hadoop
