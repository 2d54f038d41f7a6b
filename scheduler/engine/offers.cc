// One offer, as its policy sees it. offer_choice.cc chooses the nodes.
#include "scheduler/engine/offers.h"

#include <algorithm>
#include <ranges>

#include "scheduler/engine/engine.h"
#include "scheduler/engine/wishes.h"

namespace bobbin::engine {

Offers::Offers(Engine& engine)
    : engine_(engine), any_node_(engine.takes_offers() ? bit(engine.pool_.join_class({})) : 0) {}

void Offers::make(NodeId node) {
  if (node.value >= engine_.nodes().size() || !engine_.nodes()[node.value].in_service) return;
  engine_.tell_of_cluster();
  offer(node, /*counts=*/true);
}

// Returns whether it changed anything. Unless it `counts`, it may not change patience alone.
bool Offers::offer(NodeId node, bool counts) {
  engine_.catch_up();
  node_ = node;
  fruitful_ = saw_wishes_ = false;
  hope_ = 0;
  counted_.clear();
  const Holding* reservation = this->node().reservation;
  if (reservation != nullptr && !engine_.takes_offers()) return false;
  if (reservation != nullptr && record_of(reservation->ask->app()).out_of_line()) {
    unreserve(*reservation);
  }
  engine_.policy_->offer(*this);
  park_refused();

  const bool rests = !fruitful_ && saw_wishes_ && engine_.nodes().size() > Pacing::kMostUnpaced;
  if (rests) pacing_.rest(node, engine_.now() + heartbeat_);
  if (!fruitful_ && !counted_.empty()) {
    counts_from_.resize(engine_.nodes().size());
    Instant& from = counts_from_[node.value];
    fruitful_ = counts || from <= engine_.now();
    if (fruitful_) {
      from = engine_.now() + heartbeat_;
    } else {
      for (const auto& [ask, before] : std::views::reverse(counted_)) ask->patience = before;
      next_count_ = std::min(next_count_, from);
      depends_on_node();
    }
  }
  only_counted_ = rests && fruitful_;
  if (!fruitful_) {
    const bool remembered = engine_.traits_.remembers_offers && listener_ && !counts;
    if (remembered && reservation == nullptr && counted_.empty()) untold_.push_back(node);
    return false;
  }
  for (const auto& [ask, before] : counted_) {
    if (!engine_.tree_.in_place(*ask)) engine_.tree_.refresh(*ask);  // it may now be eager
  }
  stir();
  tell_of_fruitless();
  if (listener_) listener_(node);
  return true;
}

void Offers::tell_of_fruitless() {
  for (const NodeId node : untold_) listener_(node);
  untold_.clear();
}

Container* Offers::next_granted() {
  if (taken_ < granted_.size()) return granted_[taken_++];
  granted_.clear();
  taken_ = 0;
  return nullptr;
}

const NodeBooks& Offers::node() const { return engine_.pool_.nodes()[node_.value]; }

SizeMask Offers::sizes(Among among) const {
  if (among == Among::kAll) return kAllSizes;
  const NodePool& pool = engine_.pool_;
  const SizeMask sizes = pool.fitting(node_) | pool.spanning();
  if (among == Among::kFitting) return sizes;
  return sizes & (~pool.spanning() | pool.fitting(engine_.held(node().label)));
}

const Share* Offers::first(const Share& parent, Among among) {
  engine_.tree_.settle();
  const Order& children = entity_of(parent).children;
  const SizeMask wanted = sizes(among);
  hope_ |= children.wants() & ~wanted;  // those who want only these are passed over
  if ((children.wants() & wanted) == 0) return nullptr;
  return &static_cast<Entity&>(children.first(wanted)).share;
}

const Share* Offers::next(const Share& child, Among among) {
  Order::Node* sibling = Order::next(entity_of(child), sizes(among));
  return sibling != nullptr ? &static_cast<Entity*>(sibling)->share : nullptr;
}

bool Offers::blacklisted(const AppShare& app) {
  const bool refused = std::ranges::binary_search(app.blacklist, node_);
  if (refused) depends_on_node();
  return refused;
}

Wishes Offers::wishes(const AskShare& ask) {
  if (!ask.minds_where()) return {};
  depends_on_node();
  saw_wishes_ = true;
  return wishes_of(ask, node_, node().rack);
}

// One that has reserved this node waits for this node.
bool Offers::spans(const AskShare& ask) const {
  return ask.demand().may_span && node().reservation == nullptr;
}

bool Offers::could_fit(const AskShare& ask) {
  if (spans(ask)) {
    return engine_.could_hold(record_of(ask), engine_.refused_by(record_of(ask), node().label));
  }
  const bool could = engine_.pool_.sums().fits(ask.demand().reserved, node().capacity);
  if (!could) depends_on_node();
  return could;
}

// What it must leave free on the nodes with this one's label.
const Resource* Offers::held_from(const AskShare& ask) const {
  const Resource* held = engine_.held(node().label);
  return held != nullptr && engine_.policy_->may_overtake(ask, *engine_.hold_.ask) ? nullptr : held;
}

// Among nodes that meet its wishes no worse than this one does.
std::span<const Part> Offers::find_span(const Ask& ask) {
  const Locality within = wishes(ask).met().value_or(Locality::kNode);
  return engine_.pool_.find(ask.demand(), ask.size, engine_.refused_by(ask, node().label, within),
                            held_from(ask));
}

bool Offers::backfilling() const { return engine_.has_promised(); }

bool Offers::is_careful(const Ask& ask) const {
  return engine_.is_planned(ask) || (engine_.is_careful(ask) && node().reservation == nullptr);
}

// A gang, or a container with GPUs, goes where it fits best. Any other takes this node if it can.
std::span<const Part> Offers::plan(const Ask& ask, bool forced) {
  Engine::Search search{.label = node().label,
                        .within = wishes(ask).met().value_or(Locality::kNode),
                        .held = forced ? nullptr : held_from(ask),
                        .forced = forced};
  const bool anywhere = ask.demand().may_span;
  if (!anywhere || !engine_.is_planned(ask)) {
    search.node = node_;
    const auto parts = ask.demand().reserved.fits_in(node().free) ? engine_.plan(ask, search)
                                                                  : std::span<const Part>();
    if (!parts.empty() || !anywhere) return parts;
    search.node.reset();
  }
  return engine_.plan(ask, search);
}

bool Offers::fits(const AskShare& ask) {
  if (is_careful(record_of(ask))) {
    if (!spans(ask) || !ask.app().blacklist.empty()) depends_on_node();
    return !plan(record_of(ask), /*forced=*/false).empty();
  }
  const Resource& size = ask.demand().reserved;
  const bool reserved = node().reservation != nullptr;
  // It may fit this node, though it refuses it, and not fit the nodes that it would span.
  if (spans(ask) && (ask.minds_where() || !ask.app().blacklist.empty())) depends_on_node();
  if (engine_.pool_.sums().fits(size, node().free) &&
      (reserved || engine_.pool_.fits_beside(size, held_from(ask)))) {
    return true;
  }
  if (spans(ask)) return !find_span(record_of(ask)).empty();
  hope_ |= bit(record_of(ask).size);
  // Here it may keep its application's other asks waiting, and on a node too small for it not.
  if (!engine_.pool_.fits_every_node(size)) depends_on_node();
  return false;
}

void Offers::grant(const AskShare& seen, Locality locality) {
  park_refused();
  Ask& ask = record_of(seen);
  const Part here{node_, ask.demand().reserved};
  const bool careful = is_careful(ask);
  std::uint64_t reserved = 0;
  if (const Holding* own = node().reservation; own != nullptr && own->ask == &ask) {
    reserved = own->granted;
    unreserve(*own);
  }
  std::span<const Part> parts(&here, 1);
  if (careful) {
    parts = plan(ask, /*forced=*/false);
    // The policy may have given up a reservation since it fitted, which changes the outlooks.
    if (parts.empty()) parts = plan(ask, /*forced=*/true);
  } else if (!engine_.pool_.sums().fits(here.reserved, node().free)) {
    parts = find_span(ask);
  }
  BOBBIN_CHECK(!parts.empty());
  Container& container = engine_.add_container(ask);
  container.granted =
      reserved;  // YARN numbers a container when it is reserved, and preempts by that
  granted_.push_back(&container);  // before the rest of its gang
  if (parts[0].node == node_ && ask.gang == 1) {
    engine_.allocate(container, parts, locality);
  } else {
    engine_.allocate(container, parts);
  }
  fruitful_ = true;
}

// Has the engine set room aside for it across the machine.
bool Offers::gather(Ask& ask, bool claims) {
  if ((engine_.hold_.ask != nullptr && !claims) || node().label != ask.label ||
      !engine_.could_hold(ask, engine_.refused_by(ask, ask.label)) || engine_.policy_->admit(ask)) {
    return false;
  }
  park_refused();
  claims ? engine_.claim(ask) : engine_.hold(ask);
  fruitful_ = true;
  return true;
}

bool Offers::reserve(const AskShare& seen, Locality locality) {
  Ask& ask = record_of(seen);
  BOBBIN_CHECK(node().open());
  // A hold cannot leave others just the nodes that it refuses, so an ask that refuses some blocks
  // this one if that will do.
  const bool particular = ask.minds_where() || !ask.app().blacklist.empty();
  if (spans(ask) && !ask.reservations.empty()) return false;
  if (spans(ask) && !ask.strict && ask.minds_where() &&
      !engine_.find_room(ask, engine_.held(ask.label)).empty()) {
    return false;  // it only waits for a better node
  }
  const bool planned = engine_.is_planned(ask);
  const bool claims = (planned || spans(ask)) && engine_.lacks_named(ask);
  if (planned || claims ||
      (spans(ask) && !(particular && ask.demand().reserved.fits_in(node().capacity)))) {
    return gather(ask, claims);
  }
  if (spans(ask) && backfilling()) return false;  // the promise may count on this node

  // Only the hold keeps it from this node, and a reservation would take it past that.
  if ((engine_.held(node().label) != nullptr || engine_.is_careful(ask)) &&
      ask.demand().reserved.fits_in(node().free)) {
    depends_on_node();
    return false;
  }
  park_refused();
  Container& reservation = engine_.add_reservation(ask);
  reservation.node = node_;
  reservation.label = node().label;
  reservation.borrowed = node().label != ask.label;
  reservation.locality = locality;
  reservation.granted = engine_.tree_.serve(ask);
  ask.reservations.insert(std::ranges::upper_bound(ask.reservations, node_, {}, &Holding::node),
                          &reservation);
  reservations_.push_front(reservation);
  engine_.pool_.set_reservation(node_, &reservation);
  engine_.book(reservation, +1);
  engine_.tree_.touch(ask);
  fruitful_ = true;
  return true;
}

void Offers::unreserve(const Holding& seen) {
  park_refused();
  Container& reservation = record_of(seen);
  Ask& ask = reservation.asker();
  std::erase(ask.reservations, &seen);
  reservations_.remove(reservation);
  engine_.pool_.set_reservation(reservation.node, nullptr);
  engine_.book(reservation, -1);
  engine_.tree_.touch(ask);
  engine_.remove_container(reservation);
  fruitful_ = true;
}

void Offers::count(const AskShare& ask, const Patience& patience) {
  if (patience == ask.patience) return;
  counted_.emplace_back(&record_of(ask), std::exchange(record_of(ask).patience, patience));
}

void Offers::set_aside(const Share& who, const Share& until) {
  // With labels, a refusal may hold for this node's label only.
  if (engine_.pool_.mixed() || who.parent == nullptr) return;
  refused_.emplace_back(&entity_of(who), &entity_of(until));
}

// Not at once, which would take them out from under the policy's walk; but before any change, so
// that the change wakes them.
void Offers::park_refused() {
  for (const auto& [who, until] : refused_) engine_.tree_.park(*who, until->waiters);
  refused_.clear();
}

}  // namespace bobbin::engine
