#include "tools/cli/run/sweep.h"

#include <fmt/core.h>

#include <array>

#include "tools/cli/cluster/ledger.h"
#include "tools/cli/print.h"
#include "tools/cli/run/foreground.h"
#include "tools/cli/run/job.h"
#include "tools/cli/run/report.h"
#include "tools/cli/run/wait_notice.h"

namespace bobbin::cli {
namespace {

constexpr Duration kRedrawInterval = std::chrono::milliseconds(200);

class Sweep final : Foreground {
 public:
  Sweep(const RunOptions& options, Work& work, Job job, Signals& signals)
      : Foreground(job.master().output_dir(), signals),
        options_(options),
        work_(work),
        job_(std::move(job)),
        summary_(job_.id(), uses_shell(options)) {}

  int run() {
    if (console_.on_terminal()) {
      state_grant();
      next_redraw_ = began_ + kRedrawInterval;
    }
    for (job_.exchange(); !job_.over(); job_.exchange()) {
      const bool must_step = take_results();
      redraw();
      const Instant next_notice = wait_notice_.update(waits_for_room(), has_unstarted());
      wait(must_step ? Instant::min() : std::min(next_redraw_, next_notice));
    }
    take_results();
    finish_printing();
    return conclude();
  }

 private:
  void cancel() override { job_.batch().cancel(); }
  [[nodiscard]] bool over() const override { return job_.over(); }

  bool has_unstarted() {
    const batch::Counts counts = job_.batch().counts();
    return !held_ && counts.succeeded + counts.failed + counts.running < counts.total;
  }
  bool waits_for_room() { return has_unstarted() && job_.batch().counts().running == 0; }

  void state_grant() {
    const batch::Plan& plan = work_.plan;
    const auto total = plan.items().total();
    std::string line = fmt::format("bobbin: job {}: ", job_.id().value);
    if (total) line += fmt::format("{} task{}, ", *total, *total == 1 ? "" : "s");
    if (plan.recipe().sizes_vary()) return console_.say(line + "each of its own size");
    const batch::Task task = plan.peek(0);
    const Resource room = plan.machine().ceiling.room(task.request.size.memory_mb() > 0);
    // A task that fits only borrowed nodes fits that room no times.
    const std::uint64_t at_once =
        std::max<std::uint64_t>(batch::tasks_at_once(task.request, room, options_.max_running), 1);
    if (total != 1) line += fmt::format("{} at once, ", std::min(at_once, total.value_or(at_once)));
    batch::Task shown{.request = task.request, .auto_memory = task.auto_memory};
    if (!plan.recipe().faults_vary()) shown.time_limit = task.time_limit;
    console_.say(line + describe_size(shown, total != 1, plan.machine().resource_names));
  }

  // Returns whether the AM has been told something that it should act on at once.
  bool take_results() {
    batch::Batch& batch = job_.batch();
    if (!first_start_ && (batch.counts().running > 0 || !batch.ended().empty())) {
      first_start_ = now();
    }
    for (const batch::EndedTry& ended : batch.ended()) {
      summary_.note(ended);
      printer_.add({.task = ended.id,
                    .output = ended.exit.output,
                    .tag = options_.tag ? printable(ended.item) + "\t" : "",
                    .errors_only = ended.verdict == batch::Verdict::kRunsAgain});
    }
    ledger_.follow(batch.ended());
    batch.ended().clear();
    printer_.release(options_.keep_order && !job_.over() ? batch.first_unended() : kAfterAllTasks);

    const Printer::State printing = printer_.state(false);
    if (printing.failure && !output_failure_) {
      give_up_output(*printing.failure);
      return true;
    }
    batch.hold(printing.backlogged);
    return std::exchange(held_, printing.backlogged) != printing.backlogged;
  }

  void wait(Instant deadline) {
    enum : std::uint8_t { kSignals, kPrinter, kItems, kOutput };
    std::array<pollfd, 4> fds{{{.fd = signals_.fd(), .events = POLLIN},
                               {.fd = printer_.news_fd(), .events = POLLIN},
                               {.fd = interrupted_ ? -1 : work_.wanted_fd(), .events = POLLIN},
                               {.fd = output_to_watch()}}};
    job_.wait(deadline, fds);
    if (fds[kSignals].revents != 0) take_signals();
    if (fds[kPrinter].revents != 0) printer_.clear_news();
    if (fds[kOutput].revents != 0) lose_reader();
    if (fds[kItems].revents != 0) {
      if (const auto read = work_.read_more(); !read) input_failure_ = read.error();
    }
  }

  void redraw() {
    if (next_redraw_ == kNever || now() < next_redraw_) return;
    next_redraw_ = now() + kRedrawInterval;
    const batch::Counts counts = job_.batch().counts();
    if (interrupted_) {
      return console_.show_progress(
          fmt::format("stopping {} running; Ctrl-C again to leave at once", counts.running));
    }
    std::string line = describe_progress(counts, work_.plan.items().total().has_value(),
                                         first_start_ ? now() - *first_start_ : Duration{});
    if (held_) {
      line += "; paused until more output is printed";
    } else if (counts.running == 0) {
      line += waits_for_room() ? "; waiting for room" : "; waiting for items";
    }
    console_.show_progress(line);
  }

  int conclude() {
    const batch::Batch& batch = job_.batch();
    const batch::Counts counts = batch.counts();
    const bool all_well = counts.succeeded == counts.total;
    const bool closed = reader_is_lost();
    const bool cut_short = !all_well || !work_.plan.exhausted();
    std::optional<Error> failure = job_.failure();
    if (!failure) failure = output_failure_ && !closed ? output_failure_ : input_failure_;

    if (batch.ended_by_server()) {
      console_.say(
          fmt::format("bobbin: job {} was ended: {}", job_.id().value, *batch.ended_by_server()));
    } else if (interrupted_) {
      console_.say("bobbin: interrupted");
    } else if (closed && cut_short) {
      console_.say("bobbin: standard output was closed, so the run was cancelled");
    } else if (batch.halted() && counts.succeeded + counts.failed < counts.total) {
      console_.say("bobbin: halted after a failure");
    }
    if (options_.resume) console_.say(describe_skipped(counts.resumed));
    if (!all_well || counts.preempted > 0 || console_.on_terminal() ||
        summary_.fit().slowed_by_memory(batch.rules().room, options_.max_running)) {
      for (const std::string& line : summary_.lines(counts, now() - began_)) console_.say(line);
    }
    if (failure) console_.say("bobbin: " + failure->text());
    if (signals_.interrupt_was_typed()) interrupt_caller(/*whole_job=*/false);
    if (interrupted_) return kExitInterrupted;
    if (failure) return kExitOwnError;
    return cut_short || batch.ended_by_server() ? kExitTasksFailed : 0;
  }

  const RunOptions& options_;
  Work& work_;
  Job job_;
  Summary summary_;
  cluster::Ledger ledger_;
  WaitNotice wait_notice_{console_, job_.master(), /*has_progress_line=*/true};

  Instant began_ = now();
  std::optional<Instant> first_start_;
  Instant next_redraw_ = kNever;
  bool held_ = false;
  std::optional<Error> input_failure_;
};

}  // namespace

Result<int> run_sweep(am::Connection connection, const RunOptions& options, Work& work) {
  auto job = BOBBIN_TRY(Job::submit(std::move(connection), options, work.plan));
  auto signals = BOBBIN_TRY(Signals::watch());
  return Sweep(options, work, std::move(job), signals).run();
}

}  // namespace bobbin::cli
