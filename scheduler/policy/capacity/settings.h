// What capacity-scheduler.xml says, checked and with inheritance applied: the plain data from which
// the Capacity policy decides. Defaults are Hadoop's. Floats stay floats, since ties depend on it.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "core/base/clock.h"
#include "core/model/ids.h"
#include "core/model/resource.h"

namespace bobbin::capacity {

inline constexpr std::int32_t kNoLimit = std::numeric_limits<std::int32_t>::max();

template <class T>
using ByUser = std::map<std::string, T, std::less<>>;

// yarn.resourcemanager.monitor.capacity.preemption.*
struct PreemptionSettings {
  bool enabled = false;  // the scheduler's monitors are on, and the proportional one is among them
  bool observe_only = false;
  Duration interval = std::chrono::seconds(3);
  Duration wait_before_kill = std::chrono::seconds(15);
  float total_per_round = 0.1F;
  double max_ignored_over_capacity = 0.1;
  double natural_termination_factor = 0.2;
  bool conservative_drf = false;
  bool select_for_reservations = false;   // select_based_on_reserved_containers
  bool balance_for_reservations = false;  // additional_res_balance_based_on_reserved_containers
  bool balance_when_satisfied = false;    // preemption-to-balance-queue-after-satisfied.enabled
  Duration balance_wait_before_kill = std::chrono::minutes(5);

  struct WithinQueue {
    bool enabled = false;
    float minimum_threshold = 0.5F;
    float max_allowable_limit = 0.2F;
    bool priority_first = false;  // else user limits come first
    bool conservative_drf = true;
  } within_queue;
};

struct Settings {
  bool dominant = false;  // DominantResourceCalculator; otherwise only memory counts
  // RuleSource::native: limits are not rounded to whole cores or to the minimum allocation.
  bool native = false;
  Resource minimum_allocation = Resource::of(1024, kMilli);

  bool reservations_continue_looking = true;
  std::int32_t node_locality_delay = 40;
  std::int32_t rack_locality_additional_delay = -1;
  bool rack_locality_full_reset = true;

  // per-node-heartbeat.*
  bool multiple_assignments = true;
  std::int32_t max_assignments = 100;  // -1 is no limit
  std::int32_t max_offswitch_assignments = 1;

  // max-parallel-apps of a user, over all queues.
  std::int32_t user_max_parallel_apps = kNoLimit;
  ByUser<std::int32_t> max_parallel_apps_by_user;

  PreemptionSettings preemption;
};

enum class Ordering : std::uint8_t {
  kUtilization,  // of a parent's children
  kPriorityUtilization,
  kFifo,  // of a leaf's applications
  kFair,
};

// Siblings' list order is that of QueueTree::Queue::children.
struct QueueSettings {
  struct UnderLabel {
    bool accessible = false;  // always true of the empty label
    // For a label with no settings in this queue it is 0 in Hadoop's books, and so it is here.
    float max_am_share = 0;
  };

  Ordering ordering = Ordering::kFifo;
  bool size_based_weight = false;
  std::int32_t priority = 0;
  bool stopped = false;
  bool dynamic = false;  // it was created for a job

  float user_limit_percent = 100;
  float user_limit_factor = 1;  // -1 is no limit
  ByUser<float> user_weights;   // its ancestors' too; others weigh 1
  std::int32_t max_parallel_apps = kNoLimit;
  float max_am_share = 0.1F;  // maximum-am-resource-percent, which is a fraction

  std::vector<UnderLabel> labels;  // by LabelId
  bool any_label = false;          // accessible-node-labels is *
  LabelId default_label;
  Resource maximum_allocation;  // as configured: not cut to the largest node

  // As Hadoop's getters say: both are true while the monitor is off.
  bool preemption_disabled = true;
  bool intra_queue_preemption_disabled = true;
};

// A queue's due under one label, on a cluster of a given size. All zero for a queue that is gone.
struct Quota {
  Resource minimum;  // Hadoop's effective minimum and maximum
  Resource maximum;
  Resource configured_minimum;  // zero unless it is given as an absolute size
  Resource configured_maximum;
  // Of the parent's. In legacy mode it is 0 for a queue that has a weight, as in Hadoop.
  float capacity = 0;
  float maximum_capacity = 0;
  float absolute_capacity = 0;  // of the label's nodes
  float absolute_maximum = 0;
  bool absolute = false;  // CapacityConfigType.ABSOLUTE_RESOURCE
};

}  // namespace bobbin::capacity
