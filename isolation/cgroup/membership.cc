#include "isolation/cgroup/membership.h"

#include <algorithm>
#include <cstdlib>

#include "isolation/cgroup/files.h"

namespace bobbin {
namespace {

bool lists(std::string_view commas, std::string_view word) {
  return std::ranges::count(split(commas, ','), word) > 0;
}

// Lines read "4:cpu,cpuacct:/path". The one for v2 names no controller.
std::optional<std::string_view> group_name(std::string_view cgroups, std::string_view controller) {
  for (std::string_view line : split(cgroups, '\n')) {
    line.remove_prefix(line.find(':') + 1);
    const std::string_view names = line.substr(0, line.find(':'));
    if (names.size() == line.size()) continue;
    if (controller.empty() ? names.empty() : lists(names, controller)) {
      return line.substr(names.size() + 1);
    }
  }
  return std::nullopt;
}

// mountinfo writes blanks and backslashes as \ooo.
std::string unescape(std::string_view field) {
  std::string text;
  for (std::size_t i = 0; i < field.size(); ++i) {
    if (field[i] == '\\' && i + 3 < field.size()) {
      text += static_cast<char>(std::strtol(std::string(field, i + 1, 3).c_str(), nullptr, 8));
      i += 3;
    } else {
      text += field[i];
    }
  }
  return text;
}

}  // namespace

Membership Membership::of_this_process() {
  return {read_text("/proc/self/cgroup"), read_text("/proc/self/mountinfo")};
}

std::optional<OwnGroup> Membership::find(std::string_view controller) const {
  const auto name = group_name(cgroups_, controller);
  if (!name || name->starts_with("/..")) return std::nullopt;  // outside our cgroup namespace
  std::optional<OwnGroup> found;
  for (const std::string_view line : split(mounts_, '\n')) {
    // "ID PARENT DEVICE ROOT POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS"
    const auto fields = split(line, ' ');
    if (fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3];
    if (type != (controller.empty() ? "cgroup2" : "cgroup")) continue;
    if (!controller.empty() && !lists(fields.back(), controller)) continue;
    // A container may be shown only a subtree.
    const std::string root = fields[3] == "/" ? "" : unescape(fields[3]);
    if (!name->starts_with(root)) continue;
    const std::string_view rest = name->substr(root.size());
    if (!rest.empty() && rest.front() != '/') continue;
    const std::string mount = unescape(fields[4]);
    // The last one wins, as it may hide the others.
    found = OwnGroup{mount, rest == "/" ? mount : mount + std::string(rest)};
  }
  return found;
}

bool inside_task() { return std::getenv("BOBBIN_TASK_ID") != nullptr; }

}  // namespace bobbin
