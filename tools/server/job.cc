#include "tools/server/job.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/visit.h"
#include "tools/server/log.h"

namespace bobbin {
namespace {

using control::JobState;

std::size_t bytes_of(const Launch& launch) {
  std::size_t bytes = launch.out_path.size() + launch.err_path.size();
  for (const auto* texts : {&launch.arguments, &launch.environment}) {
    for (const std::string& text : *texts) bytes += sizeof(std::string) + text.size();
  }
  return bytes;
}

constexpr const char* kResizeRules =
    "a container must lie on one node and still fit it, keep whole cores or keep shared ones, and "
    "not grow in one kind while it shrinks in another, or while its job is at its max_running; "
    "change one kind at a time, or ask for a new container";

// A wish holds for every container of its ask, so its count must never run out.
constexpr std::uint32_t kEveryContainer = UINT32_MAX;

std::size_t places_in(const am::Where& where) { return where.nodes.size() + where.racks.size(); }

Status check(AskId ask) {
  if (ask.value < am::kMaxAsks) return {};
  return Error{fmt::format("the ask id {} is not below {}", ask.value, am::kMaxAsks)};
}

Status check(Duration time_limit) {
  if (time_limit >= Duration::zero() && time_limit <= am::kMaxTimeLimit) return {};
  return Error{"a time limit is negative or above 100 years"};
}

Status check(const Launch& launch) {
  if (launch.task.key == TaskKey{}) return Error{"a launch has the task key 0"};
  if (launch.arguments.empty()) return Error{"a launch has no program"};
  const auto has_nul = [](const std::string& text) { return text.find('\0') != std::string::npos; };
  if (std::ranges::any_of(launch.arguments, has_nul)) return Error{"an argument holds a NUL byte"};
  if (std::ranges::any_of(launch.environment, has_nul)) return Error{"a variable holds a NUL byte"};
  if (has_nul(launch.out_path) || has_nul(launch.err_path)) return Error{"a path holds a NUL byte"};
  BOBBIN_TRY(check(launch.time_limit));
  // The launcher's message adds a little, and must fit in a frame too.
  if (bytes_of(launch) > kMaxFrameBytes / 2) return Error{"a launch's arguments exceed 8 MB"};
  return {};
}

}  // namespace

Status Job::check_signal(int signal) {
  if (signal > 0 && signal < NSIG) return {};
  return Error{fmt::format("there is no signal {}", signal)};
}

// How long a container may be held, from its grant on.
Duration Job::with_grace(Duration time_limit) const {
  return time_limit == Duration() ? time_limit : time_limit + machine_.kill_grace();
}

bool Job::read() {
  if (inner_) {
    std::vector<am::ToServer> said = inner_->speak();
    for (am::ToServer& message : said) {
      const Status handled = std::visit([this](auto& what) { return handle(what); }, message);
      if (!handled) fail(handled.error().text());
    }
    return !said.empty();
  }
  if (!link_) return false;
  const auto active = link_->read([this](am::ToServer& message) {
    return visit_inline([this](auto& what) { return handle(what); }, message);
  });
  if (!active) {
    link_->stop_reading();
    fail("its AM broke the protocol: " + active.error().what);
  }
  if (link_->closed()) {  // after the read, which may have found its Finish
    lose_master("its command or AM died");
  }
  return active && *active;
}

void Job::flush(bool may_spin) {
  if (!link_) return;
  if (const Status sent = link_->flush(may_spin, outstanding_asks_ > 0 && !outcome_); !sent) {
    lose_master("its AM broke the protocol: " + sent.error().what);
  } else {
    update_stall();
  }
}

void Job::send(const am::FromServer& message) {
  if (withheld_) {
    withheld_->push_back(message);
  } else if (link_) {
    link_->send(message);
  } else if (inner_) {
    inner_->hear(message);
  }
}

Status Job::handle(const am::Ask& ask) {
  BOBBIN_TRY(check(ask.id));
  BOBBIN_TRY(check(ask.time_limit));
  if (outcome_ || ended_) return {};
  asked_ = true;
  const auto spare = herald_ ? pass_herald(&ask) : std::nullopt;
  Wanted& wanted = asks_[ask.id];
  if (wanted.request != Request{ask.size, ask.elastic} || wanted.where != ask.where ||
      wanted.gang != Gang{ask.gang, ask.together}) {
    if (const Status possible = revise(ask, wanted); !possible) {
      while (draw(wanted)) {
      }
      send(am::Refused{ask.id, possible.error().text()});
      return {};
    }
  }
  // As in YARN, the scheduler forgets the wishes of an ask that is set to want nothing more.
  if (ask.total > wanted.total) post_wishes(ask.id, wanted.terms.places);
  count(wanted, ask.total, wanted.granted);
  wanted.time_limit = ask.time_limit;
  scheduler_.post(event::SetAsk{info_.id, ask.id, ask.priority, ask.total + wanted.unheard,
                                wanted.terms.demand, wanted.terms.label, ask.gang, ask.together,
                                with_grace(ask.time_limit)});
  if (spare) on(*spare);
  return {};
}

Result<Terms> Job::terms_for(const Request& request, const am::Where& where, LabelId label) {
  return clerk_.terms(scheduler_.rules(), scheduler_.queue_of(info_.id), label, request, where);
}

Status Job::revise(const am::Ask& ask, Wanted& wanted) {
  const std::size_t places = places_ - places_in(wanted.where) + places_in(ask.where);
  if (places > am::kMaxPlaces) {
    return Error{fmt::format("the job's asks name more than {} nodes and racks", am::kMaxPlaces),
                 "use the ids of finished asks again"};
  }
  const Request request{ask.size, ask.elastic};
  Terms terms = BOBBIN_TRY(terms_for(request, ask.where, label_));
  const Gang gang{ask.gang, ask.together};
  if (gang != Gang()) {
    BOBBIN_TRY(clerk_.admit_gang(request, gang, info_.max_running, terms));
  }
  if (terms.places != wanted.terms.places) {
    // The scheduler may decide between any two events, so nothing is wanted until all have come.
    scheduler_.post(event::SetAsk{info_.id, ask.id, ask.priority, 0, terms.demand, terms.label});
    scheduler_.post(event::SetWish{info_.id, ask.id});  // no longer strict
    count(wanted, 0, wanted.granted);
  }
  places_ = places;
  wanted.request = request;
  wanted.where = ask.where;
  wanted.gang = gang;
  wanted.terms = std::move(terms);
  return {};
}

void Job::post_wishes(AskId ask, const std::vector<Place>& places) {
  for (const Place& place : places) {
    scheduler_.post(
        event::SetWish{info_.id, ask, place.level, place.id, kEveryContainer, place.relax});
  }
}

Status Job::handle(am::Enqueue& enqueue) {
  BOBBIN_TRY(check(enqueue.ask));
  BOBBIN_TRY(check(enqueue.launch));
  if (outcome_ || !seen_.insert(enqueue.launch.task)) return {};
  queued_bytes_ += bytes_of(enqueue.launch);
  if (++queued_launches_ > am::kMaxQueuedLaunches || queued_bytes_ > am::kMaxQueuedBytes) {
    return Error{fmt::format("more than {} launches or {} MB were enqueued", am::kMaxQueuedLaunches,
                             am::kMaxQueuedBytes >> 20)};
  }
  asks_[enqueue.ask].queued.push_back(std::move(enqueue.launch));
  return {};
}

void Job::count(Wanted& ask, std::uint64_t total, std::uint64_t granted) {
  outstanding_asks_ -= ask.outstanding() ? 1 : 0;
  ask.total = total;
  ask.granted = granted;
  outstanding_asks_ += ask.outstanding() ? 1 : 0;
}

std::optional<Launch> Job::draw(Wanted& ask) {
  if (ask.queued.empty()) return std::nullopt;
  Launch launch = std::move(ask.queued.front());
  ask.queued.pop_front();
  --queued_launches_;
  queued_bytes_ -= bytes_of(launch);
  return launch;
}

Status Job::handle(am::Start& start) {
  BOBBIN_TRY(check(start.launch));
  Held* held = held_.find(start.container);
  if (held == nullptr || outcome_ || held->task == start.launch.task) return {};
  if (held->task.key != TaskKey{}) return Error{"a container was given a second task"};
  if (seen_.insert(start.launch.task)) {
    this->start(start.container, *held, std::move(start.launch), /*drawn=*/false);
  } else {
    scheduler_.post(event::ReleaseContainer{info_.id, start.container});
  }
  return {};
}

void Job::start(ContainerId id, Held& held, Launch launch, bool drawn) {
  held.task = launch.task;
  if (held.time_limit > Duration() &&
      (launch.time_limit == Duration() || launch.time_limit > held.time_limit)) {
    launch.time_limit = held.time_limit;
  }
  held.launch = std::make_unique<Launch>(std::move(launch));
  if (dropped_.contains(held.task.key)) {
    scheduler_.post(event::ReleaseContainer{info_.id, id});
  } else {
    scheduler_.post(event::StartContainer{info_.id, id});
  }
  send(am::Started{id, held.ask, held.task, drawn});
}

Status Job::handle(const am::Release& release) {
  held_.prefetch(release.container);
  scheduler_.post(event::ReleaseContainer{info_.id, release.container});
  return {};
}

Status Job::handle(const am::Stop& stop) {
  BOBBIN_TRY(check_signal(stop.signal));
  held_.for_each([&](ContainerId id, Held& held) {
    if (!held.runs(stop.task)) return;
    held.stop_signal = stop.signal;
    if (held.launched) machine_.managers().stop(id, stop.signal);
  });
  return {};
}

Status Job::handle(const am::Signal& signal) {
  BOBBIN_TRY(check_signal(signal.signal));
  held_.for_each([&](ContainerId id, const Held& held) {
    if (held.runs(signal.task)) machine_.managers().signal(id, signal.signal);
  });
  return {};
}

Status Job::handle(const am::Resize& resize) {
  const Held* held = held_.find(resize.container);
  if (held == nullptr || outcome_) return {};
  const auto terms = terms_for({resize.size, resize.elastic}, {}, held->label);
  if (!terms) {
    send(am::NotResized{resize.container, terms.error().text()});
  } else if (resizes_ >= am::kMaxResizes) {
    send(am::NotResized{resize.container,
                        fmt::format("{} resizes are under way; wait for them", resizes_)});
  } else {
    scheduler_.post(event::ResizeContainer{info_.id, resize.container, terms->demand});
  }
  return {};
}

Status Job::handle(const am::AskHeadroom& /*ask*/) {
  if (!outcome_) scheduler_.post(event::AskHeadroom{info_.id});
  return {};
}

Status Job::handle(const am::Blacklist& blacklist) {
  scheduler_.post(event::SetBlacklist{info_.id, blacklist.node, blacklist.refuse});
  return {};
}

Status Job::handle(const am::Progress& progress) {
  pass_herald(nullptr);
  info_.tasks = progress;
  books_.progressed(info_.id, progress);
  return {};
}

Status Job::handle(am::Checkpoint& checkpoint) {
  TaskExit& exit = checkpoint.exit;
  if (checkpoint.task == TaskKey{} || exit.reason > EndReason::kParentFailed) {
    return Error{"a checkpoint has the task key 0, or no reason"};
  }
  exit.output = {};
  exit.detail.resize(std::min(exit.detail.size(), kMaxStoredItemBytes));
  record(
      {checkpoint.task, 0},
      {.item = checkpoint.item.substr(0, kMaxStoredItemBytes), .started = stamp(), .round = round_},
      exit);
  return {};
}

Status Job::handle(const am::Finish& finish) {
  const JobState outcome = finish.outcome == am::Outcome::kSucceeded   ? JobState::kSucceeded
                           : finish.outcome == am::Outcome::kCancelled ? JobState::kCancelled
                                                                       : JobState::kFailed;
  if (!begin_ending(outcome, {})) return {};
  info_.diagnostic = finish.why.substr(0, kMaxStoredItemBytes);
  revivable_ = submitted() && info_.tasks.cancelled > 0;
  scheduler_.post(event::FinishApp{info_.id});
  return {};
}

void Job::cancel(const std::string& why) {
  if (outcome_ == JobState::kWaiting && !ended_) outcome_.reset();  // it is not to come back
  if (!begin_ending(JobState::kCancelled, why)) return;
  books_.cancelling(info_.id, why);
  scheduler_.post(event::KillApp{info_.id});
}

void Job::fail(const std::string& why) {
  if (begin_ending(JobState::kFailed, why)) scheduler_.post(event::KillApp{info_.id});
}

void Job::lose_master(const std::string& why) {
  if (!submitted()) fail(why);
  drop_master();
}

void Job::forget_asks() {
  asks_.clear();
  outstanding_asks_ = queued_launches_ = queued_bytes_ = places_ = 0;
}

// The first cause stands. `why` is empty if the AM itself is the cause.
bool Job::begin_ending(JobState outcome, const std::string& why) {
  if (outcome_) return false;
  outcome_ = outcome;
  forget_asks();
  if (!why.empty()) {
    info_.diagnostic = why;
    log_warning(fmt::format("job {} ends: {}", info_.id.value, why));
    send(am::Ending{why});
  }
  return true;
}

Job::Held& Job::held_at(ContainerId id) {
  Held* held = held_.find(id);
  BOBBIN_CHECK(held != nullptr);
  return *held;
}

void Job::on(const notice::ContainerGranted& granted) {
  if (outcome_ || resets_ > 0) return;  // the scheduler is about to take it back
  if (herald_) return take_herald(granted);
  Held& held = held_.add(granted.container);
  held.ask = granted.ask;
  Wanted& wanted = asks_[granted.ask];
  held.label = wanted.terms.label;
  held.time_limit = wanted.time_limit;
  count(wanted, wanted.total, wanted.granted + 1);
  if (auto launch = draw(wanted)) {
    start(granted.container, held, std::move(*launch), /*drawn=*/true);
  } else {
    scheduler_.post(event::AcquireContainer{info_.id, granted.container});
    send(am::Granted{granted.container, granted.ask, granted.node, granted.locality});
  }
}

void Job::on(const notice::LaunchContainer& order) {
  Held& held = held_at(order.container);
  held.launched = true;
  Launch launch = std::move(*std::exchange(held.launch, nullptr));
  held.note = std::make_unique<TryNote>(TryNote{.item = std::exchange(launch.item, {}),
                                                .started = stamp(),
                                                .size = machine_.size_of_parts(),
                                                .time_limit = launch.time_limit,
                                                .ask = held.ask,
                                                .round = round_,
                                                .user = info_.user,
                                                .folder = folder_,
                                                .identity = launch.identity});
  held.note->item.resize(std::min(held.note->item.size(), kMaxStoredItemBytes));
  note_start(*held.note);
  machine_.launch(order, std::move(launch), wire::encode(*held.note));
  if (held.stop_signal != 0) machine_.managers().stop(order.container, held.stop_signal);
}

void Job::note_start(const TryNote& note) {
  if (info_.started == Stamp()) books_.started(info_.id, info_.started = note.started);
  books_.launched(note);
}

void Job::record(TaskTry task, TryNote note, const TaskExit& exit) {
  books_.record(info_.id, task, std::move(note), exit);
  if (submitted() && exit.succeeded()) listener_.succeeded(info_.id, task.key);
}

void Job::recover_exit(const Survivor& task, TryNote note) {
  TaskExit exit = task.exit.value_or(TaskExit());
  if (exit.reason == EndReason::kStopped) exit.reason = EndReason::kLost;  // nobody knows why now
  note_start(note);
  record(task.task, std::move(note), exit);
}

void Job::on(const notice::ContainerEnded& ended) {
  if (herald_ && herald_->grant && herald_->grant->container == ended.container) herald_.reset();
  Held held;
  if (!held_.take(ended.container, held)) return;
  resizes_ -= held.resizes;
  am::FromServer message = am::Completed{ended.container, ended.ask, held.task};
  TaskExit& exit = std::get<am::Completed>(message).exit;
  if (auto reported = held.launched ? machine_.take_exit(ended.container) : std::nullopt) {
    exit = std::move(*reported);
    // A node knows only that it was told to stop. A task that ended by itself first keeps its exit.
    const bool blameless =
        ended.reason == EndReason::kLost || ended.reason == EndReason::kPreempted;
    if (blameless && exit.reason == EndReason::kStopped) exit.reason = ended.reason;
    const bool unasked =
        held.adopted && ended.reason == EndReason::kExited && held.stop_signal == 0;
    if (unasked && exit.reason == EndReason::kStopped) exit.reason = EndReason::kLost;
    if (held.requeued && !outcome_) {
      exit.reason = EndReason::kPreempted;
      exit.detail = "it was requeued";
    }
    // When the machine shuts down, its own signal may reach a task first.
    if (outcome_ == JobState::kWaiting &&
        (exit.reason == EndReason::kStopped || exit.signal == SIGTERM)) {
      exit.reason = EndReason::kPreempted;
      exit.detail = "the server was stopped";
    }
  } else {
    // A start that crossed the container's expiry has used up its try without running.
    const bool crossed = ended.reason == EndReason::kExpired && held.task.key != TaskKey{};
    exit.reason = crossed ? EndReason::kLost : ended.reason;
  }
  if (!exit.succeeded() && dropped_.contains(held.task.key)) exit.reason = EndReason::kStopped;
  if (held.note) {
    reports_.erase(held.task.key);
    record(held.task, std::move(*held.note), exit);
  }
  send(message);
}

void Job::on(const notice::ContainerDoomed& doomed) {
  const Held* held = held_.find(doomed.container);
  if (held != nullptr) send(am::Doomed{doomed.container, held->task, doomed.deadline});
}

void Job::on(const notice::ContainerResized& resized) {
  Held* held = held_.find(resized.container);
  if (held == nullptr) return;
  if (resized.refused) return send(am::NotResized{resized.container, kResizeRules});
  const am::Resized answer{resized.container, resized.reserved};
  if (!held->launched) return send(answer);
  ++resizes_;
  ++held->resizes;
  // Only when the kernel knows: a task that is told of more memory may use it at once.
  machine_.managers().resize(resized.container, resized.reserved, resized.limit, [this, answer] {
    --resizes_;
    --held_at(answer.container).resizes;
    send(answer);
    if (link_) link_->ask_for_flush();
  });
}

void Job::on(const notice::AppChanged& changed) {
  if (!kAppLife.is_final(changed.state)) return;
  ended_ = true;
  info_.state = outcome_.value_or(JobState::kFailed);
  info_.elapsed = now() - submitted_;
  on(notice::AppSurveyed{});
  machine_.managers().remove_job(info_.id);
  send(am::Finished{});
  if (outcome_ != JobState::kWaiting) books_.close(info(), revivable_);
  if (submitted()) drop_master();
}

void Job::on(const notice::AppSurveyed& surveyed) {
  info_.running = surveyed.containers;
  info_.granted = surveyed.charged;
  info_.waiting = surveyed.waiting;
  if (!ended_) info_.state = surveyed.containers > 0 ? JobState::kRunning : JobState::kWaiting;
}

control::JobInfo Job::info() const {
  control::JobInfo info = info_;
  if (!ended_) info.elapsed = now() - submitted_;
  if (on_hold_ && !ended_) {
    info.state = JobState::kHeld;
    info.waiting = WaitReason::kNone;
  }
  for (const auto& [key, report] : reports_) info.reports.push_back(report);
  return info;
}

Ceiling Job::ceiling() const {
  if (!scheduler_.has(info_.id)) return {};
  return ceiling_of(scheduler_.rules(), machine_, scheduler_.queue_of(info_.id), label_);
}

}  // namespace bobbin
