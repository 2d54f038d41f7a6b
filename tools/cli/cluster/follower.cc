#include "tools/cli/cluster/follower.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace bobbin::cli::cluster {
namespace {

using namespace std::chrono_literals;
using Phase = Tally::Phase;

// Pauses grow with the time that has passed, so a short run ends promptly and a long one costs the
// file server and Slurm's controller little.
Duration pause_between_listings(Duration age) { return std::clamp<Duration>(age / 50, 50ms, 2s); }
Duration pause_between_surveys(Duration calm) { return std::clamp<Duration>(calm / 2, 1s, 30s); }

// After squeue has shown an element as ended, for its last report to become visible here. One that
// exited well has surely written it, and NFS may cache a folder for a minute.
Duration patience_with(const Sighting& seen) { return seen.state == "COMPLETED" ? 70s : 3s; }

// A run that is told to stop does not wait for ever for a controller that is down.
constexpr std::uint32_t kMaxRefusals = 3;

std::string last_line_of(std::string text) {
  text.erase(text.find_last_not_of('\n') + 1);
  return text.substr(text.rfind('\n') + 1);
}

}  // namespace

Instant Follower::step(const Listener& listener, int interrupt) {
  if (const Status taken = take_reports(listener); !taken) {
    if (!failure_) failure_ = taken.error();
    cancel();
  }
  const Instant next_closing = close_the_gone(listener);
  if (halt_ != batch::Halt::kNever && !halted_ && tally_.counts().failed > 0) {
    halted_ = true;
    spool_.mark_halted();
    stop(halt_ == batch::Halt::kNow ? Stopping::kAll : Stopping::kWaiting);
  }
  if (sent_ != stopping_ && !over()) send_cancel(listener, interrupt);
  const Instant next_survey = surveyed_ + pause_between_surveys(surveyed_ - calm_since_);
  if (!over() && now() >= next_survey) {
    ask_squeue(interrupt);
    return now();  // the reports are read again before any element is taken for lost
  }
  return std::min({next_closing, next_survey, now() + pause_between_listings(now() - began_)});
}

void Follower::cancel() { stop(Stopping::kAll); }

void Follower::stop(Stopping how) { stopping_ = std::max(stopping_, how); }

Status Follower::take_reports(const Listener& listener) {
  for (const ReportName& name : BOBBIN_TRY(spool_.list_reports())) {
    if (!tally_.is_due(name)) continue;
    Report report = BOBBIN_TRY(spool_.read_report(name));
    const auto file = spool_.claim(name);
    const Report::End end = report.end;
    const std::string failure = std::move(report.failure);
    for (const Report::Try& ended : tally_.hear(name, std::move(report))) listener(ended, file);
    waits_for_.clear();
    if (end == Report::End::kFinished) close(name.element, std::nullopt, listener);
    if (end == Report::End::kFailed) {
      close(name.element, fmt::format("in Slurm job {}_{}: {}", job_.id, name.element, failure),
            listener);
    }
    // Only squeue knows why.
    if (end == Report::End::kCutOff) calm_since_ = now();
  }
  return {};
}

void Follower::send_cancel(const Listener& listener, int interrupt) {
  const Status sent = job_.cancel(stopping_ == Stopping::kWaiting, interrupt);
  if (sent) {
    sent_ = stopping_;
    calm_since_ = surveyed_ = now();
  } else if (stopping_ == Stopping::kWaiting) {
    sent_ = stopping_;  // those that start see the mark, and run nothing
  } else if (++refusals_ >= kMaxRefusals) {
    failure_ =
        Error{fmt::format("Slurm job {} could not be cancelled: {}", job_.id, sent.error().what),
              fmt::format("run 'scancel {}'", job_.id)};
    for (std::uint32_t i = 0; i < tally_.elements(); ++i) close(i, std::nullopt, listener);
  }
}

void Follower::ask_squeue(int interrupt) {
  auto survey = job_.survey(interrupt);
  surveyed_ = now();
  if (!survey && survey.error().code == EINTR) return;
  silence_ = survey ? "" : survey.error().what;
  // scancel has been heard, so nothing will be left.
  if (!survey && sent_ == Stopping::kAll && ++refusals_ >= kMaxRefusals) survey = Survey();
  if (!survey) return;
  waits_for_.clear();
  for (std::uint32_t i = 0; i < tally_.elements(); ++i) {
    const Sighting& seen = survey->of(i);
    // The cause that it gave first is kept, since it forgets.
    if (seen.ended() && gone_since_[i] != kNever) continue;
    gone_since_[i] = seen.ended() ? surveyed_ : kNever;
    survey_.elements[i] = seen;
    if (seen.state == "PENDING" && seen.reason != "None" && waits_for_.empty())
      waits_for_ = seen.reason;
  }
}

Instant Follower::close_the_gone(const Listener& listener) {
  Instant next = kNever;
  for (std::uint32_t i = 0; i < tally_.elements(); ++i) {
    const Phase phase = tally_.phase(i);
    if (gone_since_[i] == kNever || phase == Phase::kDone) continue;
    const Sighting& seen = survey_.of(i);
    const bool unstarted = phase == Phase::kSilent && seen.node.empty();
    const bool ours = stopping_ == Stopping::kAll || (stopping_ == Stopping::kWaiting && unstarted);
    const Instant due =
        gone_since_[i] + (ours || phase == Phase::kCutOff ? 0s : patience_with(seen));
    if (now() < due) {
      next = std::min(next, due);
    } else {
      close(i, ours ? std::nullopt : std::optional(cause_of(i)), listener);
    }
  }
  return next;
}

void Follower::close(std::uint32_t element, const std::optional<std::string>& cause,
                     const Listener& listener) {
  if (tally_.phase(element) == Phase::kDone) return;
  for (const Report::Try& ended : tally_.close(element, cause)) listener(ended, nullptr);
}

std::string Follower::cause_of(std::uint32_t element) const {
  const Sighting& seen = survey_.of(element);
  std::string job = fmt::format("Slurm job {}_{}", job_.id, element);
  if (!seen.node.empty()) job += " on " + seen.node;
  if (seen.state == "TIMEOUT" || seen.state == "DEADLINE") return job + " reached its time limit";
  if (seen.state == "CANCELLED") return job + " was cancelled";
  if (seen.state == "PREEMPTED") return job + " was preempted";
  if (seen.state == "OUT_OF_MEMORY") return job + " ran out of memory";
  if (seen.state == "NODE_FAIL" || seen.state == "BOOT_FAIL") return job + " failed with its node";
  const auto log = read_file(spool_.log(std::to_string(element)));
  if (log && !last_line_of(*log).empty())
    return fmt::format("{} ended: {}", job, last_line_of(*log));
  if (log) return job + " was killed";
  if (seen.state == "UNKNOWN")
    return job + " was cancelled before it started, or cannot see this folder";
  return job + " left no log: is this folder on a file system that the nodes share?";
}

}  // namespace bobbin::cli::cluster
