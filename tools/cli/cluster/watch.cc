#include "tools/cli/cluster/watch.h"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <limits>
#include <optional>
#include <utility>

#include "tools/cli/cluster/ledger.h"
#include "tools/cli/print.h"
#include "tools/cli/run/console.h"
#include "tools/cli/run/job.h"
#include "tools/cli/run/printer.h"
#include "tools/cli/run/report.h"
#include "tools/cli/run/terminal.h"

namespace bobbin::cli::cluster {
namespace {

constexpr TaskKey kPastAllTasks{std::numeric_limits<std::uint64_t>::max()};
// Without a progress line, a job that has not started by then says why, once.
constexpr Duration kQuietWait = std::chrono::seconds(10);

class Watch {
 public:
  Watch(const RunOptions& options, const batch::Plan& plan, const Spool& spool, Follower& follower,
        Signals& signals)
      : options_(options),
        plan_(plan),
        spool_(spool),
        follower_(follower),
        signals_(signals),
        summary_({follower.id()}, uses_shell(options)) {}

  int run() {
    const Follower::Listener listener = std::bind_front(&Watch::note, this);
    while (true) {
      take_signals();
      const Instant next = follower_.step(listener, signals_.fd());
      pass_on_results();
      if (follower_.over()) break;
      tell_of_waits();
      redraw();
      wait(next);
    }
    finish_printing();
    spool_.remove();
    return conclude();
  }

 private:
  const batch::Counts& counts() { return follower_.tally().counts(); }

  void note(const Report::Try& told, const std::shared_ptr<const std::string>& file) {
    batch::Task task = plan_.peek(told.id.key.value - 1);
    ledger_.add(task.identity, told.verdict == batch::Verdict::kSucceeded);
    printer_.add({.task = told.id,
                  .output = told.exit.output,
                  .tag = options_.tag ? printable(task.item) + "\t" : "",
                  .errors_only = told.verdict == batch::Verdict::kRunsAgain,
                  .file = file});
    last_ = {.id = told.id,
             .verdict = told.verdict,
             .exit = told.exit,
             .item = std::move(task.item),
             .request = task.request,
             .time_limit = task.time_limit};
    summary_.note(last_);
  }

  void pass_on_results() {
    if (!first_start_ && (counts().running > 0 || last_.id.key != TaskKey{})) first_start_ = now();
    if (const Status kept = ledger_.flush(); !kept && !ledger_failure_)
      ledger_failure_ = kept.error();
    printer_.release(options_.keep_order ? follower_.tally().first_unended() : kPastAllTasks);
    if (auto failure = printer_.state(false).failure; failure && !output_failure_)
      give_up_output(*failure);
  }

  void give_up_output(const Error& why) {
    output_failure_ = why;
    follower_.cancel();
  }

  void wait(Instant deadline) {
    const bool watch_output = output_is_piped_ && !output_failure_;
    std::array<pollfd, 2> fds{
        {{.fd = signals_.fd(), .events = POLLIN}, {.fd = watch_output ? STDOUT_FILENO : -1}}};
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now()).count();
    ::poll(fds.data(), fds.size(), static_cast<int>(std::max<std::int64_t>(left, 0)));
    if (fds[1].revents != 0) give_up_output(os_error("write", "standard output", EPIPE));
  }

  void take_signals() {
    while (const int signal = signals_.take()) {
      if (interrupted_ && (signal == SIGINT || follower_.over()) &&
          now() - *interrupted_ > kSignalEcho) {
        leave_at_once();
      }
      if (!interrupted_) interrupted_ = now();
      follower_.cancel();
    }
  }

  // An element that outlives its spool stops at its next report.
  [[noreturn]] void leave_at_once() {
    spool_.remove();
    console_.erase_progress();
    if (signals_.interrupt_was_typed()) interrupt_caller(/*whole_job=*/false);
    std::_Exit(kExitInterrupted);  // the printing thread may be stuck in a write
  }

  void tell_of_waits() {
    if (printer_.state(false).busy) return;
    if (!follower_.silence().empty() && !std::exchange(told_of_silence_, true)) {
      console_.say(fmt::format("bobbin: warning: {}; the run goes on", follower_.silence()));
    }
    if (console_.on_terminal() || first_start_ || follower_.waits_for().empty()) return;
    if (now() - began_ < kQuietWait || std::exchange(told_of_wait_, true)) return;
    console_.say(fmt::format("bobbin: job {} waits in Slurm's queue ({})", follower_.id(),
                             follower_.waits_for()));
  }

  void redraw() {
    if (interrupted_) {
      return console_.show_progress(
          fmt::format("cancelling Slurm job {}; Ctrl-C again to leave at once", follower_.id()));
    }
    std::string line =
        describe_progress(counts(), true, first_start_ ? now() - *first_start_ : Duration{});
    if (counts().running == 0) {
      line += "; waiting for Slurm";
      if (!follower_.waits_for().empty())
        line += fmt::format(" ({})", printable(follower_.waits_for()));
    }
    console_.show_progress(line);
  }

  void finish_printing() {
    while (true) {
      const Printer::State printing = printer_.state(true);
      if (printing.failure && !output_failure_) output_failure_ = printing.failure;
      if (!printing.busy) return;
      std::array<pollfd, 2> fds{
          {{.fd = signals_.fd(), .events = POLLIN}, {.fd = printer_.news_fd(), .events = POLLIN}}};
      ::poll(fds.data(), fds.size(), -1);
      printer_.clear_news();
      if (fds[0].revents != 0 && !interrupted_) interrupted_ = Instant{};  // nothing left to stop
      take_signals();
    }
  }

  int conclude() {
    const batch::Counts& all = counts();
    const bool all_well = all.succeeded == all.total;
    const bool closed = output_failure_ && output_failure_->code == EPIPE;
    // A command with no items passes on its status, which then says all.
    const bool passes_on = plan_.lone() && all.failed > 0 && last_.exit.exit_code != 0;
    std::optional<Error> failure = follower_.failure();
    if (!failure) failure = output_failure_ && !closed ? output_failure_ : ledger_failure_;

    if (interrupted_) {
      console_.say("bobbin: interrupted");
    } else if (closed && !all_well) {
      console_.say("bobbin: standard output was closed, so the run was cancelled");
    } else if (follower_.halted() && all.succeeded + all.failed < all.total) {
      console_.say("bobbin: halted after a failure");
    }
    if (options_.resume) console_.say(describe_skipped(all.resumed));
    if (console_.on_terminal() ||
        (!all_well && !(passes_on && last_.exit.reason == EndReason::kExited))) {
      for (const std::string& line : summary_.lines(all, now() - began_)) console_.say(line);
    }
    if (failure) console_.say("bobbin: " + failure->text());
    if (signals_.interrupt_was_typed()) interrupt_caller(/*whole_job=*/false);
    if (interrupted_) return kExitInterrupted;
    if (failure) return kExitOwnError;
    if (passes_on) return last_.exit.exit_code;
    return all_well ? 0 : kExitTasksFailed;
  }

  const RunOptions& options_;
  const batch::Plan& plan_;
  const Spool& spool_;
  Follower& follower_;
  Signals& signals_;
  Console console_;
  Printer printer_{"", console_};
  Summary summary_;
  Ledger ledger_;
  batch::EndedTry last_;

  bool output_is_piped_ = is_pipe(STDOUT_FILENO);
  Instant began_ = now();
  std::optional<Instant> first_start_;
  std::optional<Instant> interrupted_;
  bool told_of_wait_ = false;
  bool told_of_silence_ = false;
  std::optional<Error> output_failure_;
  std::optional<Error> ledger_failure_;
};

}  // namespace

int watch_array(const RunOptions& options, const batch::Plan& plan, const Spool& spool,
                Follower& follower, Signals& signals) {
  return Watch(options, plan, spool, follower, signals).run();
}

std::string describe_skipped(std::uint64_t tasks) {
  return fmt::format("bobbin: skipped {} task{} that had succeeded before", tasks,
                     tasks == 1 ? "" : "s");
}

}  // namespace bobbin::cli::cluster
