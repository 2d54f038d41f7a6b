#include "scheduler/policy/capacity/walk.h"

#include <algorithm>

#include "scheduler/policy/capacity/user_limits.h"

namespace bobbin::capacity {
namespace {

// Leaves that one descent may find blocked before it sets further ones aside. A leaf's AM limit
// follows the room that it had when an offer last came by, so one that is set aside goes by its
// present room instead. Up to this many are visited every time, as in Hadoop, unless it takes
// shortcuts.
constexpr std::size_t kBlockedLeavesVisited = 32;

// Proposals that one heartbeat may have refused. Hadoop goes on to its limit of assignments, or
// for ever if it has none, but only a wait for locality can make a later proposal differ.
constexpr int kMaxRefusals = 100;

// A refused proposal starts its ask's wait for locality anew, so Hadoop may wait, be refused and
// wait again for ever. After this many rounds the count is left alone, and the scheduler can rest.
constexpr int kMaxVainWaits = 64;

constexpr auto kAll = Offer::Among::kAll;

QueueId queue_id(const Share& share) { return {static_cast<std::uint32_t>(share.id)}; }

// Those in order before `last`, or all, have had the node offered.
void mark_seen(Queue& leaf, const App* last, bool itself) {
  while (!leaf.unseen.empty()) {
    App* app = leaf.unseen.back();
    if (last != nullptr && (app == last ? !itself : Books::before(last, app))) return;
    app->seen = true;
    leaf.unseen.pop_back();
  }
}

}  // namespace

void Walk::heartbeat(Offer& offer) {
  offer_ = &offer;
  label_ = offer.node().label;
  nodes_ = static_cast<std::uint32_t>(books_.ledger().nodes_in_service());
  changed_ = false;
  borrowing_ = false;
  if (const Holding* reservation = offer.node().reservation) {
    retry_reservation(*reservation);
  } else {
    fill_node();
  }
  // Hadoop counts their misses too, which matters if they come to mind. But that alone is no reason
  // to offer the node again.
  if (changed_) {
    for (const AskShare* ask : indifferent_) set_missed(*ask, ask->patience.missed + 1);
  }
  indifferent_.clear();
}

void Walk::fill_node() {
  const Settings& settings = books_.settings();
  const bool shared = !books_.rules().labels()[label_.value].exclusive;
  int assigned = 0;
  int off_switch = 0;
  int refused = 0;
  books_.stuck = {};
  brief_ = label_ == books_.ordered_by && shortcuts_.apply();
  while (settings.native || calc_.fits(calc_.minimum(), calc_.from_engine(offer_->node().free))) {
    if (!descend(false) && !(shared && descend(true))) return;
    if (acceptable()) {
      commit();
    } else {
      // On a node that it does not fit, the ask might be passed over for one that is accepted.
      offer_->depends_on_node();
      books_.stuck = {proposal_.ask->app().id};
      const Patience before = proposal_.ask->patience;
      if (vain_waits_ < kMaxVainWaits) start_waiting_anew();
      if (proposal_.ask->patience != before) ++vain_waits_;
      // The next descent would be the same, but for the misses that it adds to a fruitful offer.
      const bool repeats = !counted_ && (brief_ || !changed_);
      if (repeats || ++refused == kMaxRefusals) return;
    }
    ++assigned;
    if (proposal_.locality == Locality::kAnywhere) ++off_switch;
    if (proposal_.kind != Proposal::Kind::kGrant || !settings.multiple_assignments ||
        off_switch >= settings.max_offswitch_assignments ||
        (settings.max_assignments != -1 && assigned >= settings.max_assignments)) {
      return;
    }
  }
  offer_->depends_on_node();  // it has less than the minimum allocation
}

bool Walk::descend(bool borrowing) {
  borrowing_ = borrowing;
  withholder_ = nullptr;
  blocked_leaves_ = 0;
  counted_ = false;
  tradable_ = 0;
  ++books_.descents;
  books_.cut_short_by = nullptr;
  Budget budget{.limit = books_.nodes_with(asked_label())};
  const Outcome outcome = visit(books_.ledger().queue({}), books_.queue({}), budget);
  for (const Share* who : to_set_aside_) {
    offer_->set_aside(*who, who->level == Level::kApp ? *who->parent : *who);
  }
  to_set_aside_.clear();
  return outcome == Outcome::kProposed;
}

Walk::Outcome Walk::visit(const Share& share, Queue& queue, Budget& budget) {
  if (queue[asked_label()].wanted == 0) return Outcome::kNextAsk;
  if (!borrowing_ && !queue.settings->labels[label_.value].accessible) return Outcome::kNextAsk;
  if (queue.leaf) return visit_leaf(share, queue, budget);

  // Hadoop reads a parent's reservations from its metrics, which have only these two kinds.
  const Resource& reserved = queue[{}].reserved;
  if (!under(queue, ceiling(queue, budget), Resource::of(reserved[0], reserved[1]))) {
    return Outcome::kNextAsk;
  }
  budget.limit = calc_.min(books_.cluster(), budget.limit, queue[label_].quota.maximum);
  return brief_ ? visit_briefly(share, queue, budget) : visit_children(share, budget);
}

Walk::Outcome Walk::visit_children(const Share& share, Budget& budget) {
  Outcome outcome = Outcome::kNextAsk;
  const auto proposes = [&](const Share& child) {
    const Outcome of_child = visit_child(child, budget);
    if (of_child != Outcome::kNextAsk) outcome = of_child;
    return of_child == Outcome::kProposed;
  };
  const Share* child = offer_->first(share, kAll);
  if (label_ == books_.ordered_by) {
    while (child != nullptr && !proposes(*child)) child = offer_->next(*child, kAll);
    return outcome;
  }

  // The engine keeps the order for only one label.
  const std::size_t begin = siblings_.size();
  for (; child != nullptr; child = offer_->next(*child, kAll)) {
    const Queue& queue = books_.queue(queue_id(*child));
    if (queue[asked_label()].wanted == 0) continue;
    siblings_.emplace_back(books_.key(queue, label_, queue[label_].used), child);
  }
  std::sort(siblings_.begin() + static_cast<std::ptrdiff_t>(begin), siblings_.end());
  for (std::size_t i = begin; i < siblings_.size() && !proposes(*siblings_[i].second); ++i) {
  }
  siblings_.resize(begin);
  return outcome;
}

// The same, with the shortcuts.
Walk::Outcome Walk::visit_briefly(const Share& share, const Queue& queue, Budget& budget) {
  Outcome outcome = Outcome::kNextAsk;
  Offer::Among among = kAll;
  bool only_trades = false;
  const auto measure_room = [&] {
    const Resource room = budget.limit - budget.withheld - queue[label_].used;
    among = calc_.fits({}, room) ? Offer::Among::kFitting : kAll;
    only_trades = among != kAll && calc_.fits(room, {});
    if (!only_trades || tradable_ != 0) return;
    tradable_ = shortcuts_.tradable(offer_->node().free);
    books_.cut_short_by = withholder_;
  };
  measure_room();
  for (const Share* child = offer_->first(share, among); child != nullptr;
       child = offer_->next(*child, among)) {
    if (only_trades && (books_.queue(queue_id(*child)).trades & tradable_) == 0) continue;
    const Outcome of_child = visit_child(*child, budget);
    if (of_child == Outcome::kProposed) return of_child;
    if (of_child == Outcome::kNextAsk) continue;
    outcome = of_child;
    measure_room();
  }
  return outcome;
}

Walk::Outcome Walk::visit_child(const Share& share, Budget& parent_budget) {
  Queue& child = books_.queue(queue_id(share));
  Budget budget{.limit =
                    books_.limit_of(child, label_, parent_budget.limit - parent_budget.withheld)};
  const Outcome outcome = visit(share, child, budget);
  if (outcome != Outcome::kLimited) return outcome;

  // What is left under a queue's own maximum is of no use to it. YARN withholds it all the same,
  // but among a few native tasks that would idle a large part of the machine.
  if (books_.settings().native &&
      !calc_.fits(child[label_].used + limited_size_, child[label_].quota.maximum)) {
    return Outcome::kNextAsk;
  }
  // YARN-4280: else small containers of later queues would take the room as it comes free.
  const Resource& headroom = child.leaf ? budget.headroom : budget.withheld;
  if (calc_.compare(books_.cluster(), headroom, {}) >= 0) parent_budget.withheld += headroom;
  if (child.leaf && withholder_ == nullptr) withholder_ = &child;
  return outcome;
}

Walk::Outcome Walk::visit_leaf(const Share& share, Queue& leaf, Budget& budget) {
  ++leaf.reading;
  leaf.set_aside = false;
  leaf.withheld_by = withholder_;
  leaf.stopped_at = {};
  leaf.descent = books_.descents;
  if (leaf.active.empty()) return Outcome::kNextAsk;
  const Resource most = ceiling(leaf, budget);
  budget.headroom = most - leaf[label_].used;

  // At its limit, a leaf is searched only as long as each application in turn, whether it asks or
  // not, has reserved enough to bring it under.
  const App* barrier = nullptr;
  if (!under(leaf, most, {})) {
    if (leaf[{}].reserved == Resource{}) {
      if (!borrowing_ && most == leaf[label_].quota.maximum) blocked(share, leaf);
      return Outcome::kNextAsk;
    }
    const bool sorted = leaf.settings->ordering != Ordering::kFair;
    const App* first = sorted ? leaf.active.front() : std::ranges::min(leaf.active, Books::before);
    for (const App* app : leaf.active) {
      if (under(leaf, most, app->under[0].reserved)) continue;
      if (barrier == nullptr || Books::before(app, barrier)) barrier = app;
      if (sorted) break;
    }
    if (barrier == first) return Outcome::kNextAsk;
  }
  books_.note_limit(leaf, budget.limit);
  consult_user_limit(leaf, label_, limiting());
  return visit_apps(share, leaf, budget, barrier);
}

Walk::Outcome Walk::visit_apps(const Share& share, Queue& leaf, Budget& budget,
                               const App* barrier) {
  bool all_refused = true;
  behind_gangs_.clear();
  const std::size_t set_aside_before = to_set_aside_.size();
  for (const Share* next = offer_->first(share, kAll); next != nullptr;
       next = offer_->next(*next, kAll)) {
    const App& app = Books::app(static_cast<const AppShare&>(*next));
    if (app.stage != App::Stage::kActive) break;
    if (barrier != nullptr && !Books::before(&app, barrier)) break;
    if (!user_may_grow(app, budget)) {
      // If the visit proves vain, it must not be what brings the next one here.
      if (brief_) to_set_aside_.push_back(next);
      continue;
    }
    all_refused = false;
    if (std::ranges::find(behind_gangs_, app.user) != behind_gangs_.end()) continue;
    const Outcome outcome = visit_app(app, budget);
    if (outcome != Outcome::kProposed && outcome != Outcome::kLimited) continue;
    if (outcome == Outcome::kLimited) leaf.stopped_at = {next->id};
    mark_seen(leaf, &app, true);
    to_set_aside_.resize(set_aside_before);
    return outcome;
  }
  mark_seen(leaf, barrier, false);
  if (all_refused && barrier == nullptr) {
    to_set_aside_.resize(set_aside_before);
    blocked(share, leaf);
  }
  return Outcome::kNextAsk;
}

Resource Walk::ceiling(const Queue& queue, const Budget& budget) const {
  if (borrowing_) return books_.nodes_with(label_);
  return calc_.min(books_.cluster(), queue[label_].quota.maximum, budget.limit);
}

bool Walk::under(const Queue& queue, const Resource& ceiling, const Resource& reserved) const {
  const Resource& used = queue[label_].used;
  return calc_.less(books_.cluster(), used, ceiling) ||
         (books_.settings().reservations_continue_looking &&
          calc_.less(books_.cluster(), used - reserved, ceiling));
}

bool Walk::user_may_grow(const App& app, Budget& budget) {
  const Resource limit = user_limit(books_, *app.leaf, *app.user, label_, limiting());
  const Resource& used = app.user->under[label_.value].used;
  budget.user_excess = {};
  if (!calc_.less(books_.cluster(), limit, used)) return true;
  if (!books_.settings().reservations_continue_looking || books_.settings().native) return false;
  // Whatever the node's label, Hadoop looks here at the books of nodes without one.
  if (calc_.less(books_.cluster(), limit, app.user->under[0].used - app.under[0].reserved)) {
    return false;
  }
  budget.user_excess = used - limit;
  return true;
}

// The leaf can take nothing on nodes with this label until it changes.
void Walk::blocked(const Share& share, Queue& leaf) {
  if (!brief_ && ++blocked_leaves_ <= kBlockedLeavesVisited) return;
  if (books_.has_shared_label()) return;
  for (const Queue::Under& book : leaf.under) {
    if (book.wanted != 0 && &book != &leaf[label_]) return;
  }
  leaf.set_aside = true;
  to_set_aside_.push_back(&share);
}

}  // namespace bobbin::capacity
