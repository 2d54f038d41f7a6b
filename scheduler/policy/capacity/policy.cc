#include "scheduler/policy/capacity/policy.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "scheduler/policy/capacity/activation.h"
#include "scheduler/policy/capacity/explain.h"
#include "scheduler/policy/capacity/large_tasks.h"
#include "scheduler/policy/capacity/preemption.h"
#include "scheduler/policy/capacity/user_limits.h"
#include "scheduler/policy/capacity/walk.h"

namespace bobbin {

using capacity::App;
using capacity::Books;
using capacity::Queue;

namespace {

// Calls `visit` with each label that the application has asked for, or else with the empty one.
template <class Visit>
void for_requested_labels(const App& app, Visit visit) {
  bool any = false;
  for (std::uint16_t label = 0; std::size_t{label} < app.under.size(); ++label) {
    if (!app.under[label].requested) continue;
    any = true;
    visit(LabelId{label});
  }
  if (!any) visit(LabelId{});
}

// In YARN the AM would have called, and been told its headroom.
void hear_from_master(const App& app) {
  const Change change = app.share->change;
  if (!app.seen || change == Change::kEnd || change == Change::kMove) return;
  if (app.under.size() == 1) return consult_user_limit(*app.leaf, {});
  for_requested_labels(app, [&](LabelId label) { consult_user_limit(*app.leaf, label); });
}

}  // namespace

struct CapacityPolicy::Parts {
  Parts(const CapacityRules& rules, Ledger& ledger) : books(rules, ledger) {}

  Books books;
  capacity::Activation activation{books};
  capacity::Shortcuts shortcuts{books};
  capacity::Walk walk{books, shortcuts};
  capacity::Preemption preemption{books};
};

CapacityPolicy::CapacityPolicy(const CapacityRules& rules) : rules_(&rules) {}
CapacityPolicy::~CapacityPolicy() = default;

void CapacityPolicy::start() {
  parts_ = std::make_unique<Parts>(*rules_, ledger());
  cluster_changed();
}

Policy::Traits CapacityPolicy::traits() const {
  const capacity::Settings& settings = rules_->settings();
  const Resource least = settings.native ? Resource{} : settings.minimum_allocation;
  return {.takes_offers = true,
          .remembers_offers = true,
          .least_room = settings.dominant ? least : Resource::of(least.memory_mb(), 0)};
}

SortKey CapacityPolicy::key(const Share& share, const Resource& /*cluster*/) const {
  if (share.level == Level::kAsk) return {static_cast<double>(share.priority)};
  if (share.level == Level::kApp) {
    const App& app = Books::app(static_cast<const AppShare&>(share));
    return {app.stage == App::Stage::kActive ? 0.0 : 1.0, Books::order(app)};
  }
  const Queue& queue = parts_->books.queue({static_cast<std::uint32_t>(share.id)});
  const LabelId label = parts_->books.ordered_by;
  return parts_->books.key(queue, label, queue[label].used);
}

Refusal CapacityPolicy::admit(const AskShare& ask) const {
  const Books& books = parts_->books;
  const capacity::Calculator& calc = books.calculator();
  const App& app = Books::app(ask.app());
  const Share* leaf = &ledger().queue(app.leaf->id);
  for (const Queue* queue = app.leaf; queue != nullptr; queue = queue->parent) {
    // A maximum of all the nodes only says that there is no room yet.
    const Queue::Under& book = (*queue)[ask.label];
    if (!calc.fits(books.nodes_with(ask.label), book.quota.maximum) &&
        !calc.fits(book.used + books.size(ask), book.quota.maximum)) {
      return {&ask, &ledger().queue(queue->id)};
    }
  }
  const Resource limit = user_limit(books, *app.leaf, *app.user, ask.label);
  if (app.stage != App::Stage::kActive || gang_passes_user_cap(books, ask) ||
      calc.less(books.cluster(), limit, app.user->under[ask.label.value].used)) {
    return {&ask, leaf};
  }
  return must_yield(books, ask) ? Refusal{&ask, &ledger().queue({})} : Refusal{};
}

bool CapacityPolicy::may_overtake(const AskShare& ask, const AskShare& holder) const {
  return capacity::may_overtake(parts_->books, ask, holder);
}

void CapacityPolicy::offer(Offer& offer) { parts_->walk.heartbeat(offer); }

bool CapacityPolicy::eager(const AskShare& ask) const { return parts_->shortcuts.eager(ask); }

Instant CapacityPolicy::next_review() const { return parts_->preemption.next_round(); }

std::vector<Victim> CapacityPolicy::victims() { return parts_->preemption.round(); }

Resource CapacityPolicy::headroom(const AppShare& share) {
  const Books& books = parts_->books;
  const capacity::Calculator& calc = books.calculator();
  const App& app = Books::app(share);
  if (!app.seen) return {};
  Queue& leaf = *app.leaf;
  Resource sum;
  for_requested_labels(app, [&](LabelId label) {
    const Resource limit = label == LabelId{} ? books.last_limit(leaf) : leaf[label].quota.maximum;
    // Unless users share the leaf, the limit stays a minimum allocation ahead of its use, and
    // native tasks have no such minimum.
    const bool unshared = leaf.asking_users <= 1 || leaf.settings->user_limit_percent >= 100;
    const Resource most = books.settings().native && unshared
                              ? calc.times(user_cap(books, leaf, label), app.user->weight)
                              : user_limit(books, leaf, *app.user, label);
    const Resource of_user = most - app.user->under[label.value].used;
    const Resource room = each_max(each_min(of_user, limit - leaf[label].used), {});
    // YARN-2008: what its queue may have is of no use while others hold it.
    const Resource& whole = books.nodes_with(label);
    const Resource free = whole - books.queue({})[label].used;
    sum += calc.min(whole, free, books.settings().native ? room : calc.round_down(room));
  });
  sum[Resource::kMemory] = std::max<std::int64_t>(sum.memory_mb(), 0);  // only this kind
  return calc.to_engine(sum);
}

Explanation CapacityPolicy::explain(const AskShare& ask) {
  return capacity::explain(parts_->books, parts_->activation, ask);
}

Status CapacityPolicy::check_move(const AppShare& share, QueueId to) const {
  if (to.value >= rules_->queues().queues().size()) return {};  // it is created for the move
  const App& app = Books::app(share);
  for (std::size_t label = 1; label < rules_->labels().size(); ++label) {
    if (!app.under[label].requested || rules_->settings(to).labels[label].accessible) continue;
    const std::string path = printable(rules_->queues()[to].path);
    return Error{fmt::format("the job has asked for nodes labelled {}, which queue {} may not use",
                             printable(rules_->labels()[label].name), path),
                 fmt::format("see yarn.scheduler.capacity.{}.accessible-node-labels", path)};
  }
  return {};
}

void CapacityPolicy::adopt(const Rules& rules) {
  rules_ = &static_cast<const CapacityRules&>(rules);
  parts_->books.configure(*rules_);
  parts_->preemption.follow_settings();
  cluster_changed();
}

void CapacityPolicy::cluster_changed() {
  parts_->books.measure();
  parts_->shortcuts.review();
  parts_->activation.review();
  parts_->preemption.start_afresh();
}

void CapacityPolicy::joined(const AppShare& share) {
  parts_->preemption.start_afresh();
  if (share.change == Change::kPriority) {
    parts_->activation.reprioritize(Books::app(share));
    capacity::Shortcuts::refresh(*Books::app(share).leaf);
    return;
  }
  if (parts_->books.apps().empty()) {
    parts_->preemption.skip_idle_rounds();
    parts_->books.ordered_by = rules_->partition_of(share.queue);  // while no queue is in line
  }
  parts_->activation.join(share);
}

void CapacityPolicy::left(const AppShare& share) {
  parts_->books.lose_mark(Books::app(share));
  if (share.change == Change::kPriority) return;
  Queue& leaf = *Books::app(share).leaf;
  parts_->activation.leave(Books::app(share), share.moving());
  capacity::Shortcuts::refresh(leaf);
  if (!share.moving()) share.notes = nullptr;
}

void CapacityPolicy::booked(const Holding& holding, int sign) {
  const AppShare& share = holding.ask->app();
  if (share.change == Change::kPriority) return;
  const Books& books = parts_->books;
  const capacity::Calculator& calc = books.calculator();
  App& app = Books::app(share);
  const LabelId label = holding.label;
  const Resource size = books.size(holding);
  const Resource change = sign > 0 ? size : Resource{} - size;
  parts_->shortcuts.booked(holding, size, sign);
  for (Queue* queue = app.leaf; queue != nullptr; queue = queue->parent) {
    calc.add((*queue)[label].used, change);
    if (holding.is_reservation) calc.add((*queue)[label].reserved, change);
  }
  if (!books.fulfilling) charge_user(books, app, label, change);
  books.reweigh(app, /*marks=*/true);
  if (holding.is_reservation) {
    app.under[label.value].reserved += change;
  } else {
    hear_from_master(app);
    if (sign < 0) parts_->preemption.ended(holding);
  }
}

void CapacityPolicy::asked(const AskShare& ask, std::int64_t more) {
  const Change change = ask.app().change;
  if (change == Change::kPriority || more == 0) return;
  App& app = Books::app(ask.app());
  for (Queue* queue = app.leaf; queue != nullptr; queue = queue->parent) {
    (*queue)[ask.label].wanted += more;
  }
  app.wanted += more;
  parts_->shortcuts.asked(ask, more);
  app.under[ask.label.value].requested = true;
  parts_->books.reweigh(app, /*marks=*/app.leaf->settings->size_based_weight);
  if (more > 0) {
    const bool anew = ask.outstanding() == static_cast<std::uint64_t>(more);
    if (anew && change != Change::kAskSize) start_asking(app);
  } else if (app.wanted == 0 && change == Change::kNone) {
    stop_asking(app);
  }
  hear_from_master(app);
}

}  // namespace bobbin
