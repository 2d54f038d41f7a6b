#include "tools/server/configuration.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "core/config/paths.h"
#include "core/model/policy_name.h"
#include "scheduler/policy/hadoop/folder.h"
#include "scheduler/policy/plugin_guard.h"
#include "scheduler/policy/plugin_rules.h"
#include "tools/server/log.h"

namespace bobbin {
namespace {

std::optional<LabelId> find_label(const Rules& rules, std::string_view name) {
  const auto found = std::ranges::find(rules.labels(), name, &Label::name);
  if (found == rules.labels().end()) return std::nullopt;
  return LabelId{static_cast<std::uint16_t>(found - rules.labels().begin())};
}

std::int64_t amount_of(const MachineSettings& machine, std::string_view name) {
  const auto found = std::ranges::find(machine.resources, name, &NamedResource::name);
  return found == machine.resources.end() ? 0 : found->amount;
}

// Without a folder, nothing but the policy's name can be at fault.
Status check_policy(const SchedulerSettings& scheduler) {
  const auto at_setting = [&](const auto& result) -> Status {
    if (result) return {};
    return Error{fmt::format("{}: {}", scheduler.policy_where, result.error().what),
                 result.error().remedy};
  };
  // A reload must not run the code of a plug-in that only the next server will use.
  if (names_plugin(scheduler.policy)) return at_setting(PluginFile::read(scheduler.policy));
  return at_setting(load_rules({.policy = scheduler.policy}));
}

std::vector<std::string> hadoop_files(const std::string& path) {
  hadoop::Warnings repeated;  // by load_rules(), as a failure is
  const auto folder = hadoop::Folder::list(path, repeated);
  std::vector<std::string> files;
  if (!folder) return files;
  for (const auto* some : {&folder->sites, &folder->capacities, &folder->allocations}) {
    files.insert(files.end(), some->begin(), some->end());
  }
  if (!folder->resource_types.empty()) files.push_back(folder->resource_types);
  return files;
}

}  // namespace

Result<Configuration> Configuration::load(Settings settings, Use use,
                                          std::vector<std::string> kinds) {
  BOBBIN_TRY(check_policy(settings.scheduler));
  Configuration configuration(std::move(settings), use);
  configuration.kinds_ = std::move(kinds);
  if (configuration.source().resource_names.size() > kMaxNamedResources) {
    return Error{
        fmt::format("with those of the last server, there are more than {} named resources",
                    kMaxNamedResources),
        "put the last ones back, run 'bobbin stop', and then change them"};
  }
  if (configuration.subdivides_task()) configuration.settings_.scheduler.labels.clear();
  configuration.rules_ = BOBBIN_TRY(load_rules(configuration.source()));
  configuration.files_ = hadoop_files(configuration.source().folder);
  return configuration;
}

// The outer server has already held the task to its queue's limits and put it on its label's nodes.
// Doing so again inside would leave a quarter of a quarter.
bool Configuration::subdivides_task() const {
  return use_ == Use::kPrivateServer && settings_.given.conf.empty() &&
         !environment_value("BOBBIN_TASK_ID").empty();
}

RuleSource Configuration::source() const {
  const SchedulerSettings& scheduler = settings_.scheduler;
  RuleSource source{
      .folder = settings_.flags.conf, .policy = scheduler.policy, .native = use_ < Use::kThrowaway};
  source.defaults = settings_.yarn.defaults;
  source.overrides = settings_.yarn.overrides;
  source.serves_yarn = settings_.yarn.enabled;
  source.plugin_failed = [](const Error& failure) { log_warning(with_fallback(failure)); };
  if (subdivides_task()) {
    source.folder.clear();
    if (source.policy != "fifo") source.policy.clear();
  }
  for (const QueueSettings& queue : scheduler.queues) {
    source.queues.emplace_back(queue.path, queue.weight);
  }
  for (const LabelSettings& label : scheduler.labels) {
    source.labels.push_back({label.name, label.exclusive});
  }
  source.resource_names = kinds_;
  for (const NamedResource& named : settings_.machine.resources) {
    if (std::ranges::count(kinds_, named.name) == 0) source.resource_names.push_back(named.name);
  }
  // Containers that run are booked by position in that list.
  if (rules_) source.resource_names = rules_->common().resource_names;
  return source;
}

std::vector<std::string> Configuration::warnings() const {
  const Rules::Common& common = rules_->common();
  std::vector<std::string> all = settings_.warnings;
  for (const std::string& key : needs_restart_) {
    all.push_back(fmt::format(
        "{}/bobbin.toml: {} has changed, which takes a restart; run 'bobbin stop' to apply it",
        settings_.flags.conf, key));
  }
  all.insert(all.end(), absent_nodes_.begin(), absent_nodes_.end());
  for (const LabelSettings& label : settings_.scheduler.labels) {
    if (find_label(*rules_, label.name)) continue;
    all.push_back(fmt::format("{}: ignored, since the {} policy has no labels; only capacity does",
                              label.where, common.policy));
  }
  for (const std::string& name : common.resource_names) {
    if (use_ == Use::kCluster || amount_of(settings_.machine, name) > 0) continue;
    if (std::ranges::count(kinds_, name) > 0) continue;
    all.push_back(
        fmt::format("Hadoop's files name the resource {0}, and this machine has none; write "
                    "\"{0}\" = AMOUNT under [resources] in {1}/bobbin.toml",
                    name, settings_.flags.conf));
  }
  all.insert(all.end(), common.warnings.begin(), common.warnings.end());
  if (const Status sound = check_plugin(*rules_); !sound) {
    all.push_back(with_fallback(sound.error()) + "; mend it, and run 'bobbin stop'");
  }
  return all;
}

MachineSettings Configuration::machine() const {
  MachineSettings machine = settings_.machine;
  machine.resources.clear();
  for (const std::string& name : rules_->common().resource_names) {
    machine.resources.push_back({name, amount_of(settings_.machine, name)});
  }
  return machine;
}

NodeLabels Configuration::node_labels() const {
  NodeLabels labels;
  for (const LabelSettings& label : settings_.scheduler.labels) {
    const auto id = find_label(*rules_, label.name);
    if (!id) continue;
    for (const std::string& node : label.nodes) labels[node] = *id;
  }
  return labels;
}

Status Configuration::check_labels(std::span<const NodeInfo> nodes) {
  for (const LabelSettings& label : settings_.scheduler.labels) {
    for (const std::string& node : label.nodes) {
      if (std::ranges::count(nodes, node, &NodeInfo::name) > 0) continue;
      const Error error{
          fmt::format("{}: there is no node '{}'", label.where, node),
          fmt::format("the machine is carved into {}; machine.carve and machine.nodes decide that",
                      nodes.size() == 1 ? nodes.front().name + " alone"
                                        : nodes.front().name + " to " + nodes.back().name)};
      if (use_ != Use::kPrivateServer) return error;
      absent_nodes_.push_back(error.text());
    }
  }
  return {};
}

Result<Configuration> Configuration::reread(const Predecessor& in_force) const {
  Settings read = BOBBIN_TRY(load_settings(settings_.given));
  BOBBIN_TRY(check_policy(read.scheduler));
  if (subdivides_task()) read.scheduler.labels.clear();
  Configuration next = *this;
  next.needs_restart_ = changes_needing_restart(settings_, read);
  next.settings_.scheduler.queues = std::move(read.scheduler.queues);
  next.settings_.warnings = std::move(read.warnings);
  next.settings_.flags.conf = read.flags.conf;  // the user's own folder may have been made since
  next.settings_.read_at = read.read_at;
  next.files_ = hadoop_files(next.source().folder);

  std::string gone;
  for (const std::string& file : files_) {
    if (::access(file.c_str(), F_OK) == 0) continue;
    gone = file + " is gone";
    next.settings_.warnings.push_back(gone + ", so its settings no longer apply");
  }
  Result<SharedRules> rules = load_rules(next.source(), &in_force);
  if (!rules && gone.empty()) return rules.error();
  if (!rules) return Error{gone + "; without it, " + rules.error().what, rules.error().remedy};
  next.rules_ = *std::move(rules);
  return next;
}

}  // namespace bobbin
