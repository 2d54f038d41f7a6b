#include "scheduler/policy/capacity/admission.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "scheduler/policy/capacity/creation.h"
#include "scheduler/policy/capacity/mappings.h"
#include "scheduler/policy/capacity/quotas.h"

namespace bobbin::capacity {
namespace {

bool is_managed(const Model& model, QueueId leaf) {
  return model[leaf].settings.dynamic &&
         model[model.tree[leaf].parent].role == Role::kManagedParent;
}

// The whole path of a queue that is there, or that lies under one that creates queues.
Result<std::string> path_named(const Model& model, std::string_view name) {
  if (name.empty()) name = "default";
  const Result<QueueId> found = model.find(name);
  if (found) return model.path(*found);
  Result<std::string> path = model.expand(name);
  if (!path) return found.error();
  const QueueId nearest = model.nearest(*path);
  if (model.path(nearest) != *path) return model[nearest].creates() ? path : found.error();
  // bobbin's own command line takes lab.urgent for root.lab.urgent under every policy.
  if (model.basis->settings.native || model[nearest].settings.dynamic) return path;
  return Error{found.error().what, fmt::format("give its whole path, {}", *path)};
}

Result<QueueId> leaf_at(const Model& model, const std::string& path) {
  const QueueId id = BOBBIN_TRY(model.find(path));
  if (model.tree[id].leaf) return id;
  const std::vector<QueueId>& children = model.tree[id].children;
  return Error{fmt::format("{} is a parent, and only leaves take jobs", path),
               fmt::format("name a queue below it, such as {}",
                           children.empty() ? path + ".NAME" : model.path(children[0]))};
}

// As Java's cast of a float.
std::int32_t as_count(float value) {
  return static_cast<std::int32_t>(std::clamp<double>(value, -1, kNoLimit));
}

std::int32_t most_jobs(const Model& model, QueueId leaf, const ClusterSize& cluster) {
  const Basis& basis = *model.basis;
  if (model[leaf].max_apps >= 0) return model[leaf].max_apps;
  const bool flat = basis.max_apps_per_queue > 0;
  const std::int32_t base =
      flat ? std::min(basis.max_apps_per_queue, basis.max_apps) : basis.max_apps;
  if (!basis.legacy && cluster.total == Resource{}) return base;
  std::int32_t most = 0;
  for (const auto& [label, allotment] : model[leaf].allotments) {
    const Quota quota = compute_quotas(model, Estate::of(model, cluster, label), leaf)[leaf.value];
    if (flat && label.empty() && !quota.absolute) return base;
    most = std::max(most, as_count(static_cast<float>(base) * quota.absolute_capacity));
  }
  return most;
}

Status check_counts(const Model& model, QueueId leaf, const Person& user, const Census& census) {
  const std::string& path = model.path(leaf);
  const std::int32_t most = most_jobs(model, leaf, census.cluster());
  if (std::cmp_greater_equal(census.apps(leaf), most)) {
    return Error{fmt::format("the queue {} takes at most {} jobs{}", path, most,
                             model[leaf].max_apps >= 0
                                 ? ""
                                 : ", by its share of the scheduler's maximum-applications"),
                 fmt::format("{}, or set {} higher",
                             most > 0 ? "wait for one to end" : "choose another queue",
                             key_of(path, "maximum-applications"))};
  }
  const QueueSettings& settings = model[leaf].settings;
  if (settings.user_limit_factor == -1) return {};
  const std::int32_t each =
      as_count(static_cast<float>(most) * (settings.user_limit_percent / 100.0F) *
               settings.user_limit_factor);
  if (std::cmp_less(census.apps(leaf, user.name), each)) return {};
  return Error{
      fmt::format("the queue {} takes at most {} jobs from {}: its maximum of {} times its "
                  "minimum-user-limit-percent of {} and its user-limit-factor of {}",
                  path, std::max(each, 0), printable(user.name), most, settings.user_limit_percent,
                  settings.user_limit_factor),
      fmt::format("wait for one to end, or raise {}", key_of(path, "user-limit-factor"))};
}

}  // namespace

Result<Destination> find_destination(const Model& model, const Applicant& applicant,
                                     const Census& census) {
  std::string path = BOBBIN_TRY(apply_mappings(model, applicant));
  const bool mapped = !path.empty();
  if (!mapped) path = BOBBIN_TRY(path_named(model, applicant.queue));
  const QueueId nearest = model.nearest(path);
  const bool there = model.path(nearest) == path;
  if (!mapped &&
      (there ? is_managed(model, nearest) : model[nearest].role == Role::kManagedParent)) {
    return Error{fmt::format("only a mapping can place a job in {}", printable(path)),
                 fmt::format("name no queue, or add a mapping to {}", key_of("queue-mappings"))};
  }
  std::set<QueueId> idle = reclaimable(model, census);
  for (const QueueId id : model.lineage(nearest)) idle.erase(id);
  if (there && idle.empty()) return Destination{BOBBIN_TRY(leaf_at(model, path))};
  Model grown = idle.empty() ? model : model.without(idle);
  const QueueId leaf = BOBBIN_TRY(there ? leaf_at(grown, path) : create_leaf(grown, path, census));
  return Destination{leaf, std::move(grown)};
}

Result<QueueId> find_leaf(const Model& model, std::string_view name) {
  return leaf_at(model, BOBBIN_TRY(path_named(model, name)));
}

Status check_entry(const Model& model, QueueId leaf, const Person& user, const Census& census) {
  const std::vector<QueueId> line = model.lineage(leaf);
  const auto admits = [&](QueueId id) {
    return model[id].submitters.allows(user) || model[id].administrators.allows(user);
  };
  if (model.basis->site.acls_enabled && std::ranges::none_of(line, admits)) {
    const auto listed =
        std::ranges::find_if(line, [&](QueueId id) { return !model[id].settings.dynamic; });
    return Error{fmt::format("{} may not submit to {}", printable(user.name), model.path(leaf)),
                 fmt::format("choose another queue, or add the user to {}",
                             key_of(model.path(*listed), "acl_submit_applications"))};
  }
  if (model[leaf].settings.stopped) {
    const auto running =
        std::ranges::find_if(line, [&](QueueId id) { return !model[id].settings.stopped; });
    return Error{fmt::format("the queue {} is stopped", model.path(leaf)),
                 fmt::format("choose another, or set {} to RUNNING and reload",
                             key_of(model.path(*std::prev(running)), "state"))};
  }
  // Its share may be zero for now, which must not turn its jobs away.
  if (is_managed(model, leaf)) return {};
  return check_counts(model, leaf, user, census);
}

Result<std::int32_t> priority_in(const Model& model, QueueId leaf, const Person& user,
                                 std::optional<std::int32_t> asked) {
  const hadoop::Site& site = model.basis->site;
  const QueueSpec& spec = model[leaf];
  std::int32_t usual = spec.default_priority;
  std::optional<std::int32_t> most;
  const bool guarded = site.acls_enabled && !spec.priority_grants.empty();
  for (const PriorityGrant& grant : spec.priority_grants) {
    if (!guarded || !grant.acl.allows(user)) continue;
    most = most.value_or(grant.most);
    usual = grant.usual.value_or(usual);
  }
  const std::int32_t priority = std::min(asked.value_or(usual), site.max_priority);
  if (!guarded || (most && priority <= *most)) return priority;
  return Error{fmt::format("{} may not use the priority {} in {}", printable(user.name), priority,
                           model.path(leaf)),
               fmt::format("{}, or change {}",
                           most ? fmt::format("ask for {} or less", *most) : "choose another queue",
                           key_of(model.path(leaf), "acl_application_max_priority"))};
}

}  // namespace bobbin::capacity
