// The engine's nodes and containers.
#include "scheduler/engine/engine.h"

#include <algorithm>
#include <ranges>

#include "scheduler/engine/wishes.h"
#include "scheduler/policy/rules.h"

namespace bobbin::engine {

Engine::Engine(const QueueTree& queues, std::unique_ptr<Policy> policy, Instant now,
               std::uint8_t partition)
    : policy_(std::move(policy)),
      traits_(policy_->traits()),
      partition_bits_(std::uint64_t{partition} << kPartitionShift),
      now_(now),
      tree_(queues, *policy_, pool_.capacity(),
            traits_.takes_offers ? bit(pool_.join_class({.reserved = traits_.least_room})) : 0),
      offers_(*this) {
  policy_->attach(*this);
}

void Engine::adopt(const Rules& rules) {
  tell_of_cluster();
  tree_.adopt(rules.queues());
  offers_.set_heartbeat(rules.common().heartbeat);
  policy_->adopt(rules);
  reorder();
}

void Engine::open_node(NodeId node, std::uint32_t rack, const Resource& capacity, LabelId label) {
  pool_.open(node, rack, capacity, label);
  cluster_changed();
}

void Engine::close_node(NodeId node) {
  const Holding* reservation = pool_.nodes()[node.value].reservation;
  if (reservation != nullptr && traits_.takes_offers) offers_.unreserve(*reservation);
  pool_.close(node);
  cluster_changed();
}

void Engine::cluster_changed() {
  // A reservation may now be one that can never be met. Those that still make sense come back.
  if (hold_.ask != nullptr) drop_reservation(*hold_.ask);
  drop_claims();
  while (!node_reservations_.empty()) drop_reservation(*node_reservations_.back());
  cluster_untold_ = room_grew_ = true;
  reorder();
  // Nodes come in bulk at the start, when it can matter to nobody.
  if (!tree_.apps().empty()) tell_of_cluster();
}

void Engine::tell_of_cluster() {
  if (std::exchange(cluster_untold_, false)) policy_->cluster_changed();
}

void Engine::catch_up() {
  if (!std::exchange(must_reorder_, false)) return;
  tree_.reorder();
  tree_.unpark_all(too_large_);
}

Container* Engine::grant() {
  if (tree_.apps().empty()) return nullptr;
  if (traits_.takes_offers) return offers_.grant();
  catch_up();
  Container* container = grant_in_order();
  if (container == nullptr) policy_->rested();
  return container;
}

Shape& Engine::add_shape(const Demand& demand) {
  pool_.expect(demand);
  const auto [handle, shape] = shapes_.add();
  *shape = {.demand = demand, .handle = handle, .references = 1};
  return *shape;
}

void Engine::drop_reference(Shape& shape) {
  if (--shape.references == 0) shapes_.remove(shape.handle);
}

Container& Engine::add_container(Ask& ask) {
  const auto [handle, container] = containers_.add();
  BOBBIN_CHECK(partition_of({handle}) == 0);  // 16 million containers at once
  container->id = {handle ^ partition_bits_};
  container->ask = &ask;
  container->shape = ask.member != nullptr ? ask.member : ask.shape;
  ++container->shape->references;
  return *container;
}

void Engine::remove_container(Container& container) {
  drop_reference(*container.shape);
  containers_.remove(container.id.value ^ partition_bits_);
}

// One that `follows` the first of its gang counts as no grant of its own.
Container* Engine::allocate(Container& container, std::span<const Part> parts, Locality locality,
                            bool follows) {
  Ask& ask = container.asker();
  BOBBIN_CHECK(follows || ask.outstanding() > 0);
  BOBBIN_CHECK(kContainerLife.step(container.state, ContainerEvent::kAllocate));
  const NodeBooks& node = pool_.nodes()[parts[0].node.value];
  container.is_reservation = false;
  container.node = parts[0].node;
  container.label = node.label;
  container.borrowed = node.label != ask.label;
  container.locality = locality;
  for (const Part& part : std::views::reverse(parts)) {
    pool_.take(part.node, part.reserved);
    container.gpus |= part.gpus;
    if (parts.size() == 1) break;
    const auto [handle, record] = span_parts_.add();
    *record = {.part = part, .handle = handle, .next = container.span};
    container.span = record;
  }
  if (ask.time_limit != Duration::zero()) container.ends = end_of(ask);
  if (container.has_extras()) book_extras(container, +1);
  if (ask.promised != kNever) [[unlikely]] {
    ++(now_ <= std::exchange(ask.promised, kNever) ? promises_.kept : promises_.broken);
  }
  if (locality != Locality::kAnywhere) count_wishes(ask, container, node.rack, -1);
  ask.app().held.push_front(container);
  const std::uint64_t turn = tree_.serve(ask);
  if (container.granted == 0) container.granted = turn;
  if (!follows) recount(ask, ask.total, ask.granted + 1);
  book(container, +1);
  tree_.touch(ask);
  if (traits_.takes_offers && ask.app().at_own_limit()) {
    for (const auto& other : ask.app().asks) offers_.revisit(*other);
  }
  return &container;
}

// Touch its ask afterwards.
void Engine::book(Container& container, int sign) {
  Ask& ask = container.asker();
  if (!container.is_reservation) Tree::charge(ask, container.demand().charged, sign, pool_.sums());
  if (ask.for_master()) ask.app().has_master = ask.containers > 0;
  if (ask.app().has_gang && ask.app().max_running != 0) [[unlikely]] {
    for (const auto& other : ask.app().asks) tree_.touch(*other);  // it may now pass that, or not
  }
  ++version_;
  policy_->booked(container, sign);
  offers_.stir();
}

void Engine::free_room(Container& container) {
  container.for_each_part([&](NodeId node, const Resource& part) {
    pool_.give_back(node, part);
    offer_room(node);
  });
  if (claimed_ != 0 && (kinds_in(container.demand().reserved) & kNamedKinds) != 0) {
    awaited_ = 0;
    tree_.unpark_all(behind_claims_);
  }
}

void Engine::release(Container& container) {
  cancel_growth(container);
  if (container.has_extras()) book_extras(container, -1);
  free_room(container);
  while (container.span != nullptr) {
    span_parts_.remove(std::exchange(container.span, container.span->next)->handle);
  }
  Ask& ask = container.asker();
  ask.app().held.remove(container);
  book(container, -1);
  tree_.touch(ask);
  remove_container(container);
}

Instant Engine::next_review() const {
  return tree_.apps().empty() ? kNever : std::min(policy_->next_review(), offers_.next_count());
}

std::vector<Victim> Engine::review() {
  tell_of_cluster();
  offers_.stir();
  if (policy_->next_review() > now_) return {};
  catch_up();
  std::vector<Victim> victims = policy_->victims();
  std::erase_if(victims, [&](const Victim& victim) {
    Container* container = find(victim.container);
    if (container == nullptr || container->dying) return true;
    if (victim.deadline > now_) return container->is_reservation;
    // Otherwise the hold would swallow the room that is being made for another.
    if (hold_.ask != nullptr) drop_reservation(*hold_.ask);
    drop_claims();
    container = find(victim.container);
    if (container == nullptr) return true;
    if (!container->is_reservation) return false;
    if (container == container->asker().reservation) {
      drop_reservation(container->asker());
    } else {
      offers_.unreserve(*container);
    }
    return true;
  });
  return victims;
}

}  // namespace bobbin::engine
