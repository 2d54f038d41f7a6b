// The engine's applications and their asks.
#include <algorithm>

#include "scheduler/engine/engine.h"
#include "scheduler/engine/wishes.h"

namespace bobbin::engine {

void Engine::add_app(App& app) {
  tell_of_cluster();
  tree_.add(app);
  policy_->joined(app);
  tree_.touch(app);
  offers_.stir();
}

void Engine::remove_app(App& app) {
  withdraw(app);
  tree_.settle();
  for (const auto& ask : app.asks) {
    pool_.leave_class(ask->size);
    drop_reference(*ask->shape);
    if (ask->member != nullptr) drop_reference(*ask->member);
  }
  app.asks.clear();
  app.asks_by_id.clear();
  policy_->left(app);
  tree_.remove(app);
  offers_.stir();
}

void Engine::move_app(App& app, QueueId queue, std::int32_t priority) {
  const Change before =
      std::exchange(app.change, queue != app.queue ? Change::kMove : Change::kPriority);
  const std::vector<const Holding*> all = holdings(app);
  std::vector<std::uint64_t> totals;
  for (const auto& ask : app.asks) {
    totals.push_back(ask->total);
    drop_reservation(*ask);
    recount(*ask, ask->granted, ask->granted);
  }
  for (const Holding* holding : all) book(record_of(*holding), -1);
  for (const auto& ask : app.asks) tree_.unpark(*ask);
  for (const auto& ask : app.asks) tree_.touch(*ask);
  tree_.settle();
  policy_->left(app);
  tree_.remove(app);

  app.queue = queue;
  app.priority = priority;
  app.held_back = false;
  tree_.add(app);
  policy_->joined(app);
  for (const Holding* holding : all) book(record_of(*holding), +1);
  for (std::size_t i = 0; i < totals.size(); ++i) {
    recount(*app.asks[i], totals[i], app.asks[i]->granted);
  }
  for (const auto& ask : app.asks) reconsider(*ask);
  app.change = before;
  tree_.touch(app);
  offers_.stir();
}

void Engine::set_stalled(App& app, bool stalled) {
  app.stalled = stalled;
  for (const auto& ask : app.asks) offers_.revisit(*ask);
  tree_.touch(app);
}

void Engine::set_blacklist(App& app, NodeId node, bool refuse) {
  const auto at = std::ranges::lower_bound(app.blacklist, node);
  if (refuse == (at != app.blacklist.end() && *at == node)) return;
  if (refuse) {
    app.blacklist.insert(at, node);
  } else {
    app.blacklist.erase(at);
  }
  for (const auto& ask : app.asks) reconsider(*ask);
}

Ask& Engine::add_ask(App& app, std::uint64_t id) {
  Ask& ask = *app.asks.emplace_back(std::make_unique<Ask>());
  ask.level = Level::kAsk;
  ask.id = id;
  ask.set_parent(app);
  ask.only_child = app.asks.size() == 1;
  if (app.asks.size() == 2) {
    app.asks[0]->only_child = false;
    tree_.refresh(*app.asks[0]);  // which gives it a key
  }
  return ask;
}

void Engine::set_ask(App& app, AskId id, const Demand& demand, std::int32_t priority,
                     std::uint64_t total, LabelId label, const Manner& manner) {
  const std::uint32_t index = id.value + 1;
  if (index >= app.asks_by_id.size()) app.asks_by_id.resize(index + 1);
  Ask*& ask = app.asks_by_id[index];
  if (ask == nullptr) ask = &add_ask(app, id.value);
  ask->priority = priority;
  if (std::exchange(ask->time_limit, manner.time_limit) != manner.time_limit) tree_.unpark(*ask);
  if (manner.gang > 1 || manner.together != Locality::kAnywhere || ask->member != nullptr ||
      ask->followers != 0) [[unlikely]] {
    return change_gang(*ask, demand, total, label, manner);
  }
  change_ask(*ask, demand, total, label);
}

void Engine::change_ask(Ask& ask, const Demand& demand, std::uint64_t total, LabelId label,
                        bool regrouped) {
  const bool reshaped =
      regrouped || ask.shape == nullptr || ask.demand() != demand || ask.label != label;
  const Change before = ask.app().change;
  if (reshaped) {
    if (ask.shape != nullptr) {
      if (ask.outstanding() > 0 && total > ask.granted) ask.app().change = Change::kAskSize;
      drop_reservations(ask);
      recount(ask, 0, ask.granted);
      pool_.leave_class(ask.size);
      drop_reference(*ask.shape);
    }
    ask.shape = &add_shape(demand);
    Demand classed = demand;
    // Fractions that add up to whole cores do not need whole ones.
    if (demand.reserved.whole_cores() && !ask.each().reserved.whole_cores()) {
      --classed.reserved[Resource::kCores];
    }
    ask.size = pool_.join_class(classed);
    ask.named = kinds_in(demand.reserved) & kNamedKinds;
    ask.label = label;
  }
  recount(ask, total, ask.granted);
  ask.app().change = before;
  if (ask.outstanding() == 0 && !ask.incomplete) {
    ask.nodes.clear();
    ask.racks.clear();
  }
  if (reshaped || ask.outstanding() == 0) {
    ask.promised = kNever;
    reconsider(ask);
  } else {
    tree_.touch(ask);
  }
}

// Touch the ask afterwards.
void Engine::recount(Ask& ask, std::uint64_t total, std::uint64_t granted) {
  // More than any machine could run at once counts as this many, so that the sums stay in range.
  constexpr std::uint64_t kMostCounted = 1 << 24;
  const std::uint64_t most = ask.gang == 1 ? kMostCounted : kMostCounted / ask.gang + 1;
  const auto counted = [&] { return static_cast<std::int64_t>(std::min(ask.outstanding(), most)); };
  const std::int64_t before = counted();
  ask.total = total;
  ask.granted = granted;
  if (ask.outstanding() == 0 || ask.minds_where()) offers_.revisit(ask);
  offers_.stir();
  const std::int64_t more = counted() - before;
  if (more == 0) return;
  pool_.sums().add(ask.app().wanted, ask.demand().charged, more);
  policy_->asked(ask, more);
}

// After a change to where it may go.
void Engine::reconsider(Ask& ask) {
  drop_reservation(ask);
  offers_.revisit(ask);
  tree_.unpark(ask);
  tree_.touch(ask);
}

void Engine::set_wish(App& app, AskId id, Locality level, const Wish& wish) {
  const std::uint32_t index = id.value + 1;
  if (index >= app.asks_by_id.size() || app.asks_by_id[index] == nullptr) return;
  Ask& ask = *app.asks_by_id[index];
  if (level == Locality::kAnywhere) {
    ask.strict = !wish.relax;
  } else {
    engine::set_wish(level == Locality::kNode ? ask.nodes : ask.racks, wish);
  }
  reconsider(ask);
}

void Engine::withdraw(App& app) {
  app.blacklist.clear();
  for (const auto& ask : app.asks) {
    if (ask->grows != nullptr) cancel_growth(*ask->grows);
    drop_reservations(*ask);
    recount(*ask, 0, 0);
    ask->nodes.clear();
    ask->racks.clear();
    ask->strict = ask->incomplete = false;
    ask->followers = 0;
    ask->promised = kNever;
    ask->patience = {};
    reconsider(*ask);
  }
  app.stalled = false;
}

Container* Engine::recover(App& app, AskId id, const Demand& demand, LabelId label,
                           std::span<const Part> parts, Duration time_left) {
  if (parts.empty()) return nullptr;
  std::vector<Part> booked(parts.begin(), parts.end());
  for (Part& part : booked) {
    if (part.node.value >= nodes().size()) return nullptr;
    if (!part.reserved.fits_in(nodes()[part.node.value].free)) return nullptr;
    const std::int64_t gpus = pool_.gpus_in(part.reserved);
    if (gpus == 0 && part.gpus == 0) continue;
    const Devices& devices = pool_.devices(part.node);
    if (part.gpus == 0) part.gpus = devices.choose(gpus);  // it was never told which
    if (!devices.admit(part.gpus, gpus)) return nullptr;
  }
  tell_of_cluster();
  set_ask(app, id, demand, 0, 1, label, {.time_limit = time_left});
  Ask& ask = *app.asks_by_id[id.value + 1];
  if (ask.outstanding() == 0) return nullptr;  // a second AM
  Container* container = allocate(add_container(ask), booked, Locality::kAnywhere);
  if (id != kMasterAsk) recount(ask, 0, 0);
  reconsider(ask);
  return container;
}

void Engine::want_again(Container& container) {
  Ask& ask = container.asker();
  count_wishes(ask, container, pool_.nodes()[container.node.value].rack, +1);
  recount(ask, ask.total, ask.granted - 1);
  reconsider(ask);
}

}  // namespace bobbin::engine
