#include "tools/yarn/door/defaults.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/config/paths.h"
#include "scheduler/policy/hadoop/folder.h"

namespace bobbin::yarn {
namespace {

// Of a throwaway cluster: a NodeManager's usual size, and enough nodes for a shuffle between two.
constexpr std::int64_t kNodeMemoryMb = 8192;
constexpr std::uint32_t kNodeCores = 8;
constexpr const char* kNodes = "2";

// The folder above the bin that holds the java on PATH, or empty.
std::string find_java_home() {
  const std::string path = environment_value("PATH");
  for (std::size_t at = 0; at < path.size();) {
    const std::size_t end = std::min(path.find(':', at), path.size());
    constexpr std::string_view kProgram = "/bin/java";
    const auto java = real_path(path.substr(at, end - at) + "/java");
    if (java && java->ends_with(kProgram)) return java->substr(0, java->size() - kProgram.size());
    at = end + 1;
  }
  return {};
}

PropertyList scheduler_defaults(const Settings& settings) {
  // A container may be as large as a node that was declared.
  PropertyList defaults{
      {"yarn.scheduler.maximum-allocation-mb",
       std::to_string(std::clamp<std::int64_t>(settings.machine.node_memory_mb, 8192, INT32_MAX))},
      {"yarn.scheduler.maximum-allocation-vcores",
       std::to_string(std::max(settings.machine.node_cores, 4U))}};
  constexpr std::int64_t kUsualMinimumMb = 1024;
  if (const auto size = settings.machine.node_memory_mb; size > 0 && size < kUsualMinimumMb) {
    defaults.emplace_back("yarn.scheduler.minimum-allocation-mb", std::to_string(size));
  }
  if (settings.yarn.throwaway.empty()) return defaults;
  // Only the wait for a wished node is counted in these.
  defaults.emplace_back("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "100");
  hadoop::Warnings repeated;
  const auto folder = hadoop::Folder::list(settings.flags.conf, repeated);
  if (folder && folder->capacities.empty()) {
    // Hadoop's tenth of so small a cluster is one AM, and the second application would hang.
    defaults.emplace_back("yarn.scheduler.capacity.maximum-am-resource-percent", "0.5");
  }
  return defaults;
}

}  // namespace

Status apply_defaults(const Site& site, Settings& settings) {
  const MachineSettings& machine = settings.machine;
  const bool throwaway = !settings.yarn.throwaway.empty();
  control::ServerFlags flags = settings.given;
  if (flags.node_memory.empty() && site.node_memory_mb > 0) {
    flags.node_memory = fmt::format("{}M", site.node_memory_mb);
  } else if (throwaway && machine.node_memory_mb == 0 && machine.memory_mb == 0) {
    flags.node_memory = fmt::format("{}M", kNodeMemoryMb);
  }
  bool nominal = false;
  if (flags.node_cores.empty() && site.node_cores > 0) {
    flags.node_cores = std::to_string(site.node_cores);
  } else if (throwaway && machine.node_cores == 0) {
    flags.node_cores = std::to_string(kNodeCores);
    nominal = true;
  }
  if (throwaway && machine.nodes == 0 && flags.carve.empty() && machine.carve == Carve::kNuma) {
    flags.nodes = kNodes;
  }
  // As flags, so that a reload finds the same.
  YarnSettings yarn = std::move(settings.yarn);
  const bool shared = settings.shared;
  settings = BOBBIN_TRY(load_settings(flags));
  settings.shared = shared;
  settings.yarn = std::move(yarn);
  settings.machine.shares_cores = nominal;  // or clusters that run at once would take the same
  settings.yarn.defaults = scheduler_defaults(settings);
  return {};
}

std::map<std::string, std::string> inherited_variables(const Site& site,
                                                       const std::string& hadoop_conf) {
  std::map<std::string, std::string> variables;
  for (const std::string& name : site.whitelist) {
    std::string value = environment_value(name.c_str());
    if (value.empty() && name.starts_with("HADOOP_") && name.ends_with("_HOME")) {
      value = environment_value("HADOOP_HOME");  // as Hadoop's scripts have it
    }
    if (value.empty() && name == "JAVA_HOME") value = find_java_home();
    if (name == "HADOOP_CONF_DIR") value = hadoop_conf;
    if (!value.empty()) variables[name] = std::move(value);
  }
  return variables;
}

std::string fetch_command(const Site& site) {
  return site.fetch_command.empty()
             ? R"(PATH="${HADOOP_HOME:+$HADOOP_HOME/bin:}$PATH" hadoop fs -get)"
             : site.fetch_command;
}

}  // namespace bobbin::yarn
