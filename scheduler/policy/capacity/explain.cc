#include "scheduler/policy/capacity/explain.h"

#include <fmt/core.h>

#include <optional>

#include "core/base/text.h"
#include "core/model/gpus.h"
#include "core/model/units.h"
#include "scheduler/policy/capacity/large_tasks.h"
#include "scheduler/policy/capacity/user_limits.h"

namespace bobbin::capacity {
namespace {

constexpr std::string_view kKeyRoot = "yarn.scheduler.capacity";

// Each way of waiting gives its sentence, or nothing if the ask does not wait in that way.
class Explainer {
 public:
  using Text = std::optional<std::string>;

  Explainer(const Books& books, const Activation& activation, const AskShare& ask)
      : books_(books),
        calc_(books.calculator()),
        activation_(activation),
        ask_(ask),
        app_(Books::app(ask.app())),
        leaf_(*app_.leaf),
        label_(ask.label),
        size_(books.size(ask)) {}

  [[nodiscard]] Text parked() const;
  [[nodiscard]] Text pending() const;
  [[nodiscard]] Text short_of_nodes() const;
  [[nodiscard]] Text barred() const;
  [[nodiscard]] Text at_maximum() const;
  [[nodiscard]] Text at_user_limit() const;
  [[nodiscard]] Text gang_over_limit() const;
  [[nodiscard]] Text yielding() const;
  [[nodiscard]] Text behind_another() const;
  [[nodiscard]] Text for_locality() const;
  [[nodiscard]] Text in_line() const;
  [[nodiscard]] std::string prospects() const;

 private:
  [[nodiscard]] bool has_room() const;
  [[nodiscard]] std::string amount(const Resource& counted) const;
  [[nodiscard]] std::string bound(Resource counted) const;
  [[nodiscard]] bool goes_first(const App& other) const;
  [[nodiscard]] std::string name(const Queue& queue) const { return printable(books_.path(queue)); }
  [[nodiscard]] std::string user() const { return printable(app_.user->name); }
  [[nodiscard]] std::string key(const Queue& queue, std::string_view setting,
                                LabelId label = {}) const;

  const Books& books_;
  const Calculator& calc_;
  const Activation& activation_;
  const AskShare& ask_;
  const App& app_;
  const Queue& leaf_;
  LabelId label_;
  Resource size_;
};

// In the kinds that count.
std::string Explainer::amount(const Resource& counted) const {
  const Resource size = calc_.to_engine(each_max(counted, {}));
  std::string memory = size.memory_mb() == 0 ? "0G" : format_bytes(size[0] * kMegabyte);
  if (!calc_.dominant()) {
    const Resource& whole = books_.cluster();
    if (!books_.settings().native || whole.memory_mb() == 0) return memory;
    // Its owner has asked for cores, and may not know what they are charged.
    return fmt::format("{} ({:.3g}% of the machine)", memory,
                       100 * static_cast<double>(size[0]) / static_cast<double>(whole[0]));
  }
  std::string text = memory + " and " + format_cores(size.millicores());
  for (std::size_t kind = Resource::kFirstNamed; kind < calc_.kinds(); ++kind) {
    if (size_[kind] == 0) continue;
    const std::string& named = books_.rules().common().resource_names[kind - Resource::kFirstNamed];
    text += named == kGpuName
                ? fmt::format(" and {:g} gpu", static_cast<double>(size[kind]) / kMilli)
                : fmt::format(" and {} {}", size[kind], printable(named));
  }
  return text;
}

// Without the slack that the books add to the bounds of native tasks: 4 cores, not 4.001.
std::string Explainer::bound(Resource counted) const {
  constexpr std::int64_t kExactUpTo = 100;  // less than a tenth of a core is shown as it is
  if (books_.settings().native && counted.millicores() > kExactUpTo) {
    counted[Resource::kCores] -= counted.millicores() % 10;
    if (counted.memory_mb() != books_.cluster().memory_mb())
      counted[Resource::kMemory] -= counted.memory_mb() % 2;
  }
  return amount(counted);
}

std::string Explainer::key(const Queue& queue, std::string_view setting, LabelId label) const {
  if (label == LabelId{}) return fmt::format("{}.{}.{}", kKeyRoot, name(queue), setting);
  return fmt::format("{}.{}.accessible-node-labels.{}.{}", kKeyRoot, name(queue),
                     printable(books_.rules().labels()[label.value].name), setting);
}

Explainer::Text Explainer::parked() const {
  if (app_.stage != App::Stage::kParked) return std::nullopt;
  const auto jobs = [](int count) { return fmt::format("{} job{}", count, count == 1 ? "" : "s"); };
  if (const Queue* queue = Activation::crowded_queue(app_)) {
    return fmt::format("queue {} may run {} at once, and runs {} ({})", name(*queue),
                       jobs(queue->settings->max_parallel_apps), queue->unparked,
                       key(*queue, "max-parallel-apps"));
  }
  const bool own = books_.settings().max_parallel_apps_by_user.contains(app_.user->name);
  return fmt::format("user {} may run only {} at once ({}.user.{}max-parallel-apps)", user(),
                     jobs(activation_.parallel_limit(app_.user->name)), kKeyRoot,
                     own ? user() + "." : "");
}

Explainer::Text Explainer::pending() const {
  if (app_.stage != App::Stage::kPending) return std::nullopt;
  const LabelId label = app_.master_label;
  const std::string setting = key(leaf_, "maximum-am-resource-percent", label);
  const std::string needs = fmt::format("its AM counts for {}", amount(app_.master));
  const Resource& of_queue = leaf_[label].masters;
  const Resource queue_limit = queue_am_limit(books_, leaf_, label);
  if (!calc_.fits(of_queue + app_.master, queue_limit)) {
    return fmt::format("{}, and the AMs in queue {} have {} of the {} that they may ({})", needs,
                       name(leaf_), amount(of_queue), bound(queue_limit), setting);
  }
  const Resource& of_user = app_.user->under[label.value].masters;
  const Resource limit = user_am_limit(books_, leaf_, *app_.user, label);
  if (!calc_.fits(of_user + app_.master, limit)) {
    return fmt::format(
        "{}, and user {}'s AMs in queue {} have {} of the {} that they may ({}, scaled by the "
        "queue's user limits)",
        needs, user(), name(leaf_), amount(of_user), bound(limit), setting);
  }
  return fmt::format(
      "it was over the AM limit of queue {}, which is checked again when a job comes to that queue "
      "or leaves it ({})",
      name(leaf_), setting);
}

// A maximum is a part of the nodes in service. It is not to blame if it would do with them all.
Explainer::Text Explainer::short_of_nodes() const {
  if (books_.ledger().nodes_in_service() == books_.ledger().nodes().size()) return std::nullopt;
  ClusterSize all{.by_label = std::vector<Resource>(books_.labels())};
  for (const NodeBooks& node : books_.ledger().nodes()) {
    all.total += node.capacity;
    all.largest_node = each_max(all.largest_node, node.capacity);
    all.by_label[node.label.value] += node.capacity;
  }
  const std::vector<Quota> quotas = books_.rules().quotas(all, label_);
  const Queue* full = nullptr;
  for (const Queue* queue = &leaf_; queue->parent != nullptr; queue = queue->parent) {
    const Queue::Under& book = (*queue)[label_];
    if (book.quota.maximum == (*queue->parent)[label_].quota.maximum ||
        calc_.fits(book.used + size_, book.quota.maximum)) {
      continue;
    }
    Resource most = calc_.from_engine(quotas[queue->id.value].maximum);
    if (books_.settings().native) most += calc_.minimum();  // as the books' slack
    if (!calc_.fits(book.used + size_, most)) return std::nullopt;
    if (full == nullptr) full = queue;
  }
  if (full == nullptr) return std::nullopt;
  return fmt::format(
      "too few nodes are in service, so queue {} may hold only {}; it holds {}, and a task counts "
      "for {}",
      name(*full), bound((*full)[label_].quota.maximum), amount((*full)[label_].used),
      amount(size_));
}

// For as long as the rules and the nodes stay as they are.
Explainer::Text Explainer::barred() const {
  for (const Queue* queue = &leaf_; queue != nullptr; queue = queue->parent) {
    if (queue->settings->labels[label_.value].accessible) continue;
    return fmt::format("queue {} may not use nodes labelled {} ({})", name(*queue),
                       printable(books_.rules().labels()[label_.value].name),
                       key(*queue, "accessible-node-labels"));
  }
  const Queue* queue = books_.too_small(leaf_, label_, size_);
  if (queue == nullptr || queue->parent == nullptr) return std::nullopt;
  // A maximum that only follows from its parent's is no use to raise.
  while (queue->parent->parent != nullptr &&
         !calc_.fits(size_, (*queue->parent)[label_].quota.maximum)) {
    queue = queue->parent;
  }
  return fmt::format("a task counts for {}, but queue {} may never hold more than {} ({})",
                     amount(size_), name(*queue), bound((*queue)[label_].quota.maximum),
                     key(*queue, "maximum-capacity", label_));
}

Explainer::Text Explainer::at_maximum() const {
  const Queue* full = nullptr;
  for (const Queue* queue = &leaf_; queue->parent != nullptr; queue = queue->parent) {
    const Queue::Under& book = (*queue)[label_];
    // A maximum of all that its parent has decides nothing.
    const bool binds = book.quota.maximum != (*queue->parent)[label_].quota.maximum;
    if (full == nullptr && binds && !calc_.fits(book.used + size_, book.quota.maximum))
      full = queue;
  }
  if (full == nullptr) return std::nullopt;
  return fmt::format("queue {} holds {} of at most {}, and a task counts for {} ({})", name(*full),
                     amount((*full)[label_].used), bound((*full)[label_].quota.maximum),
                     amount(size_), key(*full, "maximum-capacity", label_));
}

Explainer::Text Explainer::at_user_limit() const {
  const Resource& used = app_.user->under[label_.value].used;
  // Asking must not move the AM limits, as an offer's look at the limit would.
  const Resource limit = peek_user_limit(books_, leaf_, *app_.user, label_);
  if (!calc_.less(books_.cluster(), limit, used)) return std::nullopt;
  const std::string holds = fmt::format("user {} holds {} in queue {}, above a limit of {}", user(),
                                        amount(used), name(leaf_), bound(limit));
  const Resource cap = calc_.round_up(user_cap(books_, leaf_, label_));
  const float weight = app_.user->weight;
  if (weight < 1 && !calc_.less(books_.cluster(), calc_.times(limit, 1 / weight), used)) {
    return fmt::format("{} for a user of weight {:g} ({})", holds, weight,
                       key(leaf_, fmt::format("user-settings.{}.weight", user())));
  }
  if (calc_.less(books_.cluster(), calc_.times(cap, weight), used)) {
    return fmt::format("{}, which is {:g} times the queue's guarantee ({})", holds,
                       leaf_.settings->user_limit_factor * weight, key(leaf_, "user-limit-factor"));
  }
  return fmt::format("{} while {} user{} for more ({})", holds, leaf_.asking_users,
                     leaf_.asking_users == 1 ? " asks" : "s ask",
                     key(leaf_, "minimum-user-limit-percent"));
}

Explainer::Text Explainer::gang_over_limit() const {
  if (!gang_passes_user_cap(books_, ask_)) return std::nullopt;
  const float weight = app_.user->weight;
  return fmt::format(
      "its {} tasks start together and count for {}, but user {} holds {} in queue {} and has a "
      "limit of {} ({})",
      ask_.gang, amount(size_), user(), amount(app_.user->under[label_.value].used), name(leaf_),
      bound(calc_.times(user_cap(books_, leaf_, label_), weight)), key(leaf_, "user-limit-factor"));
}

// Whether the nodes with its label have enough free between them.
bool Explainer::has_room() const {
  Resource free;
  for (const NodeBooks& node : books_.ledger().nodes()) {
    if (node.open() && node.label == label_) free += node.free;
  }
  return ask_.demand().reserved.fits_in(free);
}

Explainer::Text Explainer::behind_another() const {
  if (!has_room() || !ask_.reservations.empty()) return std::nullopt;
  const auto other = [&](AppId app) { return app != AppId{} && app.value != app_.share->id; };
  if (other(leaf_.stopped_at)) {
    return fmt::format(
        "job {} is ahead of it in queue {}, and waits for more room than is left ({})",
        leaf_.stopped_at.value, name(leaf_), key(leaf_, "ordering-policy"));
  }
  if (other(books_.stuck)) {
    return fmt::format(
        "job {} is ahead of it and wants more than its queue's maximum leaves, which holds up the "
        "queues after it ({}.QUEUE.maximum-capacity)",
        books_.stuck.value, kKeyRoot);
  }
  const Resource left = books_.nodes_with(label_) - books_.queue({})[label_].used;
  if (!calc_.fits(size_, left)) {
    return fmt::format("a task counts for {}, and all queues together have only {} left; {}",
                       amount(size_), amount(left), prospects());
  }
  const bool passed_by = leaf_.descent != books_.descents && books_.cut_short_by != nullptr;
  if (const Queue* first = passed_by ? books_.cut_short_by : leaf_.withheld_by) {
    return fmt::format(
        "what is free is kept for a larger task of queue {}, which comes first with {} of its "
        "guaranteed {} ({})",
        name(*first), amount((*first)[label_].used), bound((*first)[label_].quota.minimum),
        key(*first, "capacity", label_));
  }
  return std::nullopt;
}

Explainer::Text Explainer::for_locality() const {
  if (ask_.racks.empty() || !has_room()) return std::nullopt;
  const std::int32_t delay = books_.settings().node_locality_delay;
  if (!ask_.strict) {
    return fmt::format("it has passed up {} offers of nodes in wait for a nearer one ({}.{})",
                       ask_.patience.missed, kKeyRoot, "node-locality-delay");
  }
  if (delay <= 0 || books_.settings().native || ask_.demand().may_span ||
      std::ranges::none_of(ask_.racks, &Wish::relax)) {
    return std::nullopt;
  }
  return fmt::format(
      "a strict ask takes other nodes of its racks only if {}.node-locality-delay is 0, not {}",
      kKeyRoot, delay);
}

Explainer::Text Explainer::yielding() const {
  if (!must_yield(books_, ask_)) return std::nullopt;
  return fmt::format(
      "a task counts for {}, and queue {} is guaranteed {} ({}); it would be preempted for what "
      "other queues use of their guarantees, so it starts when they use less",
      amount(size_), name(leaf_), bound(leaf_[label_].quota.minimum),
      key(leaf_, "capacity", label_));
}

// Whether the next room that its queue gets would go to `other`.
bool Explainer::goes_first(const App& other) const {
  if (!Books::before(&other, &app_) || other.share->halted()) return false;
  const auto asks = books_.ledger().asks(*other.share);
  return std::ranges::find(asks, label_, &AskShare::label) != asks.end() &&
         !calc_.less(books_.cluster(), peek_user_limit(books_, leaf_, *other.user, label_),
                     other.user->under[label_.value].used);
}

Explainer::Text Explainer::in_line() const {
  const App* first = nullptr;
  for (const App* other : leaf_.active) {
    if ((first == nullptr || Books::before(other, first)) && goes_first(*other)) first = other;
  }
  if (first == nullptr) return std::nullopt;
  const bool fair = leaf_.settings->ordering == Ordering::kFair;
  std::string_view since = "came earlier";
  if (Books::order(*first) < Books::order(app_)) {
    since = !fair                               ? "has a higher priority"
            : leaf_.settings->size_based_weight ? "holds less for what it wants"
                                                : "holds less";
  }
  return fmt::format("job {} is ahead of it in its queue, since it {} ({} is {}); {}",
                     first->share->id, since, key(leaf_, "ordering-policy"), fair ? "fair" : "fifo",
                     prospects());
}

std::string Explainer::prospects() const {
  const Queue::Under& book = leaf_[label_];
  std::string holds =
      fmt::format("queue {} holds {} and is guaranteed {} ({})", name(leaf_), amount(book.used),
                  bound(book.quota.minimum), key(leaf_, "capacity", label_));
  if (!calc_.less(books_.cluster(), book.used, book.quota.minimum)) return holds;
  const Resource after = books_.queue({})[label_].used + size_;
  if (books_.settings().native && calc_.fits(after, books_.nodes_with(label_)) &&
      !after.fits_in(books_.nodes_with(label_))) {
    return fmt::format("{}, but only memory is counted, and that is not what is short ({}.{})",
                       holds, kKeyRoot, "resource-calculator");
  }
  const PreemptionSettings& settings = books_.settings().preemption;
  if (!settings.enabled) {
    return holds + ", and preemption is off (yarn.resourcemanager.scheduler.monitor.enable)";
  }
  constexpr std::string_view kMonitor = "yarn.resourcemanager.monitor.capacity.preemption";
  if (settings.observe_only) {
    return fmt::format("{}, and preemption only observes ({}.observe_only)", holds, kMonitor);
  }
  return fmt::format("{}, and preemption may take room for it {} after a warning ({}.{})", holds,
                     format_duration(settings.wait_before_kill), kMonitor, "max_wait_before_kill");
}

}  // namespace

Explanation explain(const Books& books, const Activation& activation, const AskShare& ask) {
  const Explainer explainer(books, activation, ask);
  for (const auto way :
       {&Explainer::parked, &Explainer::pending, &Explainer::short_of_nodes, &Explainer::barred,
        &Explainer::at_maximum, &Explainer::at_user_limit, &Explainer::gang_over_limit,
        &Explainer::yielding, &Explainer::behind_another}) {
    if (Explainer::Text text = (explainer.*way)()) return {true, *std::move(text)};
  }
  for (const auto way : {&Explainer::for_locality, &Explainer::in_line}) {
    if (Explainer::Text text = (explainer.*way)()) return {false, *std::move(text)};
  }
  return {false, explainer.prospects()};
}

}  // namespace bobbin::capacity
