#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "scheduler/policy/capacity/reading.h"
#include "scheduler/policy/hadoop/values.h"

namespace bobbin::capacity {
namespace {

using hadoop::Property;

constexpr std::string_view kMonitor = "yarn.resourcemanager.scheduler.monitor.";
constexpr std::string_view kPreemption = "yarn.resourcemanager.monitor.capacity.preemption.";
constexpr std::string_view kProportional = "ProportionalCapacityPreemptionPolicy";

Result<bool> read_calculator(const Reading& reading, const Basis& basis) {
  const std::string key = key_of("resource-calculator");
  const std::string package = "org.apache.hadoop.yarn.util.resource.";
  const std::string dominant = package + "DominantResourceCalculator";
  if (const Property* property = reading.properties.find(key)) {
    const std::string_view name = hadoop::trimmed(property->value);
    if (name == dominant) return true;
    if (name != package + "DefaultResourceCalculator") {
      return property->error("there is no such calculator",
                             fmt::format("use {}, or leave it out to count memory only", dominant));
    }
  }
  const Property* types = reading.properties.peek("yarn.resource-types");
  if (types != nullptr && basis.site.types.size() > Resource::kFirstNamed) {
    return types->error("the Capacity scheduler counts memory only",
                        fmt::format("set {} to {}", key, dominant));
  }
  return false;
}

Status read_heartbeat(const Keys& keys, Settings& settings) {
  settings.reservations_continue_looking =
      keys.boolean("reservations-continue-look-all-nodes", true);
  settings.rack_locality_full_reset = keys.boolean("rack-locality-full-reset", true);
  settings.multiple_assignments =
      keys.boolean("per-node-heartbeat.multiple-assignments-enabled", true);
  const std::pair<std::string_view, std::int32_t&> counts[] = {
      {"node-locality-delay", settings.node_locality_delay},
      {"rack-locality-additional-delay", settings.rack_locality_additional_delay},
      {"per-node-heartbeat.maximum-container-assignments", settings.max_assignments},
      {"per-node-heartbeat.maximum-offswitch-assignments", settings.max_offswitch_assignments},
  };
  for (const auto& [name, count] : counts) count = BOBBIN_TRY(keys.integer(name, count));
  settings.max_offswitch_assignments = std::max(settings.max_offswitch_assignments, 1);
  return {};
}

Status read_user_limits(const Keys& keys, Settings& settings) {
  constexpr std::string_view kEnding = ".max-parallel-apps";
  settings.user_max_parallel_apps = BOBBIN_TRY(keys.integer("user.max-parallel-apps", kNoLimit));
  for (const auto& [rest, property] : keys.starting_with("user.")) {
    if (!rest.ends_with(kEnding)) continue;
    settings.max_parallel_apps_by_user[rest.substr(0, rest.size() - kEnding.size())] =
        BOBBIN_TRY(keys.integer("user." + rest, kNoLimit));
  }
  return {};
}

// Milliseconds, of at least `least`.
Status read_time(const Keys& keys, std::string_view name, std::int64_t least, Duration& time) {
  constexpr std::int64_t kCentury = 100LL * 365 * 24 * 3600 * 1000;  // never, yet safe to add
  const Property* property = keys.find(name);
  if (property == nullptr) return {};
  const std::int64_t count = BOBBIN_TRY(keys.long_integer(name, 0));
  if (least > 0 && count < least) return property->error("that is too short", "give 1 ms or more");
  time = std::chrono::milliseconds(std::clamp(count, least, kCentury));
  return {};
}

Status read_within_queue(const Keys& keys, PreemptionSettings::WithinQueue& within) {
  within.minimum_threshold = BOBBIN_TRY(keys.real("minimum-threshold", within.minimum_threshold));
  within.max_allowable_limit =
      BOBBIN_TRY(keys.real("max-allowable-limit", within.max_allowable_limit));
  within.conservative_drf = keys.boolean("conservative-drf", true);
  if (const Property* order = keys.find("preemption-order-policy")) {
    const std::string name = hadoop::lower_case(order->value);
    within.priority_first = name == "priority_first";
    if (!within.priority_first && name != "userlimit_first") {
      return order->error("there is no such order", "use userlimit_first or priority_first");
    }
  }
  return {};
}

Status read_preemption(const Reading& reading, PreemptionSettings& preemption) {
  const std::string prefix(kPreemption);
  const Keys keys(reading.properties, {prefix});
  const Keys within(reading.properties, {prefix + "intra-queue-preemption."});
  preemption.within_queue.enabled = within.boolean("enabled", false);
  if (!preemption.enabled) {
    const std::vector<const Property*> idle = reading.properties.with_prefix(prefix);
    if (idle.empty()) return {};
    reading.warnings.push_back(idle.front()->warning(
        fmt::format("no preemption setting counts unless {0}enable is true and {0}policies has {1}",
                    kMonitor, kProportional)));
    reading.properties.dismiss(prefix);
    return {};
  }
  preemption.observe_only = keys.boolean("observe_only", false);
  preemption.conservative_drf = keys.boolean("conservative-drf", false);
  preemption.select_for_reservations = keys.boolean("select_based_on_reserved_containers", false);
  preemption.balance_for_reservations =
      keys.boolean("additional_res_balance_based_on_reserved_containers", false);
  const std::string balance = "preemption-to-balance-queue-after-satisfied.";
  preemption.balance_when_satisfied = keys.boolean(balance + "enabled", false);
  BOBBIN_TRY(
      read_time(keys, balance + "max-wait-before-kill", 0, preemption.balance_wait_before_kill));
  BOBBIN_TRY(read_time(keys, "monitoring_interval", 1, preemption.interval));
  BOBBIN_TRY(read_time(keys, "max_wait_before_kill", 0, preemption.wait_before_kill));
  preemption.total_per_round =
      BOBBIN_TRY(keys.real("total_preemption_per_round", preemption.total_per_round));
  const std::pair<std::string, double&> factors[] = {
      {"max_ignored_over_capacity", preemption.max_ignored_over_capacity},
      {"natural_termination_factor", preemption.natural_termination_factor},
  };
  for (const auto& [name, factor] : factors) {
    BOBBIN_TRY(keys.real(name, 0));  // for its refusal of NaN
    factor = BOBBIN_TRY(reading.properties.long_real(prefix + name, factor));
  }
  return read_within_queue(within, preemption.within_queue);
}

void read_monitors(const Reading& reading, Basis& basis) {
  const Keys keys(reading.properties, {std::string(kMonitor)});
  basis.monitors = keys.boolean("enable", false);
  const Property* listed = keys.find("policies");
  basis.settings.preemption.enabled = basis.monitors && listed == nullptr;
  if (!basis.monitors || listed == nullptr) return;
  for (const std::string& name : hadoop::split_list(listed->value)) {
    const std::string last = split(name, ".").back();
    if (last == kProportional) {
      basis.settings.preemption.enabled = true;
    } else if (last == "QueueManagementDynamicEditPolicy") {
      basis.reclaims_managed = true;
    } else if (last == "AutoCreatedQueueDeletionPolicy") {
      basis.reclaims_flexible = true;
    } else if (!last.empty()) {
      reading.warnings.push_back(listed->warning(fmt::format("bobbin has no monitor {}", last)));
    }
  }
}

Status read_configured_labels(const Keys& keys, std::set<std::string>& labels) {
  labels.emplace();
  for (const auto& [rest, property] : keys.starting_with("")) {
    const std::size_t infix = rest.find(kLabelInfix);
    if (infix == std::string::npos) continue;
    const std::vector<std::string> parts = split(rest.substr(infix + kLabelInfix.size()), ".");
    if (parts.size() < 2) {
      return property->error("the key ends with a label", "add the setting, as in .capacity");
    }
    labels.insert(parts[0]);
  }
  return {};
}

}  // namespace

Status read_basis(const Reading& reading, Basis& basis) {
  const Keys keys(reading.properties, {std::string(kPrefix)});
  Settings& settings = basis.settings;
  settings.minimum_allocation = basis.site.minimum;
  settings.dominant = BOBBIN_TRY(read_calculator(reading, basis));
  BOBBIN_TRY(read_heartbeat(keys, settings));
  BOBBIN_TRY(read_user_limits(keys, settings));
  read_monitors(reading, basis);
  BOBBIN_TRY(read_preemption(reading, settings.preemption));

  basis.legacy = keys.boolean("legacy-queue-mode.enabled", true);
  basis.max_apps = BOBBIN_TRY(keys.integer("maximum-applications", 10000));
  basis.max_apps_per_queue = BOBBIN_TRY(keys.integer("global-queue-max-application", -1));
  basis.max_depth = BOBBIN_TRY(keys.integer("auto-queue-creation-v2.maximum-queue-depth", 2));
  QueueSettings& usual = basis.defaults;
  usual.user_limit_percent =
      BOBBIN_TRY(keys.real("minimum-user-limit-percent", usual.user_limit_percent));
  usual.user_limit_factor = BOBBIN_TRY(keys.real("user-limit-factor", usual.user_limit_factor));
  usual.max_am_share = BOBBIN_TRY(keys.real("maximum-am-resource-percent", usual.max_am_share));
  usual.max_parallel_apps = BOBBIN_TRY(keys.integer("max-parallel-apps", kNoLimit));
  usual.labels.resize(basis.labels.size());
  return read_configured_labels(keys, basis.configured_labels);
}

}  // namespace bobbin::capacity
