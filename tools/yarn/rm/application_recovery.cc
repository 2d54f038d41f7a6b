// What an application leaves in the store, and how it goes on under the next server.
#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "tools/server/log.h"
#include "tools/yarn/rm/application.h"

namespace bobbin::yarn {
namespace {

Runner::Ending lost(const char* why) {
  return {exit_status::kAborted, fmt::format("Container was lost: {}", why), /*lost=*/true};
}

}  // namespace

Standing Application::standing() const {
  Standing standing{.master_charged = master_.charged,
                    .master_reserved = master_.reserved,
                    .master_limit = master_.limit,
                    .master_label = label_,
                    .verdict = verdict_,
                    .unregistered = session_.unregistered,
                    .concluded = concluded_,
                    .tally = tally_,
                    .last_word = session_.last_word};
  for (const auto& [node, job_token] : nodes_) {
    standing.nodes.push_back(node);
    standing.job_tokens.push_back(job_token);
  }
  return standing;
}

void Application::save() {
  if (!suspended_) context_.ledger.save(record_, standing());
}

void Application::save(const ContainerRecord& container, const Tenure& tenure) {
  if (!suspended_) context_.ledger.save(container, tenure);
}

void Application::save(const Held& held) {
  if (held.delivered) save(record_.containers.at(held.key), held.tenure);
}

// The next server finds the store as after a power cut, and so begins a new attempt.
void Application::suspend() {
  suspended_ = true;
  if (!scheduled_) return on_concluded_();
  context_.scheduler().post(event::KillApp{id()});
}

void Application::restore(const Standing& standing) {
  master_ = {standing.master_charged, standing.master_reserved, standing.master_limit};
  label_ = standing.master_label;
  verdict_ = standing.verdict;
  concluded_ = standing.concluded;
  tally_ = standing.tally;
  session_.unregistered = standing.unregistered;
  session_.last_word = standing.last_word;
  // This server may have fewer nodes.
  const auto exists = [this](NodeId node) { return node.value < context_.nodes.size(); };
  for (std::size_t i = 0; i < standing.nodes.size(); ++i) {
    if (exists(standing.nodes[i])) nodes_[standing.nodes[i]] = standing.job_tokens.at(i);
  }
  for (AttemptRecord& each : record_.attempts) {
    if (each.master && !exists(each.master->node)) each.master->node = {};
  }
  for (auto& [key, container] : record_.containers) {
    if (!exists(container.node)) container.node = {};
    if (container.ended()) ended_.push_back(key);
    if (container.blamed) blame(container);
  }
}

void Application::recover(const Applicant& applicant, std::map<ContainerKey, Tenure> tenures,
                          const Remains& remains) {
  std::erase_if(tenures, [&](const auto& entry) {
    const auto task = remains.find(entry.first);
    return settle(entry.first, entry.second, task == remains.end() ? nullptr : task->second);
  });
  judge_attempt();
  const bool lingers = session_.unregistered && !record_.submission.unmanaged && has_attempt();
  if ((!verdict_ || lingers) && reenter(applicant)) {
    adopt_all(tenures, remains);
    resume_session();
  } else {
    for (const auto& [key, tenure] : tenures) bury(key, EndReason::kStopped, {});
    if (has_attempt()) {
      attempt().state = verdict_ == PublicState::kFinished ? AttemptState::kFinished
                        : verdict_ == PublicState::kKilled ? AttemptState::kKilled
                                                           : AttemptState::kFailed;
      if (attempt().diagnostics.empty()) attempt().diagnostics = record_.diagnostics;
      end_attempt(attempt().state);
    }
    // Later, when the server has killed what was not adopted.
    context_.premises.survey([this] { gather_logs(); });
  }
  save();
}

// Ends a container, unless it has yet to start or `task` can carry it on. Returns whether it did.
bool Application::settle(const ContainerKey& key, const Tenure& tenure, const Survivor* task) {
  const ContainerRecord& container = record_.containers.at(key);
  const bool ran = task != nullptr && task->task.number == Runner::kCommand;
  std::optional<Runner::Ending> ending = tenure.ending;
  if (!ending && ran && task->exit) {
    ending = context_.runner->ending_of(tenant_of(container), tenure.limit, *task->exit);
    enter_in_history(container, *task->exit);
  }
  if (!container.started && task == nullptr) return false;
  if (!container.started) {  // the store was failing
    ending = lost("its start had not been stored when the ResourceManager restarted");
  } else if (!ending && (task == nullptr || (!ran && tenure.may_have_run))) {
    ending = lost("it did not outlast the server");
  } else if (ending && ending->stopped && !tenure.stop_asked) {
    ending = lost("it was being stopped when the ResourceManager restarted");
  }
  if (ending) bury(key, ending->lost ? EndReason::kStopped : EndReason::kExited, ending);
  return ending.has_value();
}

// For a container that this server's scheduler never had.
void Application::bury(const ContainerKey& key, EndReason reason,
                       const std::optional<Runner::Ending>& ending) {
  ContainerRecord& container = record_.containers.at(key);
  record_.used += container.size;  // which account() takes off again
  account(container, reason, ending);
  if (ending && ending->lost) container.diagnostics = ending->diagnostics;
  if (is_master(key)) master_ended(container, /*excused=*/!ending || ending->lost);
  if (container.started) context_.workspaces->vacate(tenant_of(container));
  ended_.push_back(key);
  save(container);
}

// Does what the scheduler would have done at the end of the AM's container.
void Application::judge_attempt() {
  if (has_attempt() && attempt().master) {
    const auto master = record_.containers.find(attempt().master->key);
    if (master == record_.containers.end() || master->second.ended()) {
      attempt().state = session_.unregistered              ? AttemptState::kFinished
                        : verdict_ == PublicState::kKilled ? AttemptState::kKilled
                                                           : AttemptState::kFailed;
      end_attempt(attempt().state);
    }
  }
  if (!verdict_ && !has_attempt() && attempts_left() == 0) give_up();
}

std::uint32_t Application::attempts_left() const {
  const Submission& asked = record_.submission;
  const Millis lapse = asked.failures_lapse / std::chrono::milliseconds(1);
  const auto failures = std::ranges::count_if(record_.attempts, [&](const AttemptRecord& each) {
    return each.state == AttemptState::kFailed && !each.excused &&
           (lapse == 0 || wall_clock() - each.finished <= lapse);
  });
  return static_cast<std::uint32_t>(std::max<std::int64_t>(asked.max_attempts - failures, 0));
}

// It was admitted once, so the rules are asked again only if its queue is not there.
bool Application::reenter(const Applicant& applicant) {
  const Rules& rules = context_.scheduler().rules();
  const std::optional<QueueId> queue = rules.queues().find(record_.queue);
  const Result<Placement> placement =
      queue && rules.queues()[*queue].leaf
          ? Placement{rules.shared_from_this(), *queue, record_.priority}
          : context_.scheduler().place(applicant);
  if (placement) {
    submit(applicant, *placement);
  } else if (!verdict_) {
    verdict_ = PublicState::kFailed;
    record_.diagnostics = fmt::format("Application {} cannot go on after a restart: {}",
                                      record_.key().text(), placement.error().text());
    log_warning(printable(record_.diagnostics));
  }
  return scheduled_;
}

void Application::adopt_all(const std::map<ContainerKey, Tenure>& tenures, const Remains& remains) {
  // An attempt's AM comes first, so the others know whether it lives.
  for (const auto& [key, tenure] : tenures) {
    const bool current = has_attempt() && key.attempt == attempt().key;
    const auto found = remains.find(key);
    const Survivor* task = found == remains.end() ? nullptr : found->second;
    if (!current && (is_master(key) || !record_.submission.keep_containers || task == nullptr)) {
      bury(key, EndReason::kStopped, {});
    } else if (!adopt(key, tenure, task)) {
      bury(key, EndReason::kStopped, lost("its node no longer has room for it"));
      judge_attempt();
    }
  }
  for (const auto& [node, job_token] : nodes_) {
    if (job_token.empty()) continue;
    const Tenant tenant{context_.nodes[node.value], record_.user, record_.key().text()};
    (void)context_.runner->serve(node, tenant, {.service_data = {{kShuffleService, job_token}}},
                                 context_.root);  // it took this token before
  }
}

// Without a task, it has been granted and not yet started.
bool Application::adopt(const ContainerKey& key, const Tenure& tenure, const Survivor* task) {
  const ContainerRecord& container = record_.containers.at(key);
  const AskId ask = is_master(key) ? kMasterAsk : AskId{};
  // Which GPUs a container has is known only from its launch on.
  const engine::Part room{container.node, task != nullptr ? task->size() : tenure.reserved,
                          task != nullptr && !task->parts.empty() ? task->parts.front().gpus : 0};
  const Demand demand{container.size, room.reserved, tenure.limit};
  const LabelId label = context_.label_named(tenure.label);
  const std::optional<ContainerId> adopted =
      task != nullptr && !task->exit
          ? context_.premises.machine.adopt(*task, ask, demand, label)
          : context_.scheduler().recover(id(), ask, demand, label, {&room, 1}, task != nullptr);
  if (!adopted) return false;
  held_[*adopted] = {
      .key = key,
      .ask = ask,
      .unreserved_millicores = container.size.millicores() - room.reserved.millicores(),
      .delivered = true,
      .tenure = tenure};
  live_[key] = *adopted;
  record_.used += container.size;
  record_.live_containers = live_.size();
  if (task != nullptr) {
    context_.runner->adopt(*adopted, tenant_of(container), *task, tenure.limit, tenure.command);
    if (tenure.stop_asked) context_.runner->stop(*adopted);
    return true;
  }
  context_.scheduler().post(
      event::AcquireContainer{id(), *adopted, context_.site.container_expiry});
  return true;
}

// The AM's next call is refused, upon which it registers again and repeats its asks.
void Application::resume_session() {
  earlier_attempts_ = static_cast<std::uint32_t>(record_.attempts.size()) - (has_attempt() ? 1 : 0);
  for (const auto& [key, container] : record_.containers) {
    const bool current = key.attempt == attempt().key;
    if (current) session_.containers = std::max(session_.containers, key.serial());
    if (container.ended() && !container.told && !is_master(key) &&
        (current || record_.submission.keep_containers)) {
      session_.news.ended.push_back(container);
    }
  }
  if (!has_attempt()) return;
  if (attempt().state == AttemptState::kRunning || session_.unregistered) {
    context_.scheduler().post(event::RegisterMaster{id()});
  }
  if (session_.unregistered) lingering_.arm(now() + context_.site.master_expiry / 2);
}

void Application::resync(std::int32_t response_id) {
  if (session_.last_word.empty() || response_id < session_.last_word.response_id) return;
  session_.last_word = {};
  save();  // the AM will not show it again if this server dies before it has registered
}

// Unless the AM has shown that it had an earlier server's last reply, it is told those exits again,
// and will ask again for those grants.
void Application::repeat_last_word() {
  const LastWord missed = std::exchange(session_.last_word, {});
  for (const ContainerKey& key : missed.granted) {
    const auto live = live_.find(key);
    if (live == live_.end() || record_.containers.at(key).started) continue;
    record_.containers.at(key).told = true;
    save(held_.at(live->second));
    release(key);
  }
  for (const ContainerKey& key : missed.ended) {
    const auto container = record_.containers.find(key);
    if (container == record_.containers.end()) continue;
    container->second.told = false;
    session_.news.ended.push_back(container->second);
    save(container->second);
  }
}

}  // namespace bobbin::yarn
