// The Fair policy's records of queues and applications: what they want, which may run, and their
// instantaneous fair shares, which count only queues that have a running application. A share is
// worked out when it is asked for, and then kept until something that it depends on changes.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "scheduler/policy/fair/rules.h"
#include "scheduler/policy/fair/shares.h"

namespace bobbin::fair {

struct App;

struct Queue {
  [[nodiscard]] const Resource& used() const { return share->charged; }
  [[nodiscard]] QueueId id() const { return {static_cast<std::uint32_t>(share->id)}; }

  const Share* share = nullptr;
  const QueueSettings* settings = nullptr;
  Queue* parent = nullptr;
  std::vector<Queue*> children;  // by name
  double rank = 0;               // its place among its parent's
  bool leaf = false;
  bool limited = false;  // it has a maximum
  Resource maximum;
  Resource least = all_kinds(kUnlimited);  // no ask below it has ever been smaller, in any kind
  std::int64_t raw_demand_mb = 0;          // of its children or applications
  std::int64_t demand_mb = 0;              // the same, held to its maximum
  std::int32_t running = 0;                // applications in or below it
  Resource fair_share;
  std::uint64_t divided_at = 0;  // the epoch of its children's or applications' shares

  // Of a leaf.
  std::vector<App*> apps;  // those that run
  Resource wanted;
  Resource masters;
  std::int32_t reweighed = 0;  // applications whose demand is not what their share was made from
  Instant last_at_minimum;
  bool changed = false;  // see Books::take_changed
};

struct User {
  std::int32_t running = 0;
  std::int32_t max_apps = INT32_MAX;
};

struct App {
  [[nodiscard]] const Resource& used() const { return share->charged; }
  [[nodiscard]] Order order() const { return queue->settings->order; }
  // How many more containers it could take; an AM asks for more than its own limit lets it run.
  [[nodiscard]] std::int64_t takes() const;
  // What those would be charged.
  [[nodiscard]] Resource wanted() const;
  // Whether a move or a reload has left a native ask above maxContainerAllocation. YARN checks that
  // only when an ask is made.
  [[nodiscard]] bool outsizes(const AskShare& ask) const {
    return queue->settings->native &&
           !ask.each().reserved.fits_in(queue->settings->largest_container);
  }

  const AppShare* share = nullptr;
  Queue* queue = nullptr;
  User* user = nullptr;
  bool runs = false;
  std::size_t slot = 0;  // in its queue's `apps`
  std::int64_t outstanding = 0;
  std::int64_t demand_mb = 0;
  std::int64_t weighed_mb = 0;
  Resource fair_share;
  std::vector<NodeId> reserved;

  // What it may preempt for.
  Resource short_of_share;
  Resource short_of_minimum;
  Instant last_at_share;
  Instant paused_until;
  bool listed = false;  // the last assessment found it starved
};

inline Queue& queue_of(const Share& queue) { return *static_cast<Queue*>(queue.notes); }
inline App& app_of(const Share& app) { return *static_cast<App*>(app.notes); }

class Books {
 public:
  explicit Books(const FairRules& rules) : rules_(&rules) {}

  void open(Ledger& ledger);
  void adopt(const FairRules& rules);
  void measure();  // after the cluster has changed

  App& join(const AppShare& share, bool moved);
  void leave(const AppShare& share, bool moved);
  void book(const Holding& holding, int sign);
  void ask(const AskShare& ask, std::int64_t more);

  [[nodiscard]] const FairRules& rules() const { return *rules_; }
  [[nodiscard]] const Options& options() const { return rules_->config().options; }
  [[nodiscard]] Ledger& ledger() const { return *ledger_; }
  [[nodiscard]] const Resource& cluster() const { return cluster_; }
  [[nodiscard]] std::deque<Queue>& queues() { return queues_; }
  [[nodiscard]] const std::deque<Queue>& queues() const { return queues_; }
  [[nodiscard]] bool has_minimums() const { return has_minimums_; }
  [[nodiscard]] const Queue& root() const { return queues_.front(); }
  [[nodiscard]] std::size_t app_count() const { return apps_.size(); }
  [[nodiscard]] Resource free() const { return cluster_ - root().used(); }
  [[nodiscard]] std::size_t nodes_in(std::uint32_t rack) const { return racks_.at(rack); }
  // Grows whenever a queue's share may have changed.
  [[nodiscard]] std::uint64_t epoch() const { return epoch_; }

  // The leaves in which anything has changed, each once; then null.
  Queue* take_changed();
  void note_change(Queue& leaf);

  [[nodiscard]] float weight(const App& app) const;
  [[nodiscard]] SortKey key(const App& app) const;
  [[nodiscard]] SortKey key(const Queue& queue) const;
  const Resource& fair_share(Queue& queue);
  const Resource& fair_share(App& app);

  // The lowest of `leaf` and the queues above it that `more` would take past its maximum.
  [[nodiscard]] static const Queue* overfilled(const Queue& leaf, const Resource& more);
  // The lowest of them that runs as many applications as it may.
  [[nodiscard]] static const Queue* crowded(const Queue& leaf);
  // What its AMs may hold in all, when this much of the cluster is free.
  [[nodiscard]] Resource master_limit(Queue& leaf, const Resource& free);
  [[nodiscard]] bool admits_master(Queue& leaf, const Resource& size, const Resource& free);

 private:
  using Seniority = std::pair<Instant, std::uint64_t>;
  static Seniority seniority(const App& app) { return {app.share->submitted, app.share->id}; }

  void change_demand(App& app, std::int64_t more_mb);
  void divide_among_apps(Queue& leaf);
  void set_running(App& app, bool runs);
  void start_waiting(std::size_t most);
  [[nodiscard]] std::int32_t max_apps_of(std::string_view user) const;

  const FairRules* rules_;
  Ledger* ledger_ = nullptr;
  Resource cluster_;
  std::size_t kinds_ = 0;
  std::map<std::uint32_t, std::size_t> racks_;
  std::deque<Queue> queues_;  // by QueueId
  bool has_minimums_ = false;
  std::unordered_map<std::uint64_t, App> apps_;
  std::map<std::string, User, std::less<>> users_;
  std::map<Seniority, App*> waiting_;
  std::uint64_t epoch_ = 1;
  std::vector<Queue*> changed_;
  std::vector<Claim> claims_;
};

}  // namespace bobbin::fair
