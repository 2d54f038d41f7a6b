#include <fmt/core.h>

#include <algorithm>

#include "scheduler/policy/capacity/reading.h"
#include "scheduler/policy/hadoop/values.h"

namespace bobbin::capacity {
namespace {

using hadoop::Property;

constexpr std::int32_t kUsualMaxChildren = 1000;

// One bracket's "user=a,b group=c max_priority=5 default_priority=2".
Result<PriorityGrant> read_grant(const Property& property, std::string_view text,
                                 hadoop::Warnings& warnings) {
  const Error malformed = property.error(fmt::format("[{}] is not understood", text),
                                         "write [user=NAMES group=NAMES max_priority=N "
                                         "default_priority=N]; users and max_priority are needed");
  PriorityGrant grant;
  std::vector<std::string> names;
  std::optional<std::int32_t> most;
  for (const std::string& word : split(hadoop::trimmed(text), " ")) {
    const std::vector<std::string> sides = split(word, "=");
    if (sides.size() < 2 || sides[1].empty()) continue;
    const std::string name = hadoop::lower_case(hadoop::trimmed(sides[0]));
    const std::optional<std::int32_t> number = hadoop::parse_int(sides[1]);
    if (name == "user" || name == "group") {
      if ((name == "user") != names.empty()) {
        warnings.push_back(property.warning(
            "as in Hadoop, a bracket's first list counts as users and its second as groups"));
      }
      names.emplace_back(hadoop::trimmed(sides[1]));
    } else if (name == "max_priority" && number) {
      most = number;
    } else if (name == "default_priority" && number) {
      grant.usual = std::max(*number, 0);
    } else {
      return malformed;
    }
  }
  if (!most || names.empty()) return malformed;
  grant.most = *most;
  grant.acl =
      hadoop::Acl(names.size() > 1 && names[0] != "*" ? names[0] + " " + names[1] : names[0]);
  return grant;
}

class QueueReader {
 public:
  QueueReader(const Reading& reading, const Basis& basis, const QueueSource& source,
              const QueueSpec* parent)
      : reading_(reading),
        basis_(basis),
        source_(source),
        keys_(source.keys),
        parent_(parent),
        spec_{.role = source.role, .settings = basis.defaults, .origin = source.origin},
        settings_(spec_.settings) {}

  Result<QueueSpec> read() && {
    settings_.dynamic = source_.dynamic;
    settings_.priority = BOBBIN_TRY(keys_.integer("priority", 0));
    settings_.max_parallel_apps =
        BOBBIN_TRY(keys_.integer("max-parallel-apps", settings_.max_parallel_apps));
    BOBBIN_TRY(read_access());
    BOBBIN_TRY(read_allotments());
    BOBBIN_TRY(read_maximum_allocation());
    BOBBIN_TRY(read_state());
    BOBBIN_TRY(read_user_weights());
    BOBBIN_TRY(read_lifetimes());
    read_acls();
    read_preemption();
    BOBBIN_TRY(source_.role == Role::kLeaf ? read_leaf() : read_parent());
    return std::move(spec_);
  }

 private:
  [[nodiscard]] bool flexibly_created() const {
    return source_.dynamic && parent_->role != Role::kManagedParent;
  }
  void warn(const Property& property, std::string_view why) const {
    reading_.warnings.push_back(property.warning(why));
  }

  Status read_access() {
    const Property* listed = keys_.find("accessible-node-labels");
    if (parent_ == nullptr) {
      settings_.any_label = true;
      if (listed != nullptr && hadoop::trimmed(listed->value) != "*") {
        warn(*listed, "it is ignored: the root may use every label");
      }
    } else if (listed == nullptr) {
      settings_.any_label = parent_->settings.any_label;
      spec_.accessible = parent_->accessible;
    } else {
      for (const std::string& piece : split(listed->value, ",")) {
        const std::string_view label = hadoop::trimmed(piece);
        if (!parent_->may_use(label)) {
          return listed->error(fmt::format("its parent may not use '{}'", label),
                               "add that to the parent's accessible-node-labels");
        }
        if (!label.empty()) spec_.accessible.emplace(label);
      }
      settings_.any_label = spec_.accessible.contains("*");
    }

    const Property* usual = keys_.find("default-node-label-expression");
    if (usual != nullptr) {
      spec_.default_label = hadoop::trimmed(usual->value);
    } else if (parent_ != nullptr && settings_.any_label == parent_->settings.any_label &&
               (settings_.any_label || spec_.accessible == parent_->accessible)) {
      spec_.default_label = parent_->default_label;
    }
    if (source_.role == Role::kLeaf && !spec_.may_use(spec_.default_label)) {
      return (usual != nullptr ? usual->origin : spec_.origin)
          .error(fmt::format("{} has the default label '{}', which it may not use", source_.path,
                             spec_.default_label),
                 "add that to its accessible-node-labels");
    }
    for (std::size_t id = 0; id < basis_.labels.size(); ++id) {
      const std::string& name = basis_.labels[id].name;
      settings_.labels[id].accessible = spec_.may_use(name);
      if (name == spec_.default_label) settings_.default_label = {static_cast<std::uint16_t>(id)};
    }
    return {};
  }

  Status read_allotments() {
    constexpr std::string_view kAmShare = "maximum-am-resource-percent";
    // Nobody has sized a queue that is created by weight, so Hadoop lifts its usual limits.
    if (flexibly_created() && source_.role == Role::kLeaf) {
      settings_.max_am_share = 1;
      settings_.user_limit_factor = -1;
    }
    if (source_.role == Role::kLeaf) {
      settings_.max_am_share =
          BOBBIN_TRY(source_.guarded_keys.real(kAmShare, settings_.max_am_share));
    }
    std::set<std::string> labels =
        parent_ == nullptr ? basis_.configured_labels : std::set<std::string>{""};
    for (const auto& [rest, property] : keys_.starting_with(kLabelInfix)) {
      labels.insert(split(rest, ".").front());
    }
    for (const std::string& label : labels) {
      const Keys keys = keys_.under_label(label);
      Allotment allotment = BOBBIN_TRY(read_allotment(
          keys, {.root = parent_ == nullptr, .labelled = !label.empty(), .legacy = basis_.legacy},
          basis_.site.types, reading_.warnings));
      if (allotment.origin.file.empty()) allotment.origin = spec_.origin;
      if (source_.dynamic) supply_defaults(keys, allotment);
      BOBBIN_TRY(check_sizes(keys, label, allotment));
      spec_.allotments[label] = std::move(allotment);

      if (source_.role != Role::kLeaf) continue;
      const float share = label.empty() ? settings_.max_am_share
                                        : BOBBIN_TRY(keys.real(kAmShare, settings_.max_am_share));
      for (std::size_t id = 0; id < basis_.labels.size(); ++id) {
        if (basis_.labels[id].name == label) settings_.labels[id].max_am_share = share;
      }
    }
    return {};
  }

  void supply_defaults(const Keys& keys, Allotment& allotment) const {
    if (!flexibly_created()) {
      if (!allotment.minimum_vector) allotment.minimum_vector = uniform_vector(Unit::kPercent, 0);
      if (allotment.maximum_key.empty())
        allotment.maximum_vector = uniform_vector(Unit::kPercent, 100);
      return;
    }
    if (allotment.weight < 0) allotment.weight = 1;
    if (allotment.minimum_vector) return;
    allotment.minimum_vector = uniform_vector(Unit::kWeight, 1);
    allotment.maximum_vector = uniform_vector(Unit::kPercent, 100);
    if (const Property* most = keys.find("maximum-capacity"); most != nullptr && !basis_.legacy) {
      warn(*most, "it is ignored: outside legacy mode it counts only beside a capacity");
    }
  }

  Status check_sizes(const Keys& keys, std::string_view label, Allotment& allotment) const {
    const auto exceeds = [&](const Resource& size, const Resource& limit) {
      return limit != Resource{} && basis_.calculator().less(reading_.cluster, limit, size);
    };
    const hadoop::ResourceTypes& types = basis_.site.types;
    if (const Allotment* above = parent_ == nullptr ? nullptr : parent_->under(label)) {
      if (exceeds(allotment.maximum_size, above->maximum_size)) {
        return keys.find("maximum-capacity")
            ->error(fmt::format("that is above its parent's maximum of {}",
                                types.describe(above->maximum_size)),
                    "lower it, or raise the parent's");
      }
      if (allotment.maximum_size == Resource{} && allotment.minimum_size != Resource{}) {
        allotment.maximum_size = above->maximum_size;
      }
    }
    if (exceeds(allotment.minimum_size, allotment.maximum_size)) {
      return keys.find("capacity")
          ->error(fmt::format("that is above its maximum of {}",
                              types.describe(allotment.maximum_size)),
                  "lower it, or raise maximum-capacity");
    }
    const Allotment* unlabelled = spec_.under("");
    if (basis_.legacy && parent_ != nullptr && unlabelled != nullptr &&
        unlabelled->absolute != allotment.absolute) {
      return allotment.origin.error(fmt::format("{} has an absolute size either under the label "
                                                "'{}' or without a label, but not both",
                                                source_.path, label),
                                    "use one form for all of a queue's capacities");
    }
    return {};
  }

  // "memory=4G,vcores=2". What it leaves out is zero.
  [[nodiscard]] Result<Resource> read_allocation(const Property& property) const {
    Resource size;
    for (const std::string& pair : hadoop::split_list(property.value)) {
      const std::vector<std::string> sides = split(pair, "=");
      const std::string& name = sides.front();
      const std::optional<std::size_t> kind =
          basis_.site.types.kind(name == "gpu" || name == "fpga" ? "yarn.io/" + name : name);
      const std::size_t length = sides.back().find_first_not_of("0123456789");
      const std::string unit = hadoop::lower_case(
          hadoop::trimmed(sides.back().substr(std::min(length, sides.back().size()))));
      const std::optional<std::int64_t> amount =
          kind ? basis_.site.types.amount(
                     *kind, sides.back().substr(0, length) +
                                (kind == Resource::kMemory && unit == "g" ? "Gi" : ""))
               : std::nullopt;
      if (sides.size() != 2 || !kind || !amount || (!unit.empty() && unit != "m" && unit != "g")) {
        return property.error(fmt::format("'{}' is not understood", pair),
                              "write it as in memory-mb=4G,vcores=2, with the unit M, G or none");
      }
      size[*kind] = *amount;
    }
    if (size.memory_mb() == 0 || size.millicores() == 0) {
      warn(property, "what it leaves out is zero, so no container fits; give memory-mb and vcores");
    }
    return size;
  }

  Status read_maximum_allocation() {
    Resource& most = settings_.maximum_allocation;
    most = parent_ == nullptr ? basis_.site.maximum : parent_->settings.maximum_allocation;
    const auto check = [&](const Property& property) -> Status {
      if (!most.fits_in(basis_.site.maximum)) {
        return property.error("that is above the cluster's maximum allocation",
                              "lower it, or raise yarn.scheduler.maximum-allocation-mb or -vcores");
      }
      if (basis_.settings.native)
        warn(property, "it limits YARN's containers, not bobbin's own tasks");
      return {};
    };
    if (const Property* all = keys_.find("maximum-allocation")) {
      most = BOBBIN_TRY(read_allocation(*all));
      return check(*all);
    }
    for (const std::size_t kind : {Resource::kMemory, Resource::kCores}) {
      const bool cores = kind == Resource::kCores;
      const std::string_view name = cores ? "maximum-allocation-vcores" : "maximum-allocation-mb";
      const std::int32_t amount = BOBBIN_TRY(keys_.integer(name, -1));
      if (amount == -1) continue;
      most[kind] = amount * (cores ? kMilli : 1);
      BOBBIN_TRY(check(*keys_.find(name)));
    }
    return {};
  }

  Status read_state() {
    const bool parent_stopped = parent_ != nullptr && parent_->settings.stopped;
    const Property* property = keys_.find("state");
    if (property == nullptr) {
      settings_.stopped = parent_stopped || source_.was_stopped;
      if (source_.was_stopped && !parent_stopped) {
        reading_.warnings.push_back(spec_.origin.warning(fmt::format(
            "{} stays stopped until {} is RUNNING", source_.path, key_of(source_.path, "state"))));
      }
      return {};
    }
    const std::string state = hadoop::lower_case(property->value);
    settings_.stopped = state == "stopped";
    if (settings_.stopped) return {};
    if (state != "running") {
      return property->error("there is no such state", "write RUNNING or STOPPED, without spaces");
    }
    if (parent_stopped) {
      return property->error("its parent is stopped", "stop it too, or let the parent run");
    }
    return {};
  }

  Status read_user_weights() {
    constexpr std::string_view kEnding = ".weight";
    if (parent_ != nullptr) settings_.user_weights = parent_->settings.user_weights;
    for (const auto& [rest, property] : keys_.starting_with("user-settings.")) {
      if (!rest.ends_with(kEnding)) continue;
      settings_.user_weights[rest.substr(0, rest.size() - kEnding.size())] =
          BOBBIN_TRY(keys_.real("user-settings." + rest, 1));
    }
    return {};
  }

  Status read_lifetimes() {
    constexpr std::string_view kMost = "maximum-application-lifetime";
    constexpr std::string_view kUsual = "default-application-lifetime";
    const std::int64_t most = BOBBIN_TRY(keys_.long_integer(kMost, -1));
    const std::int64_t usual = BOBBIN_TRY(keys_.long_integer(kUsual, -1));
    spec_.max_lifetime = most < 0 && parent_ != nullptr ? parent_->max_lifetime : most;
    if (parent_ != nullptr && spec_.max_lifetime > 0 && usual > spec_.max_lifetime) {
      return keys_.find(kUsual)->error(
          fmt::format("that is above its maximum lifetime of {}", spec_.max_lifetime), "lower it");
    }
    if (most > 0 || usual > 0) {
      warn(*keys_.find(most > 0 ? kMost : kUsual),
           "it is not honoured: jobs have no lifetime; --time limits each task");
    }
    return {};
  }

  void read_acls() {
    const auto read = [&](std::string_view name) {
      const Property* property = source_.guarded_keys.find(name);
      if (property != nullptr) return hadoop::Acl(property->value);
      return parent_ == nullptr ? hadoop::Acl("*") : hadoop::Acl();
    };
    spec_.submitters = read("acl_submit_applications");
    spec_.administrators = read("acl_administer_queue");
  }

  void read_preemption() {
    const bool inherited = parent_ != nullptr && parent_->settings.preemption_disabled;
    settings_.preemption_disabled =
        keys_.boolean("disable_preemption", inherited) || !basis_.monitors;
    spec_.shields_within = keys_.boolean("intra-queue-preemption.disable_preemption",
                                         parent_ != nullptr && parent_->shields_within);
    settings_.intra_queue_preemption_disabled = spec_.shields_within ||
                                                settings_.preemption_disabled ||
                                                !basis_.settings.preemption.within_queue.enabled;
  }

  Status read_parent() {
    settings_.ordering = parent_ == nullptr ? Ordering::kUtilization : parent_->settings.ordering;
    if (const Property* property = keys_.find("ordering-policy")) {
      const std::string_view name = hadoop::trimmed(property->value);
      if (name != "utilization" && name != "priority-utilization") {
        return property->error(
            fmt::format("{} is a parent, and cannot order its children that way", source_.path),
            "use utilization or priority-utilization; fifo and fair are for leaves");
      }
      settings_.ordering =
          name == "utilization" ? Ordering::kUtilization : Ordering::kPriorityUtilization;
    }
    if (keys_.boolean("reservable", false)) {
      return keys_.find("reservable")->error("only a leaf can be reservable", "remove it");
    }
    spec_.may_sum_to_zero = keys_.boolean("allow-zero-capacity-sum", false);
    if (source_.role == Role::kManagedParent) {
      spec_.max_children =
          BOBBIN_TRY(keys_.integer("auto-create-child-queue.max-queues", kUsualMaxChildren));
      spec_.refuses_overflow =
          keys_.boolean("auto-create-child-queue.fail-on-exceeding-parent-capacity", false);
    } else if (source_.role == Role::kFlexibleParent) {
      spec_.max_children =
          BOBBIN_TRY(keys_.integer("auto-queue-creation-v2.max-queues", kUsualMaxChildren));
      spec_.max_depth =
          BOBBIN_TRY(keys_.integer("auto-queue-creation-v2.maximum-queue-depth", basis_.max_depth));
    }
    return {};
  }

  Status read_application_order() {
    const Property* property = keys_.find("ordering-policy");
    if (property == nullptr) return {};
    const std::string package = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.policy.";
    const std::string_view name = hadoop::trimmed(property->value);
    if (name == "fair" || name == package + "FairOrderingPolicy") {
      settings_.ordering = Ordering::kFair;
      settings_.size_based_weight =
          keys_.boolean("ordering-policy.fair.enable-size-based-weight", false);
    } else if (name == "fifo-with-partitions" || name == "fifo-for-pending-apps") {
      warn(*property, "it is not honoured: the queue's order is fifo");
    } else if (name != "fifo" && name != package + "FifoOrderingPolicy") {
      return property->error(
          fmt::format("{} is a leaf, and cannot order its jobs that way", source_.path),
          "use fifo or fair");
    }
    return {};
  }

  Status read_priorities() {
    constexpr std::string_view kUsual = "default-application-priority";
    spec_.default_priority = BOBBIN_TRY(keys_.integer(kUsual, 0));
    if (spec_.default_priority > std::max(basis_.site.max_priority, 0)) {
      warn(*keys_.find(kUsual), fmt::format("yarn.cluster.max-application-priority lowers it to {}",
                                            basis_.site.max_priority));
    }
    const Property* property = keys_.find("acl_application_max_priority");
    if (property == nullptr) return {};
    for (const std::string& piece : split(property->value, "]")) {
      const std::size_t opening = piece.find('[');
      if (opening == std::string::npos || hadoop::trimmed(piece.substr(opening + 1)).empty())
        continue;
      PriorityGrant grant =
          BOBBIN_TRY(read_grant(*property, piece.substr(opening + 1), reading_.warnings));
      grant.most = std::min(grant.most, basis_.site.max_priority);
      spec_.priority_grants.push_back(std::move(grant));
    }
    std::ranges::stable_sort(spec_.priority_grants, std::greater{}, &PriorityGrant::most);
    return {};
  }

  Status read_leaf() {
    BOBBIN_TRY(read_application_order());
    BOBBIN_TRY(read_priorities());
    spec_.max_apps = BOBBIN_TRY(keys_.integer("maximum-applications", -1));
    settings_.user_limit_percent =
        BOBBIN_TRY(keys_.real("minimum-user-limit-percent", settings_.user_limit_percent));
    settings_.user_limit_factor =
        BOBBIN_TRY(source_.guarded_keys.real("user-limit-factor", settings_.user_limit_factor));
    const float heaviest = 100.0F / std::min(settings_.user_limit_percent, 100.0F);
    for (const auto& [user, weight] : settings_.user_weights) {
      if (weight >= 0 && weight <= heaviest) continue;
      const Property* own = keys_.find(fmt::format("user-settings.{}.weight", user));
      return (own != nullptr ? own->origin : spec_.origin)
          .error(fmt::format("the user {} has the weight {} in {}, which allows 0 to {}", user,
                             weight, source_.path, heaviest),
                 "lower the weight, or the queue's minimum-user-limit-percent");
    }
    if (keys_.boolean("reservable", false)) {
      warn(*keys_.find("reservable"), "it is not honoured: capacity cannot be booked in advance");
    }
    return {};
  }

  const Reading& reading_;
  const Basis& basis_;
  const QueueSource& source_;
  const Keys& keys_;
  const QueueSpec* parent_;
  QueueSpec spec_;
  QueueSettings& settings_;
};

}  // namespace

Result<QueueSpec> read_queue(const Reading& reading, const Basis& basis, const QueueSource& source,
                             const QueueSpec* parent) {
  return QueueReader(reading, basis, source, parent).read();
}

}  // namespace bobbin::capacity
