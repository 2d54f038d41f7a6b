#include "tools/yarn/rm/applications.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "scheduler/policy/hadoop/values.h"
#include "tools/server/admin.h"
#include "tools/server/books.h"
#include "tools/server/log.h"
#include "tools/yarn/rpc/conversation.h"

namespace bobbin::yarn {

Application* Applications::get(AppId id) const {
  const auto found = all_.find(id);
  return found == all_.end() ? nullptr : found->second.get();
}

Result<Application*> Applications::get(const ApplicationKey& key) const {
  if (Application* app = key.cluster == started() ? get(key.id) : nullptr) return app;
  return fault(Fault::kApplicationNotFound,
               fmt::format("Application with id '{}' doesn't exist in RM.", key.text()));
}

Result<const ApplicationRecord*> Applications::find(const ApplicationKey& key) const {
  return &BOBBIN_TRY(get(key))->record();
}

Result<Application*> Applications::to_change(const std::string& user, const ApplicationKey& key) {
  Application* app = BOBBIN_TRY(get(key));
  if (users_.may(user, Users::Access::kModify, app->record())) return app;
  return fault(Fault::kAccessControl,
               fmt::format("User {} cannot perform operation MODIFY_APP on {}", user, key.text()));
}

std::vector<const ApplicationRecord*> Applications::applications() const {
  std::vector<const ApplicationRecord*> records;
  records.reserve(all_.size());
  for (const auto& [id, app] : all_) records.push_back(&app->record());
  return records;
}

bool Applications::hear(const Notice& notice) {
  const auto pass_on = [this]<class N>(const N& what) {
    if constexpr (requires { what.app; }) {
      const auto found = live_.find(what.app);
      if (found == live_.end()) return false;
      stirred_.insert(what.app);
      review_held_ = review_held_ || std::is_same_v<N, notice::AppChanged>;
      found->second->on(what);
      return true;
    } else if constexpr (std::is_same_v<N, notice::StopContainer>) {
      return context_.runner->stop(what.container);
    } else if constexpr (std::is_same_v<N, notice::NodeChanged>) {
      if (what.state == NodeState::kLost || what.state == NodeState::kDecommissioned) {
        context_.runner->lose_node(what.node);
        for (const auto& [id, app] : live_) app->node_lost(what.node);
      }
      review_held_ = true;
      if (what.state == NodeState::kRunning) context_.ousted.erase(what.node);
      for (const auto& [id, app] : live_) app->node_changed(what.node);
    }
    return false;
  };
  return std::visit(pass_on, notice.what);
}

void Applications::flush() {
  context_.runner->flush();
  if (std::exchange(review_held_, false)) admit_held();
  for (const AppId id : std::exchange(stirred_, {})) get(id)->flush();
  for (auto waiter = waiters_.begin(); waiter != waiters_.end();) {
    const bool due = waiter->first();
    if (due) waiter->second();
    waiter = due ? waiters_.erase(waiter) : std::next(waiter);
  }
  // A waiter may want to know how they ended, and a server that closes has suspended some.
  if (waiters_.empty() && !context_.closing) forget_oldest();
  context_.ledger.flush();
}

void Applications::forget_oldest() {
  for (; concluded_.size() > context_.site.max_ended; concluded_.pop_front()) {
    const auto oldest = all_.extract(concluded_.front());
    context_.workspaces->forget(oldest.mapped()->logs());
    context_.ledger.forget(oldest.key());
  }
}

void Applications::when(std::function<bool()> condition, std::function<void()> then) {
  waiters_.emplace_back(std::move(condition), std::move(then));
}

void Applications::refresh(std::function<void()> then) {
  for (const auto& [id, app] : live_) app->refresh();
  context_.premises.survey(std::move(then));
}

std::vector<NodeRecord> Applications::nodes() const {
  std::vector<NodeRecord> nodes;
  for (const control::NodeStatus& node : context_.premises.machine.nodes()) {
    nodes.push_back({context_.nodes[node.info.id.value], node, node.granted});
  }
  for (const NodeId id : context_.ousted) {
    NodeState& state = nodes[id.value].status.state;
    if (state == NodeState::kDecommissioning) state = NodeState::kDecommissioned;
  }
  for (const auto& [id, app] : live_) app->count_unreserved(nodes);
  return nodes;
}

Resource Applications::smallest() const {
  return context_.has_hadoops_rules() ? context_.sizes.minimum : Resource();
}

// Each policy has its own limits on a container and tells only whether a size is within them.
Resource Applications::largest(const std::string& queue) const {
  const Scheduler& scheduler = context_.scheduler();
  const QueueId id = scheduler.rules().queues().find(queue).value_or(QueueId{});
  Resource most;
  for (const control::NodeStatus& node : context_.premises.machine.nodes()) {
    most = each_max(most, node.info.capacity);
  }
  for (std::size_t kind = 0; kind < context_.sizes.types.size(); ++kind) {
    std::int64_t allowed = 0;
    for (Resource size; allowed < most[kind];) {
      size[kind] = most[kind] - (most[kind] - allowed) / 2;
      if (scheduler.rules().normalize(id, size, scheduler.cluster())) {
        allowed = size[kind];
      } else {
        most[kind] = size[kind] - 1;
      }
    }
  }
  return most;
}

std::set<AppId>& Applications::promised_to(const std::string& user) {
  return promised_[context_.premises.settings.shared && user != own_user() ? user : ""];
}

ApplicationKey Applications::new_application(const std::string& user) {
  std::set<AppId>& promised = promised_to(user);
  const AppId id = *promised.insert(context_.premises.next_id()).first;
  context_.ledger.promise(id, true);
  if (promised.size() > kMaxPromised) {
    context_.ledger.promise(promised.extract(promised.begin()).value(), false);
  }
  return {started(), id};
}

Status Applications::complete(Submission& submission) const {
  std::set<std::string> tags;
  for (const std::string& tag : submission.tags) {
    if (tag.size() > kMaxTagBytes) {
      return Error{fmt::format("a tag is longer than {} characters", kMaxTagBytes)};
    }
    tags.insert(hadoop::lower_case(tag));
  }
  if (tags.size() > kMaxTags) return Error{fmt::format("there are more than {} tags", kMaxTags)};
  submission.tags = std::move(tags);
  const Site& site = context_.site;
  const std::int32_t asked = submission.max_attempts;
  submission.max_attempts = submission.unmanaged ? 1
                            : asked > 0          ? std::min(asked, site.most_attempts)
                                                 : site.max_attempts;
  if (!submission.master_label) submission.master_label = submission.label;
  return {};
}

Application& Applications::add(ApplicationRecord record, const Standing& standing) {
  const AppId id = record.key().id;
  const auto concluded = [this, id] {
    if (live_.erase(id) > 0) concluded_.push_back(id);
    review_held_ = true;
  };
  auto& app = all_[id] =
      std::make_unique<Application>(context_, std::move(record), standing, concluded);
  live_[id] = app.get();
  if (standing.concluded) concluded();
  return *app;
}

// A new one.
Application& Applications::enter(ApplicationRecord record, const Standing& standing) {
  for (auto& [user, ids] : promised_) ids.erase(record.key().id);
  context_.ledger.promise(record.key().id, false);
  context_.ledger.add(record, standing);
  Application& app = add(std::move(record), standing);
  context_.premises.books.open(app.job());
  return app;
}

void Applications::recover(Ledger::Contents contents) {
  promised_[""] = std::move(contents.promised);
  Application::Remains remains;
  for (const Survivor& task : context_.premises.machine.managers().survivors().tasks) {
    const auto key = ContainerKey::parse(task.note);
    if (!key || !contents.applications.contains(task.app)) continue;
    const Survivor*& latest = remains[*key];
    if (latest == nullptr || latest->task.number < task.task.number) latest = &task;
  }
  std::vector<Application*> waiting;
  for (auto& [id, saved] : contents.applications) {
    Application& app = add(std::move(saved.record), saved.standing);
    if (app.concluded()) continue;
    app.begin_epoch();
    if (app.record().attempts.empty() && !saved.standing.verdict) {
      waiting.push_back(&app);
    } else {
      app.recover(applicant_of(app.record()), std::move(saved.tenures), remains);
    }
  }
  for (Application* app : waiting) admit(*app);  // now that the AMs that run are all counted
  for (control::JobInfo& job : contents.lost) {
    job.state = control::JobState::kFailed;
    job.diagnostic = "its record was lost when the store was damaged; submit it again";
    log_warning(fmt::format("job {} has failed: {}", job.id.value, job.diagnostic));
    context_.premises.books.close(job);
  }
}

Applicant Applications::applicant_of(const ApplicationRecord& record) {
  const Submission& asked = record.submission;
  return {users_.find(record.user), asked.queue, asked.name, asked.priority};
}

Status Applications::submit(const std::string& user, Submission submission) {
  const ApplicationKey key = submission.key;
  if (const auto known = get(key)) {
    if (!context_.premises.settings.shared || (*known)->record().user == user) return {};
    return Error{fmt::format("another user has taken the id {}", key.text()), "submit it again"};
  }
  if (context_.closing) return Error{"the cluster is stopping"};
  if (key.cluster != started() ||
      !(promised_to(user).contains(key.id) || promised_[""].contains(key.id))) {
    return Error{fmt::format("this cluster did not give out the id {}{}", key.text(),
                             context_.premises.settings.shared ? " to " + printable(user) : ""),
                 "get one with getNewApplication"};
  }
  BOBBIN_TRY(check_user_name(user));
  BOBBIN_TRY(complete(submission));
  ApplicationRecord record{
      .user = user,
      .queue = submission.queue,
      .state = PublicState::kNewSaving,
      .submitted = wall_clock(),
      .owner = context_.premises.settings.shared ? users_.find(user).id : UserId{::geteuid()}};
  if (submission.lifetime > Duration::zero()) {
    record.expires = record.submitted + submission.lifetime / std::chrono::milliseconds(1);
  }
  if (!context_.site.aggregates_logs) record.log_aggregation = "DISABLED";
  record.submission = std::move(submission);
  const Result<Placement> placement = context_.scheduler().place(applicant_of(record));
  if (!placement) {
    enter(std::move(record), {})
        .reject(fmt::format("Application {} submitted by user {} is rejected: {}", key.text(), user,
                            placement.error().text()));
    return {};
  }
  const Rules& rules = *placement->rules;
  const Submission& asked = record.submission;
  const LabelId label = BOBBIN_TRY(context_.label_for(rules, placement->queue, asked.master_label));
  const Demand master = asked.unmanaged ? Demand()
                                        : context_.for_master(BOBBIN_TRY(context_.demand_for(
                                              rules, placement->queue, asked.size)));
  record.queue = rules.queues()[placement->queue].path;
  record.priority = placement->priority;
  log_info(printable(fmt::format("{} ({}) is in {}", key.text(), asked.name, record.queue)));
  enter(std::move(record),
        {master.charged, master.reserved, master.limit, rules.labels()[label.value].name});
  const auto stored = [this, key](const Status& outcome) {
    const auto app = live_.find(key.id);
    if (app == live_.end()) return;
    if (outcome) return admit(*app->second);
    app->second->reject(
        fmt::format("Application {} cannot be stored: {}", key.text(), outcome.error().text()));
  };
  // A throwaway cluster does not outlast a power cut anyway.
  context_.ledger.after(stored, /*durably=*/context_.premises.settings.yarn.throwaway.empty());
  return {};
}

void Applications::admit(Application& app) {
  if (app.record().submission.unmanaged || (held_.empty() && has_room_for(app.master()))) {
    return schedule(app);
  }
  app.hold("the AMs that run, or are ahead of it, would have more than half the memory");
  held_.push_back(app.id());
  review_held_ = true;
}

void Applications::schedule(Application& app) {
  const Applicant applicant = applicant_of(app.record());
  if (const Result<Placement> placement = context_.scheduler().place(applicant)) {
    app.submit(applicant, *placement);
  } else {
    app.reject(placement.error().text());
  }
}

// bobbin's own policies know nothing of AMs, which could fill the machine and all wait for tasks.
bool Applications::has_room_for(const Demand& master) const {
  if (context_.has_hadoops_rules()) return true;
  std::int64_t taken = 0;
  for (const auto& [id, app] : live_) taken += app->master_memory_mb();
  return taken == 0 || 2 * (taken + master.reserved.memory_mb()) <=
                           context_.scheduler().cluster().total.memory_mb();
}

// The next is the oldest of the user whose AMs have least, or one user's hundred applications would
// keep everybody else's first from the scheduler.
void Applications::admit_held() {
  std::erase_if(held_, [this](AppId id) { return !live_.contains(id); });
  while (!held_.empty()) {
    std::map<std::string_view, std::int64_t> taken;
    for (const auto& [id, app] : live_) taken[app->record().user] += app->master_memory_mb();
    const auto next = std::ranges::min_element(
        held_, {}, [&](AppId id) { return taken.at(live_.at(id)->record().user); });
    Application& app = *live_.at(*next);
    if (!has_room_for(app.master())) return;
    held_.erase(next);
    schedule(app);
  }
}

Result<bool> Applications::kill(const std::string& user, const ApplicationKey& key,
                                const std::string& why) {
  Application* app = BOBBIN_TRY(to_change(user, key));
  app->kill(fmt::format("Application {} was killed by user {}{}{}", key.text(), user,
                        why.empty() ? "" : " with diagnostic message: ", why));
  return app->record().ended();
}

Status Applications::move(const std::string& user, const ApplicationKey& key,
                          const std::string& queue) {
  Application* app = BOBBIN_TRY(to_change(user, key));
  if (!app->active()) {
    return Error{fmt::format("App in {} state cannot be moved.", name(app->record().state))};
  }
  BOBBIN_TRY(move_with_label(context_.scheduler(), app->job(), queue));
  app->moved(app->record().priority);
  return {};
}

Result<std::int32_t> Applications::prioritize(const std::string& user, const ApplicationKey& key,
                                              std::int32_t priority) {
  Application* app = BOBBIN_TRY(to_change(user, key));
  if (app->active()) {
    app->moved(BOBBIN_TRY(context_.scheduler().set_priority(key.id, priority)));
  } else if (app->record().state == PublicState::kAccepted) {
    return Error{key.text() + " is not with the scheduler, so its priority cannot change now"};
  }
  return app->record().priority;
}

}  // namespace bobbin::yarn
