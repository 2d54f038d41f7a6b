#include "scheduler/policy/capacity/reload.h"

#include <fmt/core.h>

namespace bobbin::capacity {
namespace {

// A queue that ceases to be, or to be a leaf.
Status check_retired(const Reading& reading, const Model& old, QueueId id, const Census& census,
                     const QueueSpec* successor, const hadoop::Origin& origin) {
  const std::string what = fmt::format("{} cannot {}", old.path(id),
                                       successor == nullptr ? "be removed" : "become a parent");
  const std::string key = key_of(old.path(id), "state");
  const hadoop::Property* state = reading.properties.find(key);
  const bool stopped_now = successor != nullptr ? successor->settings.stopped
                                                : state != nullptr && state->value == "STOPPED";
  if (!old[id].settings.stopped && !stopped_now && !old[id].settings.dynamic) {
    return origin.error(what + " until it is stopped", fmt::format("set {} to STOPPED", key));
  }
  if (census.apps(id) > 0) {
    return origin.error(what + " while it has jobs", "wait for them, or move or cancel them");
  }
  return {};
}

Status check_kept(const Model& model, const Model& old, QueueId id) {
  const QueueSpec& was = old[id];
  const QueueSpec& is = model[id];
  if (was.role != Role::kLeaf &&
      (was.role == Role::kManagedParent) != (is.role == Role::kManagedParent)) {
    return is.origin.error(fmt::format("{} cannot change while the scheduler runs",
                                       key_of(old.path(id), "auto-create-child-queue.enabled")),
                           "put it back, or restart the server");
  }
  if (was.role == Role::kLeaf && is.role == Role::kLeaf &&
      !was.settings.maximum_allocation.fits_in(is.settings.maximum_allocation)) {
    const hadoop::ResourceTypes& types = model.basis->site.types;
    return is.origin.error(
        fmt::format(
            "the maximum allocation of {} cannot fall from {} to {} while the scheduler runs",
            old.path(id), types.describe(was.settings.maximum_allocation),
            types.describe(is.settings.maximum_allocation)),
        "put it back, or restart the server");
  }
  return {};
}

}  // namespace

void keep_fixed_settings(const Reading& reading, Basis& basis, const Basis& old) {
  if (basis.settings.dominant == old.settings.dominant && basis.site.minimum == old.site.minimum)
    return;
  reading.warnings.push_back(
      hadoop::Origin{basis.file}.warning("a new resource-calculator or minimum allocation takes "
                                         "effect only when the server restarts"));
  basis.settings.dominant = old.settings.dominant;
  basis.settings.minimum_allocation = old.settings.minimum_allocation;
  basis.site.minimum = old.site.minimum;
  basis.site.increment = old.site.increment;
}

Status check_changes(const Reading& reading, const Model& model, const Model& old,
                     const Census& census) {
  for (const QueueId id : old.ids()) {
    if (model.tree[id].gone) {
      if (old[id].settings.dynamic) continue;
      const QueueId above = model.nearest(old.path(id));
      const hadoop::Property* list = reading.properties.peek(key_of(model.path(above), "queues"));
      BOBBIN_TRY(check_retired(reading, old, id, census, nullptr,
                               list != nullptr ? list->origin : model[above].origin));
    } else if (old[id].role == Role::kLeaf && model[id].role != Role::kLeaf) {
      BOBBIN_TRY(check_retired(reading, old, id, census, &model[id], model[id].origin));
    } else {
      BOBBIN_TRY(check_kept(model, old, id));
    }
  }
  return {};
}

}  // namespace bobbin::capacity
