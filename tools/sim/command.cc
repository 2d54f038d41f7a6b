#include "tools/sim/command.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "tools/cli/print.h"
#include "tools/sim/history.h"
#include "tools/sim/json.h"
#include "tools/sim/notes.h"
#include "tools/sim/outputs.h"
#include "tools/sim/plan.h"
#include "tools/sim/progress.h"
#include "tools/sim/reports.h"
#include "tools/sim/script.h"

namespace bobbin {
namespace study {
namespace {

struct Report {
  Output output;
  std::string (*render)(const Study&);
};

// In deques, since others point to their members.
struct Outputs {
  std::deque<Report> reports;
  std::deque<Output> logs;  // by run, if there are any
};

Status claim_outputs(const Arguments& arguments, const Plan& plan, Outputs& outputs) {
  std::vector<Output*> all;
  const auto add = [&](std::string_view option, const std::string& path, auto render) {
    if (path.empty()) return;
    all.push_back(&outputs.reports.emplace_back(Report{{option, path}, render}).output);
  };
  add("--json", arguments.json ? "-" : "", json_report);
  add("--csv", arguments.csv, runs_csv);
  add("--queues-csv", arguments.queues_csv, queues_csv);
  add("--jobs-csv", arguments.jobs_csv, jobs_csv);
  add("--html", arguments.html, html_report);
  const std::size_t runs = plan.entries.size();
  for (std::size_t run = 1; run <= runs && !arguments.log.empty(); ++run) {
    all.push_back(&outputs.logs.emplace_back(
        "--log", runs == 1 ? arguments.log : numbered(arguments.log, run)));
  }
  if (std::ranges::none_of(all, &Output::is_standard)) add("the table", "-", text_report);
  return Output::claim(all, plan.inputs);
}

Result<Study> conduct(const Arguments& arguments, const Plan& plan, std::optional<History>& history,
                      std::deque<Output>& logs) {
  const std::string file = arguments.trace == "-" ? "standard input" : arguments.trace;
  Progress progress("reading " + (history ? "the history" : file));
  Study study{.seed = arguments.seed, .warnings = plan.warnings};
  study.trace =
      BOBBIN_TRY(history ? history->read() : sim::read_trace(arguments.trace, plan.sizes.options));
  study.cluster = BOBBIN_TRY(make_cluster(arguments, study.trace, plan.sizes));

  std::vector<sim::ReplaySetup> setups;
  for (const Plan::Entry& entry : plan.entries) {
    const std::size_t run = setups.size();
    sim::ReplaySetup setup = BOBBIN_TRY(make_setup(entry, study));
    setup.progress = [&, run](const sim::Progress& so_far) {
      progress.advance(run, so_far.tasks_done);
    };
    if (!logs.empty()) {
      setup.log = [&, run](std::string_view lines) { return logs[run].write(lines); };
    }
    setups.push_back(std::move(setup));
    study.runs.push_back(entry.run);
  }
  std::uint64_t tasks = 0;
  for (const sim::TraceJob& job : study.trace.jobs) tasks += study.trace.tasks_of(job);
  progress.begin_runs(setups.size(), tasks);
  std::vector<Result<sim::Outcome>> outcomes = sim::replay_all(study.trace, setups);
  for (std::size_t run = 0; run < outcomes.size(); ++run) {
    if (!outcomes[run]) {
      Error error = outcomes[run].error();
      if (outcomes.size() > 1) error.what = fmt::format("[{}] {}", setups[run].name, error.what);
      return error;
    }
    study.runs[run].outcome = *std::move(outcomes[run]);
  }
  if (!arguments.policies.empty()) drop_warnings_of_override(study);
  return study;
}

int replay_trace(Arguments arguments) {
  std::optional<History> history;
  if (arguments.history) {
    Result<History> opened = History::open(*arguments.history);
    if (!opened) return cli::report_error(opened.error());
    history.emplace(*std::move(opened));
    if (arguments.confs.empty()) arguments.confs.push_back(history->conf());
  }
  const Result<Plan> plan = make_plan(arguments);
  if (!plan) return cli::report_error(plan.error());
  Outputs outputs;
  const Status claimed = claim_outputs(arguments, *plan, outputs);
  if (!claimed) return cli::report_error(claimed.error());
  const Result<Study> study = conduct(arguments, *plan, history, outputs.logs);
  if (!study) return cli::report_error(study.error());

  const Notes notes = make_notes(*study);
  cli::warn(notes.warnings);
  for (const std::string& line : notes.skips) cli::remark(line);
  // One output that fails does not cost the others.
  int status = 0;
  const auto check = [&](const Status& done) {
    if (!done) status = cli::report_error(done.error());
  };
  for (Output& log : outputs.logs) check(log.finish());
  for (auto& [output, render] : outputs.reports) {
    const Status written = output.write(render(*study));
    check(written ? output.finish() : written);
  }
  return status;
}

}  // namespace
}  // namespace study

int simulate(std::span<const std::string> words) {
  const Result<study::Arguments> arguments = study::parse_arguments(words);
  if (!arguments) return cli::report_error(arguments.error());
  if (arguments->help) return cli::print_answer(study::help_text());
  return arguments->script.empty() ? study::replay_trace(*arguments)
                                   : study::play_script(*arguments);
}

}  // namespace bobbin
