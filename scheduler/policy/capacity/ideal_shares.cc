#include "scheduler/policy/capacity/ideal_shares.h"

namespace bobbin::capacity {
namespace {

// Divides each parent's ideal under one label among its children.
class Divider {
 public:
  Divider(Survey& survey, const Sharing& sharing, LabelId label)
      : survey_(survey),
        books_(survey.books()),
        calc_(books_.calculator()),
        sharing_(sharing),
        label_(label) {}

  void run() {
    find_untouchable({});
    claim({}).ideal = claim({}).guaranteed;
    divide({});
  }

 private:
  struct Bidder {
    QueueId queue;
    std::array<float, Resource::kKinds> part{};  // of what is left to share
  };

  Claim& claim(QueueId queue) { return survey_.claim(queue, label_); }
  void find_untouchable(QueueId queue);
  void divide(QueueId parent);
  void fill(const std::vector<QueueId>& queues, Resource& left, bool evenly);
  void weigh(std::vector<Bidder>& bidders, bool evenly);
  std::tuple<bool, std::int64_t, double> need(QueueId queue);
  Resource accept(QueueId queue, const Resource& offered);
  void set_to_take(QueueId leaf, float scale);

  Survey& survey_;
  const Books& books_;
  const Calculator& calc_;
  const Sharing& sharing_;
  LabelId label_;
  Resource whole_;  // the ideal of the parent in hand, by which its children are compared
};

void Divider::find_untouchable(QueueId queue) {
  const Resource& nodes = books_.nodes_with(label_);
  Claim& own = claim(queue);
  const Resource extra = calc_.max(nodes, own.used - own.guaranteed, {});
  if (survey_.children(queue).empty()) {
    const bool safe = books_.queue(queue).settings->preemption_disabled;
    own.untouchable = safe ? extra : Resource{};
    own.preemptable = safe ? Resource{} : extra;
    return;
  }
  Resource below;
  for (const QueueId child : survey_.children(queue)) {
    find_untouchable(child);
    below += claim(child).preemptable;
  }
  own.untouchable = calc_.less(nodes, below, extra) ? extra - below : Resource{};
  own.preemptable = calc_.min(nodes, below, extra);
}

void Divider::divide(QueueId parent) {
  const std::vector<QueueId>& children = survey_.children(parent);
  whole_ = claim(parent).ideal;
  std::vector<QueueId> guaranteed;
  std::vector<QueueId> others;
  for (const QueueId child : children) {
    (calc_.positive(whole_, claim(child).guaranteed) ? guaranteed : others).push_back(child);
  }
  Resource left = whole_;
  fill(guaranteed, left, /*evenly=*/false);
  if (calc_.positive(whole_, left)) fill(others, left, /*evenly=*/true);

  Resource excess;
  for (const QueueId child : children) {
    const Claim& of = claim(child);
    if (calc_.less(whole_, of.ideal, of.used)) excess += of.used - of.ideal;
  }
  const float scale = calc_.less(whole_, sharing_.allowed, excess)
                          ? calc_.divide(whole_, sharing_.allowed, excess)
                          : 1;
  for (const QueueId child : children) {
    if (books_.queue(child).leaf) set_to_take(child, scale);
  }
  for (const QueueId child : children) {
    if (!survey_.children(child).empty()) divide(child);
  }
}

// Each starts with what it uses of its guarantee. The rest goes, a part at a time, to those who
// have least for their guarantee, until it is gone or nobody takes more.
void Divider::fill(const std::vector<QueueId>& queues, Resource& left, bool evenly) {
  std::vector<Bidder> bidders;
  for (const QueueId queue : queues) {
    Claim& of = claim(queue);
    of.ideal = calc_.less(whole_, of.guaranteed, of.used)
                   ? each_min(of.guaranteed, of.used) + of.untouchable
                   : of.used;
    left -= of.ideal;
    if (calc_.less(whole_, of.ideal, of.used + of.pending)) bidders.push_back({queue});
  }
  const auto by_need = [&] {
    std::vector<Bidder> sorted = bidders;
    std::ranges::stable_sort(sorted, {}, [&](const Bidder& bidder) { return need(bidder.queue); });
    return sorted;
  };

  while (!bidders.empty() && calc_.positive(whole_, left)) {
    weigh(bidders, evenly);
    const std::vector<Bidder> sorted = by_need();
    const auto least = need(sorted.front().queue);
    const Resource round = left;
    for (const Bidder& bidder : sorted) {
      survey_.note_needy(bidder.queue, label_);
      if (need(bidder.queue) != least) break;
      Resource taken;
      if (calc_.any_positive(left)) {
        taken = accept(bidder.queue, each_min(calc_.times_up(round, bidder.part), left));
        left = each_max(left - taken, {});
      }
      if (calc_.positive(whole_, taken)) continue;
      std::erase_if(bidders, [&](const Bidder& other) { return other.queue == bidder.queue; });
    }
  }
  for (const Bidder& bidder : by_need()) survey_.note_needy(bidder.queue, label_);
}

// By their guarantees in each kind; by their capacities if some have none of it; else evenly.
void Divider::weigh(std::vector<Bidder>& bidders, bool evenly) {
  const auto capacity = [&](const Bidder& bidder) {
    return books_.queue(bidder.queue)[label_].quota.absolute_capacity;
  };
  Resource guarantees;
  float capacities = 0;
  for (const Bidder& bidder : bidders) {
    guarantees += claim(bidder.queue).guaranteed;
    capacities += capacity(bidder);
  }
  for (std::size_t kind = 0; kind < calc_.kinds(); ++kind) {
    const bool even = evenly || guarantees[kind] == 0 || capacities == 0;
    const bool by_capacity = !even && std::ranges::any_of(bidders, [&](const Bidder& bidder) {
      return claim(bidder.queue).guaranteed[kind] == 0 && capacity(bidder) != 0;
    });
    for (Bidder& bidder : bidders) {
      const auto own = static_cast<float>(claim(bidder.queue).guaranteed[kind]);
      bidder.part[kind] = even          ? 1 / static_cast<float>(bidders.size())
                          : by_capacity ? capacity(bidder) / capacities
                                        : own / static_cast<float>(guarantees[kind]);
    }
  }
}

// Smaller is needier, as in the order of offers.
std::tuple<bool, std::int64_t, double> Divider::need(QueueId queue) {
  const Claim& of = claim(queue);
  const double served = calc_.positive(whole_, of.guaranteed)
                            ? calc_.divide(whole_, of.ideal, of.guaranteed)
                            : HUGE_VAL;
  return {served >= 1, -std::int64_t{books_.queue(queue).priority}, served};
}

Resource Divider::accept(QueueId queue, const Resource& offered) {
  Claim& of = claim(queue);
  const Resource& pending = sharing_.for_reservations ? of.pending : of.pending_unreserved;
  Resource taken = each_min(each_max(of.maximum - of.ideal, {}),
                            calc_.min(whole_, offered, of.used + pending - of.ideal));
  if (!sharing_.beyond_guarantees && survey_.children(queue).empty()) {
    const Resource due = calc_.max(whole_, of.used, of.guaranteed) - of.ideal;
    taken = calc_.min(whole_, taken, calc_.max(whole_, due, {}));
  }
  taken = each_min(each_max(taken, {}), offered);
  of.ideal += taken;
  return taken;
}

void Divider::set_to_take(QueueId leaf, float scale) {
  const PreemptionSettings& settings = books_.settings().preemption;
  Claim& of = claim(leaf);
  of.to_take = {};
  const Resource tolerated = calc_.times(of.guaranteed, 1 + settings.max_ignored_over_capacity);
  const Resource keeps =
      calc_.max(whole_, calc_.min(whole_, of.used + of.pending, of.guaranteed), of.ideal);
  if (books_.queue(leaf).settings->preemption_disabled ||
      !calc_.less(books_.cluster(), tolerated, of.used) || !calc_.less(whole_, keeps, of.used)) {
    return;
  }
  of.to_take = calc_.times(of.used - keeps, scale);
  // The rest is expected to end by itself before the wait is over.
  if (!sharing_.for_reservations && calc_.positive(books_.cluster(), of.to_take)) {
    of.to_take = calc_.times_up(of.to_take, settings.natural_termination_factor);
  }
}

}  // namespace

void share_ideally(Survey& survey, const Sharing& sharing) {
  for (const LabelId label : survey.labels()) Divider(survey, sharing, label).run();
}

}  // namespace bobbin::capacity
