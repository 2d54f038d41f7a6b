// All that the Capacity scheduler's rules are made of, for the files that read, check and apply it.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/policy/capacity/allotment.h"
#include "scheduler/policy/capacity/calculator.h"
#include "scheduler/policy/capacity/settings.h"
#include "scheduler/policy/hadoop/site.h"

namespace bobbin::capacity {

enum class Role : std::uint8_t {
  kLeaf,
  kParent,
  kManagedParent,   // auto-create-child-queue: it creates leaves, for mappings only
  kFlexibleParent,  // auto-queue-creation-v2: it creates leaves and parents
};

// One bracket of acl_application_max_priority.
struct PriorityGrant {
  hadoop::Acl acl;
  std::int32_t most = 0;
  std::optional<std::int32_t> usual;
};

struct QueueSpec {
  [[nodiscard]] bool creates() const {
    return role == Role::kManagedParent || role == Role::kFlexibleParent;
  }
  [[nodiscard]] bool may_use(std::string_view label) const {
    return label.empty() || settings.any_label || accessible.contains(label);
  }
  // Null if it has no settings under that label, and so no share of its nodes.
  [[nodiscard]] const Allotment* under(std::string_view label) const {
    const auto found = allotments.find(label);
    return found == allotments.end() ? nullptr : &found->second;
  }

  Role role = Role::kLeaf;
  QueueSettings settings;
  hadoop::Origin origin;  // of the list that names it

  // Labels go by name here, since a file may have settings for some that no node has.
  std::map<std::string, Allotment, std::less<>> allotments;
  std::set<std::string, std::less<>> accessible;
  std::string default_label;

  hadoop::Acl submitters;
  hadoop::Acl administrators;
  std::vector<PriorityGrant> priority_grants;  // the highest first
  std::int32_t default_priority = 0;
  std::int32_t max_apps = -1;      // if negative, it follows from the capacity
  std::int64_t max_lifetime = -1;  // only checked

  bool shields_within = false;  // intra-queue-preemption.disable_preemption, as inherited

  bool may_sum_to_zero = false;
  std::int32_t max_children = 0;  // the rest is for a parent that creates queues
  std::int32_t max_depth = 0;
  bool refuses_overflow = false;
};

struct Mapping {
  enum class Subject : std::uint8_t { kAnyone, kUser, kGroup, kJobName };
  enum class Action : std::uint8_t { kPlace, kReject, kSetDefault };
  enum class Fallback : std::uint8_t { kSkip, kDefault, kReject };

  Subject subject = Subject::kAnyone;
  std::string matches;
  Action action = Action::kPlace;
  std::string target;  // a path, whose parts may be variables
  bool create = true;
  Fallback fallback = Fallback::kDefault;  // when the target will not do

  std::string title;  // for messages: "the mapping u:%user:%user"
  hadoop::Origin origin;
};

// What holds for all queues, and stays the same when one is created.
struct Basis {
  // For comparing and dividing, which come out the same in millicores as in vcores.
  [[nodiscard]] Calculator calculator() const {
    return {settings, site.types.size() - Resource::kFirstNamed};
  }

  Settings settings;
  hadoop::Site site;
  std::vector<Label> labels;
  std::string file;
  bool legacy = true;

  std::int32_t max_apps = 0;
  std::int32_t max_apps_per_queue = -1;
  std::int32_t max_depth = 0;
  QueueSettings defaults;
  bool monitors = false;
  // Hadoop's monitors that take the share of an idle created queue back.
  bool reclaims_managed = false;
  bool reclaims_flexible = false;

  std::set<std::string> configured_labels;  // in any key; the root has a share of each
  std::vector<Mapping> mappings;
  bool mappings_override = false;

  // For the queues that are yet to be created. Reading a key marks it, hence the mutex.
  hadoop::Properties properties;
  mutable std::mutex properties_mutex;
};

// Successors share what they do not change.
struct Model {
  const QueueSpec& operator[](QueueId id) const { return *specs[id.value]; }
  [[nodiscard]] const std::string& path(QueueId id) const { return tree[id].path; }
  // Those that are not gone, parents first.
  [[nodiscard]] std::vector<QueueId> ids() const;
  // From `queue` up to the root.
  [[nodiscard]] std::vector<QueueId> lineage(QueueId queue) const;

  // By its whole path, or by a last name that no other queue has, leaf or parent.
  [[nodiscard]] Result<QueueId> find(std::string_view name) const;
  // `path`, with its first part replaced by the whole path of the queue that it names.
  [[nodiscard]] Result<std::string> expand(std::string_view path) const;
  // The deepest queue that lies on a whole path.
  [[nodiscard]] QueueId nearest(std::string_view path) const;

  Result<QueueId> add(QueueId parent, std::string_view name, std::shared_ptr<const QueueSpec> spec);
  // Without these queues and all below them.
  [[nodiscard]] Model without(const std::set<QueueId>& unwanted) const;

  std::shared_ptr<const Basis> basis;
  QueueTree tree;
  std::vector<std::shared_ptr<const QueueSpec>> specs;  // by id; null if it is gone
};

}  // namespace bobbin::capacity
