#include "tools/sim/plan.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>

#include "core/model/policy_name.h"
#include "tools/server/configuration.h"

namespace bobbin::study {
namespace {

namespace fs = std::filesystem;

struct Folder {
  std::string shown;  // as typed
  Settings settings;
};

template <class T>
std::vector<T> or_else(const std::vector<T>& given, T otherwise) {
  return given.empty() ? std::vector<T>{std::move(otherwise)} : given;
}

// Without the folders that all of `paths` start with, which would only widen a column.
std::string distinct_end(const std::string& path, std::span<const std::string> paths) {
  std::size_t from = path.rfind('/') + 1;
  const auto shared = [&](const std::string& other) {
    return other.starts_with(path.substr(0, from)) && other.size() > from;
  };
  while (from > 0 && !std::ranges::all_of(paths, shared)) {
    from = from == 1 ? 0 : path.rfind('/', from - 2) + 1;
  }
  return path.substr(from);
}

Result<Folder> open_folder(const std::string& typed, Plan& plan) {
  Folder folder{typed, BOBBIN_TRY(load_settings({.conf = typed}))};
  while (folder.shown.size() > 1 && folder.shown.ends_with('/')) folder.shown.pop_back();
  const Settings& settings = folder.settings;
  plan.warnings.insert(plan.warnings.end(), settings.warnings.begin(), settings.warnings.end());
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(settings.flags.conf, absent)) {
    const fs::path& file = entry.path();
    if (file.extension() != ".xml" && file.extension() != ".toml") continue;
    plan.inputs.push_back(file);
    if (typed.empty()) folder.shown = settings.flags.conf;
  }
  return folder;
}

// All runs share one trace and one cluster, or they could not be compared.
Status take_sizes(const Folder& folder, Plan& plan) {
  const sim::TraceOptions read = BOBBIN_TRY(sim::read_sls_options(folder.settings.flags.conf));
  const auto is = [&](const sim::TraceOptions& other) {
    return read.node == other.node && read.task == other.task && read.master == other.master;
  };
  if (is({}) || is(plan.sizes.options)) return {};
  const std::string file = folder.shown + "/sls-runner.xml";
  if (plan.sizes.file.empty()) {
    plan.sizes = {read, file};
  } else {
    plan.warnings.push_back(fmt::format(
        "{}: its sizes are ignored, since all runs take those of {}", file, plan.sizes.file));
  }
  return {};
}

Result<Plan::Entry> choose_rules(const Folder& folder, const std::string& policy, Plan& plan) {
  Settings settings = folder.settings;
  if (!policy.empty()) {
    std::error_code ignored;
    std::string& chosen = settings.scheduler.policy = policy;
    if (names_plugin(policy)) {
      chosen = fs::absolute(policy, ignored).string();
    } else {
      std::ranges::transform(policy, chosen.begin(),
                             [](unsigned char c) { return std::tolower(c); });
    }
    settings.scheduler.policy_where = "--policy";
  }
  const auto configuration =
      BOBBIN_TRY(Configuration::load(std::move(settings), Configuration::Use::kCluster));
  const Rules& rules = *configuration.rules();
  Plan::Entry entry{.run = {.policy = rules.common().policy, .conf = folder.shown},
                    .rules = configuration.source()};
  entry.rules.plugin_failed = nullptr;  // the run itself fails, with the cause
  if (rules.labels().size() > 1) entry.labels = configuration.settings().scheduler.labels;
  if (names_plugin(entry.rules.policy)) {
    plan.inputs.push_back(entry.rules.policy);
    entry.run.policy = fs::path(entry.rules.policy).filename();
  }
  return entry;
}

// By what varies, or else by its policy.
std::string name_of(const Run& run, const Arguments& arguments, const Plan& plan) {
  std::vector<std::string> parts;
  if (arguments.confs.size() > 1) parts.push_back(distinct_end(run.conf, arguments.confs));
  if (arguments.policies.size() > 1) parts.push_back(run.policy);
  if (arguments.loads.size() > 1) parts.push_back(fmt::format("load {:g}", run.load));
  if (arguments.backfills.size() > 1) {
    parts.push_back(fmt::format("backfill {}", word_for(run.backfill)));
  }
  const std::string name = parts.empty() ? run.policy : fmt::format("{}", fmt::join(parts, ", "));
  const bool taken = std::ranges::any_of(
      plan.entries, [&](const Plan::Entry& earlier) { return earlier.run.name == name; });
  return taken ? fmt::format("{} #{}", name, plan.entries.size() + 1) : name;
}

}  // namespace

Result<Plan> make_plan(const Arguments& arguments) {
  Plan plan{.inputs = {arguments.trace, arguments.nodes_file, arguments.topology}};
  for (const std::string& conf : or_else(arguments.confs, {})) {
    const Folder folder = BOBBIN_TRY(open_folder(conf, plan));
    BOBBIN_TRY(take_sizes(folder, plan));
    for (const std::string& policy : or_else(arguments.policies, {})) {
      const Plan::Entry chosen = BOBBIN_TRY(choose_rules(folder, policy, plan));
      for (const double load : or_else(arguments.loads, 1.0)) {
        for (const sim::Backfill backfill : or_else(arguments.backfills, sim::Backfill::kOff)) {
          Plan::Entry entry = chosen;
          entry.run.load = load;
          entry.run.backfill = backfill;
          entry.run.name = name_of(entry.run, arguments, plan);
          plan.entries.push_back(std::move(entry));
        }
      }
    }
  }
  plan.sizes.options.seed = arguments.seed;
  return plan;
}

void drop_warnings_of_override(Study& study) {
  constexpr std::string_view kOfClass = ": this is ignored, since bobbin.toml chooses the ";
  constexpr std::string_view kOfFile = ": this file is ignored, since the policy is ";
  std::map<std::string, std::ptrdiff_t> runs_ignoring;  // by file
  for (Run& run : study.runs) {
    std::erase_if(run.outcome.warnings, [&](const std::string& warning) {
      const std::size_t end = warning.find(kOfFile);
      if (end == std::string::npos) return warning.find(kOfClass) != std::string::npos;
      const std::string file = warning.substr(0, end);
      if (++runs_ignoring[file] == std::ranges::count(study.runs, run.conf, &Run::conf)) {
        study.warnings.push_back(file + ": this file is ignored, since no --policy reads it");
      }
      return true;
    });
  }
}

Result<sim::ReplaySetup> make_setup(const Plan::Entry& entry, const Study& study) {
  sim::ReplaySetup setup{.name = entry.run.name,
                         .nodes = study.cluster.nodes,
                         .rules = entry.rules,
                         .load = entry.run.load,
                         .backfill = entry.run.backfill};
  if (study.seed) setup.seed = *study.seed;
  const std::vector<std::string>& names = study.cluster.names;
  LabelId id;
  for (const LabelSettings& label : entry.labels) {
    ++id.value;
    for (const std::string& node : label.nodes) {
      const auto found = std::ranges::find(names, node);
      if (found == names.end()) {
        return Error{fmt::format("{}: there is no node '{}'", label.where, node),
                     fmt::format("the simulated cluster's have names such as '{}'", names.back())};
      }
      setup.nodes[found - names.begin()].label = id;
    }
  }
  return setup;
}

}  // namespace bobbin::study
