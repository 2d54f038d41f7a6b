// Changing a container's size. As in YARN, growth is an ask of its own for the difference, tied to
// the container's node, so it waits its turn and obeys every limit.
#include <algorithm>

#include "scheduler/engine/engine.h"

namespace bobbin::engine {

Engine::Resizing Engine::resize(Container& container, const Demand& demand) {
  const Demand& old = container.demand();
  const NodeBooks& node = pool_.nodes()[container.node.value];
  const bool shrinks = demand.reserved.fits_in(old.reserved);
  // Dropping its memory limit reserves less but is charged more, and that too must be admitted.
  const bool at_once = shrinks && demand.charged.fits_in(old.charged);
  // A job at its own limit is out of line, so its growth would never be answered.
  const bool hopeless = !at_once && container.ask->app().at_own_limit();
  const bool other_gpus = pool_.gpus_in(demand.reserved) != pool_.gpus_in(old.reserved);
  if (container.span != nullptr || hopeless || other_gpus ||
      (!shrinks && !old.reserved.fits_in(demand.reserved)) ||
      old.reserved.whole_cores() != demand.reserved.whole_cores() ||
      !demand.reserved.fits_in(node.capacity)) {
    return Resizing::kRefused;
  }
  cancel_growth(container);
  if (at_once) {
    reshape(container, demand);
    return Resizing::kDone;
  }

  App& app = container.asker().app();
  const auto spare = std::ranges::find_if(
      app.asks, [](const auto& ask) { return ask->grown && ask->grows == nullptr; });
  // Its id only breaks ties, and lies above any that an AM can choose.
  Ask& ask =
      spare != app.asks.end() ? **spare : add_ask(app, kMasterAsk.value + 1ULL + app.asks.size());
  ask.grows = &container;
  ask.grown = std::make_unique<Demand>(demand);
  container.growth = &ask;
  ask.priority = INT32_MIN;
  ask.strict = true;
  ask.nodes = {{.place = container.node.value, .count = 1}};
  ask.racks = {{.place = node.rack, .count = 1, .relax = false}};
  change_ask(ask,
             {.charged = each_max(demand.charged - old.charged, {}),
              .reserved = each_max(demand.reserved - old.reserved, {})},
             ask.granted + 1, container.ask->label);
  reconsider(ask);
  return Resizing::kWaiting;
}

Container& Engine::merge(Container& growth) {
  Ask& ask = growth.asker();
  Container& container = *ask.grows;
  cancel_growth(container);
  release(growth);
  reshape(container, *ask.grown);
  return container;
}

void Engine::cancel_growth(Container& container) {
  if (container.growth == nullptr) return;
  Ask& ask = *std::exchange(container.growth, nullptr);
  ask.grows = nullptr;
  drop_reservations(ask);
  recount(ask, ask.granted, ask.granted);
  reconsider(ask);
}

void Engine::reshape(Container& container, const Demand& demand) {
  book(container, -1);
  free_room(container);
  drop_reference(*std::exchange(container.shape, &add_shape(demand)));
  pool_.take(container.node, demand.reserved);
  book(container, +1);
  tree_.touch(container.asker());
}

}  // namespace bobbin::engine
