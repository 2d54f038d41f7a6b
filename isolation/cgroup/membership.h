// Where this process's own cgroups lie in the file system.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace bobbin {

struct OwnGroup {
  std::string mount;  // the highest group that can be seen
  std::string path;   // the group itself: `mount`, or a folder below it
};

class Membership {
 public:
  static Membership of_this_process();
  // From the text of /proc/PID/cgroup and of /proc/PID/mountinfo.
  Membership(std::string cgroups, std::string mounts)
      : cgroups_(std::move(cgroups)), mounts_(std::move(mounts)) {}

  [[nodiscard]] std::optional<OwnGroup> v2() const { return find(""); }
  // Only ever to be read.
  [[nodiscard]] std::optional<OwnGroup> v1(std::string_view controller) const {
    return find(controller);
  }

 private:
  [[nodiscard]] std::optional<OwnGroup> find(std::string_view controller) const;

  std::string cgroups_;
  std::string mounts_;
};

// Whether this process was started, however indirectly, by a bobbin task.
bool inside_task();

}  // namespace bobbin
