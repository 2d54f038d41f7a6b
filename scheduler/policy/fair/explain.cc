#include "scheduler/policy/fair/explain.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/model/gpus.h"
#include "core/model/units.h"
#include "scheduler/policy/fair/large_tasks.h"
#include "scheduler/policy/fair/order.h"

namespace bobbin::fair {
namespace {

std::string path_of(const Queue& queue, const Books& books) {
  return printable(books.rules().queues()[queue.id()].path);
}

std::string describe(const Resource& amount, std::size_t kind, const FairRules& rules) {
  if (kind == Resource::kCores) return format_cores(amount[kind]);
  if (kind != Resource::kMemory) {
    const std::string& name = rules.config().site.types.all[kind].name;
    if (name == kGpuName)
      return fmt::format("{:g} gpu", static_cast<double>(amount[kind]) / kMilli);
    return fmt::format("{} {}", amount[kind], printable(name));
  }
  // In whole units only: a limit that is missed by one MB must not look as if it were met.
  constexpr std::int64_t kGigabyte = 1024;
  const std::int64_t mb = amount[kind];
  if (mb == 0) return "no memory";
  return mb % kGigabyte == 0 ? fmt::format("{}G", mb / kGigabyte) : fmt::format("{}M", mb);
}

// The first kind in which it does not fit.
std::size_t kind_over(const Resource& amount, const Resource& limit) {
  std::size_t kind = 0;
  while (amount[kind] <= limit[kind]) ++kind;
  return kind;
}

std::string jobs(std::int32_t count) {
  return fmt::format("{} job{}", count, count == 1 ? "" : "s");
}

std::string user_limit(const App& app, const Books& books) {
  const bool own = books.rules().config().file.user_max_apps.contains(app.share->user_name);
  return fmt::format("the user {} runs {} and may run {} at once ({})",
                     printable(app.share->user_name), jobs(app.user->running), app.user->max_apps,
                     own ? "maxRunningApps of that user" : "userMaxAppsDefault");
}

std::string queue_limit(const Queue& queue, const Books& books) {
  const Declared* declared = queue.settings->declared;
  const std::string path = path_of(queue, books);
  return fmt::format("{} runs {} and may run {} at once ({})", path, jobs(queue.running),
                     queue.settings->max_apps,
                     declared != nullptr && declared->max_apps ? "maxRunningApps of " + path
                                                               : "queueMaxAppsDefault");
}

class Explainer {
 public:
  Explainer(const AskShare& ask, Books& books, Starvation& starvation, const Preemption& preemption)
      : ask_(ask),
        app_(app_of(ask.app())),
        leaf_(*app_.queue),
        settings_(*leaf_.settings),
        books_(books),
        starvation_(starvation),
        preemption_(preemption) {}

  // Empty if no limit is in the way.
  [[nodiscard]] std::string refusal() const {
    const Resource& size = ask_.demand().charged;
    if (app_.outsizes(ask_))
      return describe_excess(ask_.each().reserved, leaf_.id(), books_.rules());
    for (const Queue* queue = &leaf_; queue != nullptr; queue = queue->parent) {
      if (!fits_with_all_nodes(*queue, size)) return never_fits(*queue);
    }
    if (!app_.runs) {
      const Queue* crowded = Books::crowded(leaf_);
      return crowded != nullptr ? queue_limit(*crowded, books_) : user_limit(app_, books_);
    }
    if (ask_.for_master() && !books_.admits_master(leaf_, size, books_.free())) return masters();
    const Queue* full = Books::overfilled(leaf_, size);
    if (full == nullptr) {
      return must_yield(books_, ask_)
                 ? "a task does not fit beside what other queues use of their minimums, so it "
                   "starts when they use less (minResources)"
                 : "";
    }
    return fits_with_all_nodes(*full, full->used() + size) ? short_of_nodes(*full)
                                                           : at_maximum(*full);
  }

  [[nodiscard]] std::string prospects() const {
    const Options& options = books_.options();
    if (options.delays() && !ask_.strict && ask_.minds_where() &&
        ask_.patience.allowed != Locality::kAnywhere &&
        ask_.demand().charged.fits_in(books_.free())) {
      return patience();
    }
    const bool later = settings_.order == Order::kFifo && books_.fair_share(app_) == Resource{};
    return fmt::format("{} holds {} and its fair share is {} (weight {}){}, and {}", path(leaf_),
                       shared(leaf_.used()), shared(books_.fair_share(leaf_)), settings_.weight,
                       later ? ", earlier jobs go first there (schedulingPolicy fifo)" : "",
                       preempting());
  }

 private:
  [[nodiscard]] std::string path(const Queue& queue) const { return path_of(queue, books_); }
  [[nodiscard]] std::string of(const Resource& amount, std::size_t kind) const {
    return describe(amount, kind, books_.rules());
  }
  // The kinds that the leaf's order shares out.
  [[nodiscard]] std::string shared(const Resource& amount) const {
    std::string text = of(amount, Resource::kMemory);
    if (settings_.order != Order::kDrf) return text;
    for (std::size_t kind = Resource::kCores; kind < Resource::kKinds; ++kind) {
      if (kind == Resource::kCores || amount[kind] > 0) text += " + " + of(amount, kind);
    }
    return text;
  }
  [[nodiscard]] std::string_view charge_remark(std::size_t kind) const {
    return kind == Resource::kMemory && ask_.demand().reserved[kind] == 0
               ? "; without -m, a task counts as its cores' share of the machine's memory"
               : "";
  }

  // A maximum that is a percentage shrinks while nodes are drained or lost.
  [[nodiscard]] bool fits_with_all_nodes(const Queue& queue, const Resource& amount) const {
    Resource all;
    for (const NodeBooks& node : books_.ledger().nodes()) all += node.capacity;
    return amount.fits_in(queue.settings->ceiling(all, books_.options().native));
  }

  [[nodiscard]] std::string short_of_nodes(const Queue& queue) const {
    const Resource& size = ask_.demand().charged;
    const std::size_t kind = kind_over(queue.used() + size, queue.maximum);
    return fmt::format(
        "too few nodes are in service, so {} may hold only {}; it holds {}, and a task needs {}",
        path(queue), of(queue.maximum, kind), of(queue.used(), kind), of(size, kind));
  }

  [[nodiscard]] std::string never_fits(const Queue& queue) const {
    const Resource& size = ask_.demand().charged;
    const std::size_t kind = kind_over(size, queue.maximum);
    return fmt::format("a task needs {} and can never run in {}, whose maximum is {} ({}){}",
                       of(size, kind), path(queue), of(queue.maximum, kind),
                       printable(queue.settings->maximum_setting), charge_remark(kind));
  }

  [[nodiscard]] std::string at_maximum(const Queue& queue) const {
    const Resource& size = ask_.demand().charged;
    const std::size_t kind = kind_over(queue.used() + size, queue.maximum);
    return fmt::format("{} holds {}, and another {} would pass its maximum of {} ({}){}",
                       path(queue), of(queue.used(), kind), of(size, kind), of(queue.maximum, kind),
                       printable(queue.settings->maximum_setting), charge_remark(kind));
  }

  [[nodiscard]] std::string masters() const {
    const Resource& size = ask_.demand().charged;
    const Resource limit = books_.master_limit(leaf_, books_.free());
    const std::size_t kind = kind_over(leaf_.masters + size, limit);
    const bool own = settings_.declared != nullptr && settings_.declared->master_share;
    return fmt::format(
        "the AMs in {} hold {}, and its own {} would pass their limit of {} ({} is {})",
        path(leaf_), of(leaf_.masters, kind), of(size, kind), of(limit, kind),
        own ? "maxAMShare of " + path(leaf_) : "queueMaxAMShareDefault", settings_.master_share);
  }

  [[nodiscard]] std::string patience() const {
    const bool at_node = ask_.patience.allowed == Locality::kNode;
    const Options& options = books_.options();
    const double threshold = at_node ? options.node_threshold : options.rack_threshold;
    const auto nodes = static_cast<double>(books_.ledger().nodes_in_service());
    return fmt::format("it has passed over {} of the {} offers after which {} will do ({})",
                       ask_.patience.missed, static_cast<std::uint64_t>(nodes * threshold) + 1,
                       at_node ? "a node in the same rack" : "any node",
                       at_node ? kNodeThresholdKey : kRackThresholdKey);
  }

  [[nodiscard]] std::string until(Instant when) const {
    const Duration left = std::max(when - books_.ledger().now(), Duration{});
    return fmt::format("{}s", std::chrono::ceil<std::chrono::seconds>(left).count());
  }

  // When it may preempt, if it lacks anything that it could preempt for, and by which setting.
  [[nodiscard]] std::optional<std::pair<Instant, std::string_view>> turn() const {
    std::optional<std::pair<Instant, std::string_view>> first;
    if (settings_.fair_timeout &&
        is_below(settings_.order, app_.used(), starvation_.due(app_), books_.cluster())) {
      first.emplace(app_.last_at_share + *settings_.fair_timeout, "fairSharePreemptionTimeout");
    }
    if (settings_.minimum_timeout && starvation_.below_minimum(leaf_) != Resource{}) {
      const Instant when = leaf_.last_at_minimum + *settings_.minimum_timeout;
      if (!first || when < first->first) first.emplace(when, "minSharePreemptionTimeout");
    }
    return first;
  }

  [[nodiscard]] std::string preempting() const {
    if (!books_.options().preempts) return fmt::format("preemption is off ({})", kPreemptionKey);
    if (const auto relief = preemption_.relief(app_)) {
      return fmt::format("others' tasks will be preempted for it in {} ({})", until(*relief),
                         kKillKey);
    }
    const auto next = turn();
    if (!next && !settings_.fair_timeout) {
      return "preemption is on, but the queue has no fairSharePreemptionTimeout";
    }
    if (!next) {
      return fmt::format(
          "the job preempts nothing, as it holds {}, at least {} of its own share of {} "
          "(fairSharePreemptionThreshold)",
          shared(app_.used()), settings_.fair_threshold, shared(books_.fair_share(app_)));
    }
    if (!starvation_.cluster_is_busy()) {
      return fmt::format("nothing is preempted until more than {} of the machine is in use ({})",
                         books_.options().busy_threshold, kBusyKey);
    }
    const Instant now = books_.ledger().now();
    if (next->first > now) {
      return fmt::format("the job may preempt in {} ({})", until(next->first), next->second);
    }
    if (app_.paused_until > now) {
      return fmt::format("the job next looks for tasks to preempt in {} ({})",
                         until(app_.paused_until), kPauseKey);
    }
    return "the job may preempt, but only from jobs that would keep their own fair share and whose "
           "queues allow it (allowPreemptionFrom); a job's only task, or tasks with a small -m "
           "unless the schedulingPolicy is drf, are within that share";
  }

  const AskShare& ask_;
  App& app_;
  Queue& leaf_;
  const QueueSettings& settings_;
  Books& books_;
  Starvation& starvation_;
  const Preemption& preemption_;
};

}  // namespace

Explanation explain(const AskShare& ask, Books& books, Starvation& starvation,
                    const Preemption& preemption) {
  const Explainer explainer(ask, books, starvation, preemption);
  std::string refusal = explainer.refusal();
  if (!refusal.empty()) return {.refused = true, .text = std::move(refusal)};
  return {.text = explainer.prospects()};
}

std::string describe_excess(const Resource& size, QueueId leaf, const FairRules& rules) {
  const QueueSettings& settings = rules.settings(leaf);
  const std::size_t kind = kind_over(size, settings.largest_container);
  return fmt::format("a task needs {}, and none in {} may have more than {} ({})",
                     describe(size, kind, rules), printable(rules.queues()[leaf].path),
                     describe(settings.largest_container, kind, rules),
                     printable(settings.largest_container_setting));
}

Status check_move(const App& app, const Queue& to, const Books& books) {
  if (!app.runs) return {};
  const auto refusal = [](std::string why) {
    return Error{std::move(why), "choose another queue, or try again later"};
  };
  // Hadoop also counts the application against its user and the queues that it stays in, and so
  // cannot move it when one of those is at its limit.
  const bool counted_twice = !books.options().native;
  if (counted_twice && app.user->running >= app.user->max_apps) {
    return refusal(user_limit(app, books));
  }
  for (const Queue* queue = &to; queue != nullptr; queue = queue->parent) {
    const bool stays = books.rules().queues().within(app.queue->id(), queue->id());
    if (queue->running >= queue->settings->max_apps && (counted_twice || !stays)) {
      return refusal(queue_limit(*queue, books));
    }
    const Resource after = queue->used() + app.used();
    if (stays || after.fits_in(queue->maximum)) continue;
    const std::size_t kind = kind_over(after, queue->maximum);
    return refusal(fmt::format("with this job, {} would hold {}, and its maximum is {} ({})",
                               path_of(*queue, books), describe(after, kind, books.rules()),
                               describe(queue->maximum, kind, books.rules()),
                               printable(queue->settings->maximum_setting)));
  }
  return {};
}

}  // namespace bobbin::fair
