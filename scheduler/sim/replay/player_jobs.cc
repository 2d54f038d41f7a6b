// The player's jobs and their containers.
#include <algorithm>

#include "scheduler/sim/replay/player.h"

namespace bobbin::sim {
namespace {

// Preemption that goes on this long with no task finishing and no job arriving goes in circles. It
// may first take each container that runs several times.
constexpr std::uint64_t kMostPreemptions = 20'000;
constexpr std::uint64_t kMostPreemptionsEach = 20;

std::string_view describe(std::optional<Locality> met) {
  if (!met) return {};
  if (*met == Locality::kAnywhere) return "off-switch";
  return *met == Locality::kNode ? "node-local" : "rack-local";
}

}  // namespace

void Player::advance() {
  last_advance_ = now_;
  preemptions_ = 0;
  ++steps_;
}

void Player::arrive(std::uint32_t index) {
  outcome_.jobs[index].submit_s = seconds(now_);
  advance();
  meter_.wait(+1);
  if (precedence_.arrive(index)) gate_.arrive(index);
}

void Player::enter(std::uint32_t index) {
  const TraceJob& job = trace_.jobs[index];
  // Where a trace names no groups, each user has one of the same name.
  const std::string& user = trace_.users[job.user];
  Applicant applicant{{{job.user}, user, {user}}, book_.asked[job.queue], job.id};
  if (!trace_.user_groups.empty()) applicant.user.groups = trace_.user_groups[job.user];
  if (job.priority != 0) applicant.priority = job.priority;
  const Result<Placement> placement = place(index, applicant);
  if (!placement) return skip(index, placement.error().text());

  Job& live = *jobs_[index];
  live.submitted = last_change_ = now_;
  event::SubmitApp submit{
      .app = app_of(index), .max_running = job.max_running, .estimate = job.estimate};
  if (live.master_terms != nullptr) {
    submit.managed = true;
    submit.max_attempts = UINT32_MAX;
    submit.master = live.master_terms->demand;
    submit.master_label = live.master_terms->label;
  } else {
    live.master.start(now_);
    list(index);
  }
  door_.submit(applicant, *placement, submit);
  log("submit", index);
}

// Makes the job's record, unless it comes back after a deadlock.
Result<Placement> Player::place(std::uint32_t index, const Applicant& applicant) {
  if (const Job* known = jobs_[index].get()) {
    return Placement{scheduler_.rules().shared_from_this(), known->queue, known->priority};
  }
  const TraceJob& job = trace_.jobs[index];
  Placement placement = BOBBIN_TRY(scheduler_.place(applicant));
  BOBBIN_TRY(clerk_.admit(job, placement));
  const std::uint32_t account = outcome_.jobs[index].queue = account_for(job, placement);
  jobs_[index] =
      std::make_unique<Job>(Job{Master(world_, job, app_of(index), placement.queue, account),
                                placement.queue, placement.priority});
  if (job.master) {
    jobs_[index]->master_terms = &clerk_.terms(placement.queue, *job.master, job.native);
    meter_.want(account, *jobs_[index]->master_terms, +1);
  }
  return placement;
}

std::uint32_t Player::account_for(const TraceJob& job, const Placement& placement) {
  const auto unused = static_cast<std::uint32_t>(accounts_.size());
  const auto [entry, is_new] =
      accounts_.try_emplace(book_.by_trace ? job.queue : placement.queue.value, unused);
  if (book_.by_trace) {
    if (!is_new) return entry->second;
    outcome_.queues.push_back({.name = trace_.queues[job.queue]});
    meter_.set_queue(unused, 1 / static_cast<double>(trace_.queues.size()), 1);
    return unused;
  }

  const Rules& rules = *placement.rules;
  if (is_new) {
    outcome_.queues.push_back({.name = rules.queues()[placement.queue].path});
    account_queues_.push_back(placement.queue);
  }
  // A queue that is created for a job changes the others' guarantees.
  const bool same_rules = std::exchange(accounted_, placement.rules) == placement.rules;
  for (std::uint32_t account = same_rules ? unused : 0; account < accounts_.size(); ++account) {
    const QueueId queue = account_queues_[account];
    const Result<LabelId> named = rules.label_for(queue, std::nullopt);
    const LabelId label = named ? *named : LabelId{};
    const QueueBounds& bounds = clerk_.bounds(rules, label)[queue.value];
    const double part =
        dominant_share(scheduler_.cluster().by_label[label.value], outcome_.capacity) / 100;
    meter_.set_queue(account, bounds.guaranteed_pct * part, bounds.max_pct * part);
  }
  return entry->second;
}

void Player::list(std::uint32_t index) {
  Job* job = jobs_[index].get();
  if (job != nullptr && !std::exchange(job->listed, true)) speakers_.push_back(index);
}

void Player::let_speak(std::uint32_t index) {
  Job* job = jobs_[index].get();
  if (job == nullptr) return;
  job->listed = false;
  job->master.permit(precedence_.permitted(index));
  if (const std::optional<Duration> alarm = job->master.speak(now_)) {
    alarms_.push({*alarm, lots_(), index});
  }
  if (!job->master.done()) return;

  door_.post(event::FinishApp{app_of(index)});
  if (const Run* master = job->newest) {  // its room is free at this very instant
    door_.post(event::ContainerExited{master->container});
    log("end", index, &master->lease, "AM");
  }
  outcome_.jobs[index].finished = true;
  outcome_.jobs[index].end_s = seconds(now_);
  meter_.job_finished();
  close(index);
  log("finish", index);
}

void Player::hear(const notice::ContainerGranted& granted) {
  const std::uint32_t index = job_of(granted.app);
  Job& job = *jobs_[index];
  JobOutcome& record = outcome_.jobs[index];
  Figures& figures = outcome_.figures;
  last_work_ = last_change_ = now_;
  const auto [handle, run] = runs_.add();
  *run = {.lease = {job.master_terms, ++figures.grants, granted.node},
          .container = granted.container,
          .start = now_,
          .handle = handle,
          .job = index,
          .ask = granted.ask,
          .older = std::exchange(job.newest, run)};
  if (run->older != nullptr) run->older->newer = run;

  if (granted.ask == kMasterAsk) {
    meter_.want(record.queue, *job.master_terms, -1);
    meter_.hold(record.queue, *job.master_terms, +1);
    job.has_master = true;
    ++masters_;
    job.master.start(now_);
    list(index);
    return log("grant", index, &run->lease, "AM");
  }

  const auto [group, met] = job.master.take(granted.ask, granted.node, granted.locality);
  run->group = group;
  run->lease.terms = &job.master.terms(granted.ask);
  meter_.hold(record.queue, *run->lease.terms, +1);
  if (met) ++figures.wishing;
  if (met == Locality::kNode) ++figures.node_local;
  if (met == Locality::kRack) ++figures.rack_local;
  if (!std::exchange(job.started, true)) {
    record.start_s = seconds(now_);
    meter_.wait(-1);
  }
  scheduler_.post(event::StartContainer{granted.app, granted.container});
  ends_.push({now_ + trace_.groups[group].duration, lots_(), handle});
  if (job.master.has_news()) list(index);
  log("grant", index, &run->lease, describe(met));
}

void Player::complete(Run& run) {
  const std::uint32_t index = run.job;
  door_.post(event::ContainerExited{run.container});
  log("end", index, &run.lease);
  remove(run);
  Master& master = jobs_[index]->master;
  master.finished();
  ++jobs_[index]->tasks_done;
  ++tasks_done_;
  if (master.has_news()) list(index);
  for (const std::uint32_t child : precedence_.finish_task(index)) wake(child);
  advance();
}

// Its parents let it do more than before.
void Player::wake(std::uint32_t index) {
  if (precedence_.release(index)) gate_.arrive(index);
  list(index);
}

// Of those that the scheduler took away.
void Player::hear(const notice::ContainerEnded& ended) {
  if (ended.reason == EndReason::kExited) return;
  const std::uint32_t index = job_of(ended.app);
  Job* job = jobs_[index].get();
  if (job == nullptr) return;
  Run* run = job->newest;  // policies take the newest first
  while (run != nullptr && run->container != ended.container) run = run->older;
  if (run == nullptr) return;  // it finished at the instant that it was to die

  JobOutcome& record = outcome_.jobs[index];
  QueueOutcome& queue = outcome_.queues[record.queue];
  queue.lost_core_seconds +=
      static_cast<double>(run->lease.terms->millicores) / kMilli * seconds(now_ - run->start);
  const bool preempted = ended.reason == EndReason::kPreempted;
  if (preempted) {
    ++record.preempted;
    ++queue.preempted;
    if (++preemptions_ > kMostPreemptions + kMostPreemptionsEach * runs_.size()) {
      if (circles_++ == 0) first_circle_ = last_advance_;
      hopeless_.push_back({index, "it is preempted again and again, and no task finishes"});
    }
  }
  log(preempted ? "preempt" : "kill", index, &run->lease, run->ask == kMasterAsk ? "AM" : "");
  if (run->ask == kMasterAsk) {
    job->has_master = false;
    job->master.stop();
    meter_.want(record.queue, *job->master_terms, +1);
  } else {
    job->master.lost(run->ask, run->group);
    list(index);
  }
  remove(*run);
}

void Player::remove(Run& run) {
  last_work_ = last_change_ = now_;
  if (run.ask == kMasterAsk) --masters_;
  meter_.hold(outcome_.jobs[run.job].queue, *run.lease.terms, -1);
  (run.newer != nullptr ? run.newer->older : jobs_[run.job]->newest) = run.older;
  if (run.older != nullptr) run.older->newer = run.newer;
  runs_.remove(run.handle);
}

void Player::close(std::uint32_t index) {
  gate_.leave(index);
  for (const std::uint32_t child : precedence_.end(index)) wake(child);
  if (jobs_[index] == nullptr) return meter_.wait(-1);
  Job& job = *jobs_[index];
  while (job.newest != nullptr) remove(*job.newest);
  job.master.withdraw();
  if (job.master_terms != nullptr && !job.has_master) {
    meter_.want(outcome_.jobs[index].queue, *job.master_terms, -1);
  }
  if (!job.started) meter_.wait(-1);
  jobs_[index].reset();
}

void Player::skip(std::uint32_t index, std::string reason) {
  tasks_done_ += trace_.tasks_of(trace_.jobs[index]);
  if (jobs_[index] != nullptr) tasks_done_ -= jobs_[index]->tasks_done;
  close(index);
  outcome_.jobs[index].start_s = 0;
  log("skip", index, nullptr, reason);
  outcome_.skips.push_back({index, std::move(reason)});
}

void Player::log(std::string_view event, std::uint32_t index, const Lease* lease,
                 std::string_view note) {
  if (!log_.wanted()) return;
  const TraceJob& job = trace_.jobs[index];
  const std::uint32_t queue = outcome_.jobs[index].queue;
  log_.write(now_, event, job.id,
             queue != kNoQueue ? outcome_.queues[queue].name : trace_.queues[job.queue], lease,
             note);
}

}  // namespace bobbin::sim
