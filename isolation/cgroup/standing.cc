#include "isolation/cgroup/standing.h"

#include <fmt/core.h>
#include <libcgroup.h>

#include <memory>

namespace bobbin {
namespace {

struct Free {
  void operator()(cgroup* group) const { cgroup_free(&group); }
};
using Handle = std::unique_ptr<cgroup, Free>;

Handle describe(const std::string& mount, const std::string& group) {
  Handle handle(cgroup_new_cgroup(group.substr(mount.size() + 1).c_str()));
  BOBBIN_CHECK(handle != nullptr);
  return handle;
}

Status checked(int code, std::string_view action, std::string_view object) {
  if (code == 0) return {};
  return Error{fmt::format("{} {} with libcgroup: {}", action, object, cgroup_strerror(code))};
}

}  // namespace

Result<StandingGroups> StandingGroups::open(const std::string& mount) {
  static const int initialised = cgroup_init();  // a second call would rebuild its tables
  BOBBIN_TRY(checked(initialised, "open", mount));
  char* found = nullptr;
  BOBBIN_TRY(checked(cgroup_get_subsys_mount_point("memory", &found), "find", mount));
  const std::unique_ptr<char, void (*)(void*)> theirs(found, ::free);
  if (mount != found) {
    return Error{fmt::format("libcgroup would use {} and not {}", found, mount),
                 "mount cgroup v2 only once"};
  }
  return StandingGroups(mount);
}

Status StandingGroups::set(const std::string& group, const std::vector<Setting>& settings) const {
  const Handle handle = describe(mount_, group);
  for (const Setting& setting : settings) {
    const std::string name = setting.file.substr(0, setting.file.find('.'));
    cgroup_controller* controller = cgroup_get_controller(handle.get(), name.c_str());
    if (controller == nullptr) controller = cgroup_add_controller(handle.get(), name.c_str());
    BOBBIN_TRY(
        checked(cgroup_add_value_string(controller, setting.file.c_str(), setting.value.c_str()),
                "set", setting.file));
  }
  return checked(cgroup_modify_cgroup(handle.get()), "set the limits of", group);
}

Status StandingGroups::remove(const std::string& group) const {
  const Handle handle = describe(mount_, group);
  cgroup_add_controller(handle.get(), "memory");
  // Without the flag it moves processes to the parent, and reports an error after it has succeeded.
  return checked(cgroup_delete_cgroup_ext(handle.get(), CGFLAG_DELETE_EMPTY_ONLY), "delete", group);
}

}  // namespace bobbin
