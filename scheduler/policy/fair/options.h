// The Fair scheduler's settings in yarn-site.xml.
#pragma once

#include <map>
#include <string>

#include "scheduler/policy/hadoop/site.h"

namespace bobbin::fair {

struct Options {
  bool native = false;  // see RuleSource
  bool allow_undeclared = true;
  bool user_as_default = true;
  bool size_based_weight = false;

  // How much one heartbeat grants.
  bool assign_multiple = false;
  bool assign_half = true;
  std::int32_t max_assign = -1;

  // Fractions of the cluster's nodes to pass over before a rack will do, and then any node.
  float node_threshold = -1;
  float rack_threshold = -1;

  Resource reservable_size;  // the least that may reserve a node
  float reservable_nodes = 0;

  bool preempts = false;
  float busy_threshold = 0;  // of the cluster, above which it does
  Duration review_interval{};
  Duration wait_before_kill{};
  Duration pause_after_choice{};
  bool preempts_masters = true;
  std::map<std::string, bool, std::less<>> preempts_masters_of;  // by leaf

  [[nodiscard]] bool delays() const { return node_threshold >= 0 && rack_threshold >= 0; }
};

inline constexpr std::string_view kPreemptionKey = "yarn.scheduler.fair.preemption";
inline constexpr std::string_view kBusyKey =
    "yarn.scheduler.fair.preemption.cluster-utilization-threshold";
inline constexpr std::string_view kKillKey = "yarn.scheduler.fair.waitTimeBeforeKill";
inline constexpr std::string_view kPauseKey =
    "yarn.scheduler.fair.waitTimeBeforeNextStarvationCheck";
inline constexpr std::string_view kMastersPrefix = "yarn.scheduler.fair.am.preemption.";
inline constexpr std::string_view kNodeThresholdKey = "yarn.scheduler.fair.locality.threshold.node";
inline constexpr std::string_view kRackThresholdKey = "yarn.scheduler.fair.locality.threshold.rack";
inline constexpr std::string_view kUndeclaredKey = "yarn.scheduler.fair.allow-undeclared-pools";
inline constexpr std::string_view kUserQueueKey = "yarn.scheduler.fair.user-as-default-queue";

Result<Options> read_options(const hadoop::Properties& properties, const hadoop::Site& site,
                             bool native);

}  // namespace bobbin::fair
