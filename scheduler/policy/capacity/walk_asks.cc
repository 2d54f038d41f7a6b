#include "scheduler/policy/capacity/large_tasks.h"
#include "scheduler/policy/capacity/user_limits.h"
#include "scheduler/policy/capacity/walk.h"

namespace bobbin::capacity {
namespace {

// Hadoop lets an ask reserve more nodes than this as its retries mount. Here nothing is retried in
// vain, so they never do.
bool wants_more_than_reserved(const AskShare& ask) {
  return ask.outstanding() > ask.reservations.size();
}

// Whether the leaf or a queue above it, up to the root, has too little of a named resource left.
bool is_short_of_named(const Queue& leaf, LabelId label, const Resource& size) {
  for (std::size_t kind = Resource::kFirstNamed; kind < Resource::kKinds; ++kind) {
    for (const Queue* queue = &leaf; queue != nullptr && size[kind] > 0; queue = queue->parent) {
      const Queue::Under& book = (*queue)[label];
      if (book.used[kind] + size[kind] > book.quota.maximum[kind]) return true;
    }
  }
  return false;
}

}  // namespace

Walk::Outcome Walk::visit_app(const App& app, const Budget& budget) {
  for (const Share* ask = offer_->first(*app.share, Offer::Among::kAll); ask != nullptr;
       ask = offer_->next(*ask, Offer::Among::kAll)) {
    const Outcome outcome = visit_ask(app, static_cast<const AskShare&>(*ask), budget);
    if (outcome != Outcome::kNextAsk) return outcome;
  }
  return Outcome::kNextApp;
}

Walk::Outcome Walk::visit_ask(const App& app, const AskShare& ask, const Budget& budget) {
  if (borrowing_ && ask.for_master()) return Outcome::kNextApp;
  if (ask.label != asked_label()) return Outcome::kNextAsk;
  const bool looks_on = books_.settings().reservations_continue_looking;
  if (!looks_on && !wants_more_than_reserved(ask)) return Outcome::kNextAsk;

  const Resource size = books_.size(ask);
  const bool spans = ask.demand().may_span;
  if (spans && must_yield(books_, ask)) return Outcome::kNextAsk;
  if (ask.gang > 1 && gang_passes_user_cap(books_, ask)) {
    if (gang_passes_user_cap(books_, ask, /*alone=*/true)) return Outcome::kNextAsk;
    behind_gangs_.push_back(app.user);  // or its user's later jobs would keep it at the limit
    return Outcome::kNextApp;
  }
  if (!calc_.fits(
          size, looks_on ? budget.headroom + app.under[label_.value].reserved : budget.headroom) ||
      (spans && !borrowing_ && books_.full(*app.leaf, label_, size) != nullptr)) {
    // A native task that can never start must not keep all behind it waiting, as it would in YARN.
    if (books_.settings().native && books_.too_small(*app.leaf, label_, size) != nullptr) {
      return Outcome::kNextAsk;
    }
    // Withheld headroom is not enough for one that needs most of the machine: as other queues
    // drain, they come first in order again.
    if (spans && withholder_ == nullptr && !offer_->fits(ask) &&
        propose_span(ask, Locality::kAnywhere)) {
      return Outcome::kProposed;
    }
    // Idle cores bring no GPU nearer, and while the engine backfills it keeps the room itself.
    if (spans && (is_short_of_named(*app.leaf, label_, size) ||
                  (offer_->backfilling() && !offer_->fits(ask)))) {
      return Outcome::kNextAsk;
    }
    limited_size_ = size;
    return Outcome::kLimited;
  }

  // It borrows only after it has passed up as many offers as there are nodes.
  if (ask.label == LabelId{} && books_.has_shared_label()) {
    set_missed_unlabelled(ask, ask.patience.missed_unlabelled + 1);
    if (borrowing_ && ask.patience.missed_unlabelled < nodes_) return Outcome::kNextApp;
  }
  return place(app, ask, &budget);
}

// Without a budget, the node is reserved for the ask, and no limit applies any more.
Walk::Outcome Walk::place(const App& app, const AskShare& ask, const Budget* budget) {
  if (offer_->blacklisted(*app.share)) return Outcome::kNextApp;
  const bool reserved = budget == nullptr;
  const bool spans = ask.demand().may_span;
  const bool minds = ask.minds_where();
  const Wishes wishes = minds ? offer_->wishes(ask) : Wishes{};
  const std::uint32_t missed = ask.patience.missed + 1;

  bool proposed = false;
  if (const std::optional<Locality> level = locality(ask, wishes, missed, reserved)) {
    if (reserved) {
      proposed = offer_->fits(ask);
      proposal_ = {.ask = &ask, .locality = *level};
    } else {
      proposed = spans ? propose_span(ask, *level) : propose(ask, *level, *budget);
    }
  }
  // Where it may not fall back, a node counts as no miss, and the next ask gets its turn.
  const bool confined = !wishes.anywhere_will_do || (wishes.rack && !wishes.rack_will_do);
  if (!proposed && confined && !reserved) return Outcome::kNextAsk;

  if (!minds) {
    if (missed <= nodes_ + 1) indifferent_.push_back(&ask);
  } else {
    set_missed(ask, missed);
  }
  if (!proposed) return spans ? Outcome::kNextAsk : Outcome::kNextApp;
  return Outcome::kProposed;
}

// How near this node is for the ask, or nothing while it waits for a nearer one.
std::optional<Locality> Walk::locality(const AskShare& ask, const Wishes& wishes,
                                       std::uint32_t missed, bool reserved) const {
  const Settings& settings = books_.settings();
  const auto waited = [&](std::int64_t delay) {
    return std::int64_t{missed} > std::min<std::int64_t>(nodes_, delay);
  };
  if (wishes.node) return Locality::kNode;
  if (wishes.rack) {
    if (!wishes.rack_will_do) return std::nullopt;
    // An ask that is confined to racks counts no misses, so in YARN it waits for ever.
    const bool native_and_confined =
        (settings.native || ask.demand().may_span) && !wishes.anywhere_will_do;
    if (waited(settings.node_locality_delay) || native_and_confined) return Locality::kRack;
  }
  if (!wishes.anywhere_will_do) return std::nullopt;
  if (reserved || wishes.places == 0) return Locality::kAnywhere;

  bool enough = false;
  if (settings.rack_locality_additional_delay > -1) {
    enough = waited(std::int64_t{settings.node_locality_delay} +
                    settings.rack_locality_additional_delay);
  } else {
    const auto nodes = static_cast<float>(nodes_);
    const float spread = std::min(static_cast<float>(wishes.places) / nodes, 1.0F);
    enough = std::min(nodes, static_cast<float>(ask.outstanding()) * spread) <
             static_cast<float>(missed);
  }
  return enough ? std::optional(Locality::kAnywhere) : std::nullopt;
}

bool Walk::propose(const AskShare& ask, Locality locality, const Budget& budget) {
  if (!offer_->could_fit(ask)) return false;
  const Resource size = books_.size(ask);
  const Resource excess = calc_.max(books_.cluster(), size - budget.headroom, budget.user_excess);
  const bool looks_on = books_.settings().reservations_continue_looking;
  const bool over_limit = looks_on && calc_.any_positive(excess);
  const bool wants_more = wants_more_than_reserved(ask);
  proposal_ = {.ask = &ask, .locality = locality};

  if (!offer_->fits(ask)) {
    proposal_.kind = Proposal::Kind::kReserve;
    return wants_more && !over_limit;
  }
  if (!looks_on || (wants_more && !over_limit)) return true;
  // It has this node only by giving up one that it has reserved.
  const Resource& needed = over_limit ? excess : size;
  const auto found = std::ranges::find_if(ask.reservations, [&](const Holding* reservation) {
    return calc_.fits(needed, books_.size(*reservation));
  });
  if (found == ask.reservations.end()) return false;
  proposal_.instead_of = *found;
  return true;
}

bool Walk::propose_span(const AskShare& ask, Locality locality) {
  proposal_ = {.ask = &ask, .locality = locality};
  if (offer_->fits(ask)) return true;
  proposal_.kind = Proposal::Kind::kRoomSetAside;
  return offer_->could_fit(ask) && offer_->reserve(ask, locality);
}

// The descent compares by dominant share and counts on reservations being given up. These checks
// hold in every kind, and a refusal wastes the proposal's turn, as in Hadoop.
bool Walk::acceptable() const {
  if (proposal_.kind == Proposal::Kind::kRoomSetAside) return true;
  const App& app = Books::app(proposal_.ask->app());
  const Resource freed =
      proposal_.instead_of == nullptr ? Resource{} : books_.size(*proposal_.instead_of);
  const Resource limit = user_limit(books_, *app.leaf, *app.user, label_, limiting());
  if (calc_.less(books_.cluster(), limit, app.user->under[label_.value].used - freed)) return false;

  const Resource more = books_.size(*proposal_.ask) - freed;
  if (!borrowing_) return books_.full(*app.leaf, label_, more) == nullptr;
  return calc_.fits(books_.queue({})[label_].used + more, books_.nodes_with(label_));
}

void Walk::start_waiting_anew() {
  const Locality locality = proposal_.locality;
  if (locality == Locality::kNode ||
      (locality == Locality::kRack && books_.settings().rack_locality_full_reset)) {
    set_missed(*proposal_.ask, 0);
  }
  if (label_ == LabelId{}) set_missed_unlabelled(*proposal_.ask, 0);
}

void Walk::commit() {
  changed_ = true;
  vain_waits_ = 0;
  if (proposal_.kind == Proposal::Kind::kRoomSetAside) return;
  // The engine may refuse it, and then the ask's wait must not start again.
  if (proposal_.kind == Proposal::Kind::kReserve &&
      !offer_->reserve(*proposal_.ask, proposal_.locality)) {
    return;
  }
  start_waiting_anew();
  const AskShare& ask = *proposal_.ask;
  const Locality locality = proposal_.locality;
  if (proposal_.kind == Proposal::Kind::kReserve) return;
  if (proposal_.instead_of != nullptr) offer_->unreserve(*proposal_.instead_of);
  offer_->grant(ask, locality);
}

void Walk::retry_reservation(const Holding& reservation) {
  const AskShare& ask = *reservation.ask;
  if (ask.outstanding() == 0) {
    offer_->unreserve(reservation);
  } else if (place(Books::app(ask.app()), ask, nullptr) == Outcome::kProposed) {
    changed_ = true;
    books_.fulfilling = reservation.demand().charged == ask.demand().charged;
    offer_->grant(ask, proposal_.locality);
    books_.fulfilling = false;
  }
}

// No wait is longer than the number of nodes, so counting stops there.
void Walk::set_missed(const AskShare& ask, std::uint32_t missed) {
  Patience patience = ask.patience;
  patience.missed = std::min(missed, nodes_ + 1);
  count(ask, patience);
}

void Walk::set_missed_unlabelled(const AskShare& ask, std::uint32_t missed) {
  Patience patience = ask.patience;
  patience.missed_unlabelled = std::min(missed, nodes_);
  count(ask, patience);
}

void Walk::count(const AskShare& ask, const Patience& patience) {
  if (patience == ask.patience) return;
  counted_ = true;
  offer_->count(ask, patience);
}

}  // namespace bobbin::capacity
