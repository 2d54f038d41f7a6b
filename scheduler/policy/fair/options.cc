#include "scheduler/policy/fair/options.h"

#include <cmath>

#include "scheduler/policy/fair/amounts.h"

namespace bobbin::fair {
namespace {

using hadoop::Properties;

std::string key(std::string_view ending) { return "yarn.scheduler.fair." + std::string(ending); }

Result<float> finite(const Properties& properties, std::string_view name, float otherwise) {
  const float value = BOBBIN_TRY(properties.real(name, otherwise));
  if (std::isfinite(value)) return value;
  return properties.peek(name)->error("that is no finite number", "write one such as 0.5");
}

Duration milliseconds(std::int64_t count) {
  constexpr std::int64_t kDecade = std::int64_t{10} * 365 * 24 * 3600 * 1000;  // safe to add up
  return std::chrono::milliseconds(std::clamp<std::int64_t>(count, 0, kDecade));
}

Status read_locality(const Properties& properties, Options& options) {
  options.node_threshold = std::min(BOBBIN_TRY(finite(properties, kNodeThresholdKey, -1)), 1.0F);
  options.rack_threshold = std::min(BOBBIN_TRY(finite(properties, kRackThresholdKey, -1)), 1.0F);
  if ((options.node_threshold < 0) != (options.rack_threshold < 0)) {
    properties.not_honoured(options.node_threshold < 0 ? kRackThresholdKey : kNodeThresholdKey,
                            "as in Hadoop, nobody waits unless both locality thresholds are set");
  }
  if (properties.boolean(key("continuous-scheduling-enabled"), false)) {
    properties.not_honoured(key("continuous-scheduling-enabled"),
                            "bobbin schedules at every change; but as in Hadoop, this turns the "
                            "locality thresholds off");
    options.node_threshold = options.rack_threshold = -1;
  }
  properties.not_honoured(key("continuous-scheduling-sleep-ms"),
                          "bobbin schedules at every change");
  for (const std::string_view ending : {"locality-delay-node-ms", "locality-delay-rack-ms"}) {
    properties.not_honoured(key(ending),
                            "use locality.threshold.node and .rack to wait for a node");
  }
  return {};
}

Status read_preemption(const Properties& properties, Options& options) {
  constexpr std::int64_t kUsualIntervalMs = 500;
  options.preempts = properties.boolean(kPreemptionKey, false);
  options.busy_threshold = BOBBIN_TRY(finite(properties, kBusyKey, 0.8F));
  const std::int64_t interval =
      BOBBIN_TRY(properties.long_integer(key("update-interval-ms"), kUsualIntervalMs));
  if (interval < 0) properties.not_honoured(key("update-interval-ms"), "as in Hadoop, 500 is used");
  options.review_interval = milliseconds(interval < 0 ? kUsualIntervalMs : interval);
  options.wait_before_kill = milliseconds(BOBBIN_TRY(properties.integer(kKillKey, 15000)));
  // Hadoop means to add four heartbeats, but reads their interval before it is set.
  options.pause_after_choice = options.wait_before_kill +
                               milliseconds(BOBBIN_TRY(properties.long_integer(kPauseKey, 10000)));
  options.preempts_masters = properties.boolean(key("am.preemption"), true);
  for (const hadoop::Property* property : properties.with_prefix(kMastersPrefix)) {
    const std::string path = property->key.substr(kMastersPrefix.size());
    if (!path.starts_with("root.")) {
      properties.not_honoured(property->key, "it must end in a leaf's whole path, from 'root.'");
      continue;
    }
    options.preempts_masters_of[path] = properties.boolean(property->key, true);
  }
  return {};
}

}  // namespace

Result<Options> read_options(const Properties& properties, const hadoop::Site& site, bool native) {
  Options options{
      .native = native,
      .allow_undeclared = properties.boolean(kUndeclaredKey, true),
      .user_as_default = properties.boolean(kUserQueueKey, true),
      .size_based_weight = properties.boolean(key("sizebasedweight"), false),
      .assign_multiple = properties.boolean(key("assignmultiple"), false),
      .assign_half = properties.boolean(key("dynamic.max.assign"), true),
  };
  options.max_assign = BOBBIN_TRY(properties.integer(key("max.assign"), -1));
  if (options.max_assign > 0 && (!options.assign_multiple || options.assign_half)) {
    properties.not_honoured(key("max.assign"),
                            "as in Hadoop, it needs assignmultiple on and dynamic.max.assign off");
  }
  const float increments =
      BOBBIN_TRY(finite(properties, "yarn.scheduler.reservation-threshold.increment-multiple", 2));
  options.reservable_size = scaled(site.increment, increments, Round::kDown, /*native=*/false);
  options.reservable_nodes = BOBBIN_TRY(finite(properties, key("reservable-nodes"), 0.05F));
  BOBBIN_TRY(read_locality(properties, options));
  BOBBIN_TRY(read_preemption(properties, options));
  return options;
}

}  // namespace bobbin::fair
