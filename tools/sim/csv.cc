// The reports for a spreadsheet, as in RFC 4180.
#include <fmt/core.h>

#include "tools/cli/sheet.h"
#include "tools/sim/figures.h"
#include "tools/sim/reports.h"
#include "tools/sim/words.h"

namespace bobbin::study {
namespace {

template <class Of>
std::string heading(std::string line, std::span<const Figure<Of>> figures) {
  for (const Figure<Of>& figure : figures) line += fmt::format(",{}", figure.key);
  return line + "\n";
}

template <class Of>
std::string row(std::string line, std::span<const Figure<Of>> figures, const Of& of) {
  for (const Figure<Of>& figure : figures) {
    line += "," + (std::isnan(figure.value(of)) ? "" : plain(figure.value(of)));
  }
  return line + "\n";
}

void add_jobs(const sim::Trace& trace, const Run& run, std::string& csv) {
  const std::string name = cli::csv_cell(run.name);
  auto skip = run.outcome.skips.begin();
  for (std::size_t i = 0; i < trace.jobs.size(); ++i) {
    const sim::TraceJob& job = trace.jobs[i];
    const sim::JobOutcome& fate = run.outcome.jobs[i];
    const std::string& queue =
        fate.queue == sim::kNoQueue ? trace.queues[job.queue] : run.outcome.queues[fate.queue].name;
    csv += fmt::format("{},{},{},{},{},{},{},", name, cli::csv_cell(job.id), job.line,
                       cli::csv_cell(trace.users[job.user]), cli::csv_cell(queue),
                       fate.finished ? "finished" : "skipped", plain(fate.submit_s));
    if (skip != run.outcome.skips.end() && skip->job == i) {
      csv += fmt::format(",,,,,,{}\n", cli::csv_cell((skip++)->reason));
    } else {
      csv += fmt::format("{},{},{},{},{},{},\n", plain(fate.start_s), plain(fate.end_s),
                         plain(fate.wait_s()), plain(fate.slowdown), plain(fate.core_seconds),
                         fate.preempted);
    }
  }
  for (const sim::SkippedJob& job : trace.skipped) {
    csv += fmt::format("{},{},{},,,skipped,,,,,,,,{}\n", name, cli::csv_cell(job.id), job.line,
                       cli::csv_cell(job.reason));
  }
}

}  // namespace

std::string runs_csv(const Study& study) {
  std::string csv = heading("run,policy,conf,load", run_figures());
  for (const Run& run : study.runs) {
    csv += row(fmt::format("{},{},{},{}", cli::csv_cell(run.name), cli::csv_cell(run.policy),
                           cli::csv_cell(run.conf), plain(run.load)),
               run_figures(), run.outcome.figures);
  }
  return csv;
}

std::string queues_csv(const Study& study) {
  std::string csv = heading("run,queue", queue_figures());
  for (const Run& run : study.runs) {
    for (const sim::QueueOutcome& queue : run.outcome.queues) {
      csv += row(cli::csv_cell(run.name) + "," + cli::csv_cell(queue.name), queue_figures(), queue);
    }
  }
  return csv;
}

std::string jobs_csv(const Study& study) {
  std::string csv =
      "run,job,line,user,queue,state,submit_s,start_s,end_s,wait_s,slowdown,core_seconds,"
      "preempted,reason\n";
  for (const Run& run : study.runs) add_jobs(study.trace, run, csv);
  return csv;
}

}  // namespace bobbin::study
