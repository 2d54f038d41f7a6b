#include "scheduler/policy/capacity/creation.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "scheduler/policy/capacity/quotas.h"

namespace bobbin::capacity {
namespace {

// A job's name may become a queue's, which is kept for as long as the server runs.
constexpr std::size_t kLongestName = 255;

// A template for leaves or for parents beats the common one. Among each, the parent's own comes
// first, and then those of paths that end in one, two or more `*`.
std::vector<std::string> flexible_templates(const Model& model, QueueId parent, Role role) {
  std::vector<std::string> prefixes;
  for (const char* which :
       {role == Role::kLeaf ? "leaf-template." : "parent-template.", "template."}) {
    std::string stem = model.path(parent);
    std::string stars;
    for (std::int32_t level = 0; level <= model[parent].max_depth; ++level, stars += ".*") {
      prefixes.push_back(key_of(stem + stars, "auto-queue-creation-v2.") + which);
      if (stem == "root") break;
      stem.erase(stem.rfind('.'));
    }
  }
  return prefixes;
}

Result<QueueSpec> read_created(const Reading& reading, const Model& model, QueueId parent,
                               std::string_view name, Role role) {
  const std::string path = fmt::format("{}.{}", model.path(parent), name);
  std::vector<std::string> all{key_of(path, "")};
  std::vector<std::string> guarded;
  if (model[parent].role == Role::kManagedParent) {
    all.insert(all.begin(), key_of(model.path(parent), "leaf-queue-template."));
    guarded = all;
  } else {
    guarded = flexible_templates(model, parent, role);
    all.insert(all.end(), guarded.begin(), guarded.end());
  }
  return read_queue(reading, *model.basis,
                    {.path = path,
                     .role = role,
                     .dynamic = true,
                     .origin = model[parent].origin,
                     .keys = {reading.properties, all},
                     .guarded_keys = {reading.properties, guarded}},
                    &model[parent]);
}

Result<QueueId> add_created(const Reading& reading, Model& model, QueueId parent,
                            std::string_view name, Role role) {
  QueueSpec spec = BOBBIN_TRY(read_created(reading, model, parent, name, role));
  const QueueId id =
      BOBBIN_TRY(model.add(parent, name, std::make_shared<QueueSpec>(std::move(spec))));
  if (model[parent].role != Role::kManagedParent && !takes_weights(model, parent)) {
    return model[id].origin.error(
        fmt::format("a queue that is created under {} needs a weight, and so do all its siblings",
                    model.path(parent)),
        fmt::format("write their capacities and its template's as in 1w, or set {} to false",
                    key_of("legacy-queue-mode.enabled")));
  }
  return id;
}

// Whether `parent` may get descendants with these names, each the child of the one before.
Status check_creation(const Model& model, QueueId parent, const std::vector<std::string>& names) {
  const std::string& path = model.path(parent);
  const bool managed = model[parent].role == Role::kManagedParent;
  for (const std::string& name : names) {
    if (name.empty() || name.size() > kLongestName || printable(name) != name) {
      return Error{"a part of its path is empty, too long or not printable", "choose another name"};
    }
  }
  if (managed && names.size() > 1) {
    return Error{fmt::format("only leaves are created under {}", path), "leave out the extra dots"};
  }
  const std::vector<QueueId> line = model.lineage(parent);
  const auto listed =
      std::ranges::find_if(line, [&](QueueId id) { return !model[id].settings.dynamic; });
  const auto depth = (listed - line.begin()) + std::ssize(names);
  if (!managed && depth > model[*listed].max_depth) {
    return Error{
        fmt::format("it would lie {} levels below {}", depth, model.path(*listed)),
        fmt::format("shorten its path, or raise {}",
                    key_of(model.path(*listed), "auto-queue-creation-v2.maximum-queue-depth"))};
  }
  if (std::ssize(model.tree[parent].children) >= model[parent].max_children) {
    return Error{
        fmt::format("{} has all the {} children that it may", path, model[parent].max_children),
        fmt::format("reload the queues to drop the idle ones, or raise {}",
                    key_of(path, managed ? "auto-create-child-queue.max-queues"
                                         : "auto-queue-creation-v2.max-queues"))};
  }
  if (!managed && !takes_weights(model, parent)) {
    return Error{fmt::format("the children of {} have no weights", path),
                 fmt::format("write their capacities as in 1w, or set {} to false",
                             key_of("legacy-queue-mode.enabled"))};
  }
  return {};
}

Status check_overflow(const Model& model, QueueId leaf, const ClusterSize& cluster) {
  const QueueId parent = model.tree[leaf].parent;
  if (!model[parent].refuses_overflow) return {};
  const Estate estate = Estate::of(model, cluster, "");
  // Absolute sizes would shrink to make room for the new leaf, so they are taken without it.
  const std::vector<Quota> quotas = compute_quotas(model.without({leaf}), estate, parent);
  const float there = quotas[parent.value].absolute_capacity;
  float given_out = 0;
  for (const QueueId id : model.tree[parent].children)
    given_out += quotas[id.value].absolute_capacity;
  if (templated_share(model, leaf, estate) * there + given_out <= there) return {};
  return Error{fmt::format("the capacity of {} is all given out", model.path(parent)),
               fmt::format("reload the queues to drop the idle ones, or set {} to false",
                           key_of(model.path(parent),
                                  "auto-create-child-queue.fail-on-exceeding-parent-capacity"))};
}

// What Hadoop checks of a managed parent's template when it loads.
Status check_managed_template(const Reading& reading, const Model& model, QueueId parent) {
  const Keys keys(reading.properties, {key_of(model.path(parent), "leaf-queue-template.")});
  std::set<std::string> labels{""};
  for (const auto& [rest, property] : keys.starting_with(kLabelInfix)) {
    const std::string label = split(rest, ".").front();
    const QueueSpec& spec = model[parent];
    if (spec.settings.any_label ? spec.under(label) == nullptr : !spec.may_use(label)) {
      return property->error(
          fmt::format("{} has no share of the label '{}'", model.path(parent), label),
          "give it access and a capacity there");
    }
    labels.insert(label);
  }
  for (const std::string& label : labels) {
    hadoop::Warnings given_later;
    const Allotment allotment =
        BOBBIN_TRY(read_allotment(keys.under_label(label), {.labelled = !label.empty()},
                                  model.basis->site.types, given_later));
    const bool sized = model[parent].under("")->absolute;
    if (allotment.minimum_size != Resource{} && !sized) {
      return allotment.origin.error(
          fmt::format("the template of {} has an absolute size, but that queue has none",
                      model.path(parent)),
          "use the same form of capacity for both");
    }
    if (sized && allotment.capacity > 0 && model.basis->legacy) {
      reading.warnings.push_back(allotment.origin.warning(
          fmt::format("the template's percentage is ignored, since {} has an absolute size",
                      model.path(parent))));
    }
  }
  return {};
}

}  // namespace

Result<QueueId> create_leaf(Model& model, const std::string& path, const Census& census) {
  const auto create = [&]() -> Result<QueueId> {
    QueueId id = model.nearest(path);
    const std::vector<std::string> names = split(path.substr(model.path(id).size() + 1), ".");
    BOBBIN_TRY(check_creation(model, id, names));
    const std::scoped_lock lock(model.basis->properties_mutex);
    hadoop::Warnings given_at_loading;
    const Reading reading{model.basis->properties, given_at_loading, census.cluster().total};
    for (const std::string& name : names) {
      const Role role = &name == &names.back() ? Role::kLeaf : Role::kFlexibleParent;
      id = BOBBIN_TRY(add_created(reading, model, id, name, role));
    }
    BOBBIN_TRY(check_overflow(model, id, census.cluster()));
    return id;
  };
  Result<QueueId> created = create();
  if (created) return created;
  return Error{
      fmt::format("the queue {} cannot be created: {}", printable(path), created.error().what),
      created.error().remedy};
}

std::set<QueueId> reclaimable(const Model& model, const Census& census) {
  std::set<QueueId> idle;
  if (!model.basis->reclaims_managed && !model.basis->reclaims_flexible) return idle;
  for (const QueueId id : model.ids()) {
    const bool managed = model[model.tree[id].parent].role == Role::kManagedParent;
    const bool watched = managed ? model.basis->reclaims_managed : model.basis->reclaims_flexible;
    if (model[id].settings.dynamic && watched && census.apps(id) == 0) idle.insert(id);
  }
  return idle;
}

Status check_templates(const Reading& reading, const Model& model) {
  for (const QueueId id : model.ids()) {
    if (!model[id].creates() || model[id].settings.dynamic) continue;
    if (model[id].role == Role::kManagedParent)
      BOBBIN_TRY(check_managed_template(reading, model, id));
    Model trial = model;
    const Result<QueueId> leaf = add_created(reading, trial, id, "NAME", Role::kLeaf);
    if (!leaf) reading.warnings.push_back(leaf.error().text() + "; until then none is created");
  }
  return {};
}

Status carry_over(const Reading& reading, Model& model, const Model& old, const Census& census) {
  for (const QueueId id : old.ids()) {
    if (!old[id].settings.dynamic || census.apps(id) == 0 || model.tree.find(old.path(id)))
      continue;
    const QueueId parent = old.tree[id].parent;
    if (model.tree[parent].gone || model.tree[parent].leaf) {
      return hadoop::Origin{model.basis->file}.error(
          fmt::format("{} still has jobs, so {} must stay a parent", old.path(id),
                      old.path(parent)),
          "wait for them, or move or cancel them");
    }
    BOBBIN_TRY(add_created(reading, model, parent, old.tree[id].name(), old[id].role));
  }
  return {};
}

}  // namespace bobbin::capacity
