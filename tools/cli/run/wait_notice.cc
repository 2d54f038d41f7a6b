#include "tools/cli/run/wait_notice.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "tools/cli/run/terminal.h"

namespace bobbin::cli {
namespace {

using namespace std::chrono_literals;

// Each look at the server is a survey of all its jobs, so they grow rarer, down to this.
constexpr Duration kLongestInterval = 1min;

}  // namespace

// Runs in one pipeline can wait for each other for ever, so there a wait for room is told even to a
// log. Elsewhere it is told only on a terminal that has no progress line to tell it. A policy's
// limit is always told, since it can keep a job waiting on an idle machine.
WaitNotice::WaitNotice(Console& console, const am::Master& master, bool has_progress_line)
    : console_(console),
      job_(master.id()),
      patience_(console.on_terminal() ? 1s : 10s),
      piped_(is_pipe(STDIN_FILENO) || is_pipe(STDOUT_FILENO)),
      minds_room_(piped_ || (console.on_terminal() && !has_progress_line)),
      minds_limits_(master.server().has_limits()),
      limits_interval_(patience_) {}

Instant WaitNotice::update(bool waiting, bool has_unstarted) {
  const Instant limits = watch_limits(has_unstarted);  // first, as the more exact news
  return std::min(limits, watch_room(waiting));
}

Instant WaitNotice::watch_room(bool waiting) {
  if (!waiting || !minds_room_) return room_due_ = kNever;
  if (room_due_ == kNever) room_due_ = now() + patience_;
  if (now() < room_due_) return room_due_;
  minds_room_ = false;
  console_.say(
      fmt::format("bobbin: waiting for room; 'bobbin why {}' says more{}", job_.value,
                  piped_ ? ". Runs in one pipeline must all fit the machine at once" : ""));
  return kNever;
}

Instant WaitNotice::watch_limits(bool has_unstarted) {
  if (!has_unstarted || !minds_limits_) return limits_due_ = kNever;
  if (limits_due_ == kNever) limits_due_ = now() + limits_interval_;
  if (now() < limits_due_) return limits_due_;
  if (!is_held_by_policy()) {
    limits_interval_ = std::min(2 * limits_interval_, kLongestInterval);
    return limits_due_ = now() + limits_interval_;
  }
  minds_limits_ = minds_room_ = false;
  console_.say(fmt::format(
      "bobbin: tasks wait for a limit of the job's queue or user; 'bobbin why {}' says which",
      job_.value));
  return kNever;
}

// Over a connection of its own, since the job's is its channel's doorbell.
bool WaitNotice::is_held_by_policy() const {
  auto connection = am::Connection::open({.start_server = false});
  if (!connection) return false;
  const auto found = connection->call<control::Jobs>(control::ListJobs{job_});
  return found && !found->jobs.empty() && found->jobs.front().waiting == WaitReason::kPolicyLimit;
}

}  // namespace bobbin::cli
