#include "scheduler/apps/scheduler.h"

#include <fmt/core.h>

#include <algorithm>

namespace bobbin {
namespace {

// A container's id has one byte for its partition. Further labels share the first.
constexpr std::size_t kMaxPartitions = 256;

// The empty label first.
std::vector<LabelId> partition_labels(const Rules& rules) {
  std::set<LabelId> labels{{}};
  for (QueueId id; id.value < rules.queues().queues().size(); ++id.value) {
    if (rules.queues()[id].leaf && labels.size() < kMaxPartitions) {
      labels.insert(rules.partition_of(id));
    }
  }
  return {labels.begin(), labels.end()};
}

Error ended(AppId app) {
  return {fmt::format("job {} is neither waiting nor running", app.value),
          "'bobbin status' lists the jobs"};
}

}  // namespace

Scheduler::Unit::Unit(SharedRules first, LabelId own, std::uint8_t number, const Clock& clock,
                      const Options& options)
    : label(own),
      rules(std::move(first)),
      manager(rules->queues(), rules->make_policy(), clock, options.timeouts, number),
      partition(manager, options.make_executor()),
      port(partition.add_port(options.wake)) {
  manager.set_heartbeat(rules->common().heartbeat);
}

Scheduler::Scheduler(SharedRules rules, const Clock& clock, const Options& options)
    : rules_(std::move(rules)), apps_by_queue_(rules_->queues().queues().size()) {
  const std::vector<LabelId> labels = partition_labels(*rules_);
  for (const LabelId label : labels) {
    units_.emplace_back(rules_, label, static_cast<std::uint8_t>(units_.size()), clock, options);
    units_.back().manager.confine([labels, label](LabelId of_node) {
      return (std::ranges::binary_search(labels, of_node) ? of_node : LabelId{}) == label;
    });
  }
}

bool Scheduler::has_posted() const {
  return std::ranges::any_of(units_, [](const Unit& unit) { return unit.port.has_posted(); });
}

Scheduler::Unit& Scheduler::unit_for(LabelId label) {
  const auto found = std::ranges::find(units_, label, &Unit::label);
  return found != units_.end() ? *found : units_.front();
}

void Scheduler::submit(const Applicant& applicant, const Placement& placement,
                       event::SubmitApp submission) {
  adopt(placement.rules);
  Unit& unit = unit_for(rules_->partition_of(placement.queue));
  const auto [entry, is_new] =
      apps_.try_emplace(submission.app, Resident{applicant, placement.queue, &unit});
  if (!is_new) return;
  entry->second.applicant.priority = placement.priority;
  count(entry->second, +1);
  submission.user = applicant.user.id;
  submission.user_name = *user_names_.insert(applicant.user.name).first;
  submission.queue = placement.queue;
  submission.priority = placement.priority;
  unit.port.post(submission);
}

void Scheduler::count(const Resident& app, int sign) {
  for (QueueId id = app.queue;; id = rules_->queues()[id].parent) {
    apps_by_queue_[id.value] += static_cast<std::size_t>(sign);
    const auto entry = apps_by_user_.try_emplace({id, app.applicant.user.name}).first;
    entry->second += static_cast<std::size_t>(sign);
    if (entry->second == 0) apps_by_user_.erase(entry);
    if (id == QueueId{}) return;
  }
}

std::size_t Scheduler::apps(QueueId queue) const {
  return queue.value < apps_by_queue_.size() ? apps_by_queue_[queue.value] : 0;
}

std::size_t Scheduler::apps(QueueId queue, std::string_view user) const {
  const auto found = apps_by_user_.find({queue, std::string(user)});
  return found != apps_by_user_.end() ? found->second : 0;
}

Status Scheduler::reconfigure(SharedRules rules) {
  for (const auto& [id, app] : apps_) {
    const QueueTree::Queue& queue = rules->queues()[app.queue];
    if (!queue.leaf) {
      return Error{fmt::format("the queue {} would {}, but job {} is in it", queue.path,
                               queue.gone ? "be removed" : "become a parent", id.value),
                   "move the job, or let it end"};
    }
  }
  // New partitions can wait for a restart, as their queues work as well in the first.
  const std::vector<LabelId> labels = partition_labels(*rules);
  for (const Unit& unit : units_) {
    const bool kept = std::ranges::find(labels, unit.label) != labels.end() &&
                      std::ranges::all_of(apps_, [&](const auto& entry) {
                        const Resident& app = entry.second;
                        const Unit& now = unit_for(rules->partition_of(app.queue));
                        return app.unit == &now || (app.unit != &unit && &now != &unit);
                      });
    if (kept || unit.label == LabelId{}) continue;
    return Error{fmt::format("the label '{}' is scheduled on its own, and this would change which "
                             "queues have it to themselves",
                             rules->labels()[unit.label.value].name),
                 "restart the server to make that change"};
  }
  adopt(std::move(rules));
  return {};
}

void Scheduler::adopt(SharedRules rules) {
  if (rules == rules_) return;
  rules_ = std::move(rules);
  apps_by_queue_.resize(rules_->queues().queues().size());
  for (Unit& unit : units_) {
    run(unit, [&unit, next = rules_] {
      unit.manager.adopt(*next);
      unit.rules = next;
    });
  }
}

Result<QueueId> Scheduler::move(AppId id, const std::string& queue) {
  const auto found = apps_.find(id);
  if (found == apps_.end()) return ended(id);
  Resident& app = found->second;
  Applicant applicant = app.applicant;
  applicant.queue = queue;
  const Placement placement = BOBBIN_TRY(rules_->move(applicant, app.queue, *this));
  if (&unit_for(placement.rules->partition_of(placement.queue)) != app.unit) {
    return Error{fmt::format("{} and {} have no nodes in common", rules_->queues()[app.queue].path,
                             placement.rules->queues()[placement.queue].path),
                 "cancel the job and start it in the other queue"};
  }
  if (placement.queue == app.queue) return app.queue;
  Status allowed;
  app.unit->partition.consult(app.unit->port,
                              [&] { allowed = app.unit->manager.check_move(id, placement.queue); });
  BOBBIN_TRY(allowed);
  adopt(placement.rules);
  count(app, -1);
  app.queue = placement.queue;
  count(app, +1);
  send_move(id, app);
  return app.queue;
}

Result<std::int32_t> Scheduler::set_priority(AppId id, std::int32_t priority) {
  const auto found = apps_.find(id);
  if (found == apps_.end()) return ended(id);
  Resident& app = found->second;
  priority = BOBBIN_TRY(rules_->prioritize(app.applicant.user, app.queue, priority));
  if (std::exchange(app.applicant.priority, priority) != priority) send_move(id, app);
  return priority;
}

void Scheduler::send_move(AppId id, const Resident& app) {
  run(*app.unit, [unit = app.unit, id, queue = app.queue, priority = *app.applicant.priority] {
    unit->manager.move(id, queue, priority);
  });
}

std::optional<ContainerId> Scheduler::recover(AppId app, AskId ask, const Demand& demand,
                                              LabelId label, std::span<const engine::Part> parts,
                                              bool started, Duration time_left) {
  std::optional<ContainerId> container;
  const auto found = apps_.find(app);
  if (found == apps_.end()) return container;
  Unit& unit = *found->second.unit;
  unit.partition.consult(unit.port, [&] {
    container = unit.manager.recover(app, ask, demand, label, parts, started, time_left);
  });
  return container;
}

engine::Promises Scheduler::promises() {
  engine::Promises sum;
  for (Unit& unit : units_) {
    unit.partition.consult(unit.port, [&] {
      sum.kept += unit.manager.promises().kept;
      sum.broken += unit.manager.promises().broken;
    });
  }
  return sum;
}

void Scheduler::explain(AppId app, std::function<void(std::string)> then) {
  const auto found = apps_.find(app);
  Unit& unit = found != apps_.end() ? *found->second.unit : units_.front();
  const auto text = std::make_shared<std::string>();
  run(
      unit, [&unit, app, text] { *text = unit.manager.explain(app); },
      [text, then = std::move(then)] { then(std::move(*text)); });
}

void Scheduler::run(Unit& unit, std::function<void()> work, std::function<void()> done) {
  unit.port.post(
      event::RunErrand{&errands_.emplace_back(Errand{std::move(work), std::move(done)})});
}

void Scheduler::note(const event::RegisterNode& node) {
  if (node.node.value >= nodes_.size()) nodes_.resize(node.node.value + 1);
  nodes_[node.node.value] = {node.capacity, node.label, true};
  cluster_.reset();
}

const ClusterSize& Scheduler::cluster() const {
  if (cluster_) return *cluster_;
  ClusterSize& size = cluster_.emplace();
  size.by_label.resize(rules_->labels().size());
  for (const Node& node : nodes_) {
    if (!node.running) continue;
    size.total += node.capacity;
    size.largest_node = each_max(size.largest_node, node.capacity);
    size.by_label.at(node.label.value) += node.capacity;
  }
  return size;
}

const Notice* Scheduler::digest(Unit& unit, const Notice& notice) {
  const auto owns = [&](NodeId node) { return &unit_for(nodes_[node.value].label) == &unit; };
  if (const auto* changed = std::get_if<notice::AppChanged>(&notice.what)) {
    if (!kAppLife.is_final(changed->state)) return &notice;
    count(apps_.at(changed->app), -1);
    apps_.erase(changed->app);
  } else if (const auto* node = std::get_if<notice::NodeChanged>(&notice.what)) {
    if (!owns(node->node)) return nullptr;
    nodes_[node->node.value].running = node->state == NodeState::kRunning;
    cluster_.reset();
  } else if (const auto* surveyed = std::get_if<notice::NodeSurveyed>(&notice.what)) {
    if (!owns(surveyed->node)) return nullptr;
  } else if (const auto* wake = std::get_if<notice::WakeAt>(&notice.what)) {
    unit.wake_at = wake->when;
    merged_ = {notice.number,
               notice::WakeAt{std::ranges::min_element(units_, {}, &Unit::wake_at)->wake_at}};
    return &merged_;
  } else if (std::holds_alternative<notice::SurveyDone>(notice.what)) {
    ++unit.surveys_done;
    if (std::ranges::min_element(units_, {}, &Unit::surveys_done)->surveys_done == 0)
      return nullptr;
    for (Unit& each : units_) --each.surveys_done;
  } else if (const auto* ran = std::get_if<notice::ErrandDone>(&notice.what)) {
    if (ran->errand->done) ran->errand->done();
    errands_.erase(std::ranges::find(errands_, ran->errand, [](Errand& each) { return &each; }));
    return nullptr;
  }
  return &notice;
}

}  // namespace bobbin
