// Hadoop's access control list: "user1,user2 group1,group2". "*" admits everybody, and a single
// space nobody.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "scheduler/policy/rules.h"

namespace bobbin::hadoop {

class Acl {
 public:
  // Nobody.
  Acl() = default;
  // Do not trim `text`: a leading space means that it names groups only.
  explicit Acl(std::string_view text);

  [[nodiscard]] bool allows(const Person& person) const;
  [[nodiscard]] bool allows_everybody() const { return everybody_; }

 private:
  bool everybody_ = false;
  std::vector<std::string> users_;
  std::vector<std::string> groups_;
};

}  // namespace bobbin::hadoop
