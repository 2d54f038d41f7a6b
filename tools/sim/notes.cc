#include "tools/sim/notes.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "tools/sim/words.h"

namespace bobbin::study {
namespace {

constexpr std::size_t kMostSkipLines = 6;  // for each run

std::string cause_of(std::string_view reason) {
  std::string cause;
  bool quoted = false;
  char before = ' ';
  for (const char letter : reason) {
    if (letter == '\'' && (quoted || before == ' ')) quoted = !quoted;
    if (!quoted && letter >= 'a' && letter <= 'z') cause += letter;
    before = letter;
  }
  return cause;
}

std::vector<std::string> skip_lines(const Study& study, const Run& run) {
  std::vector<std::string> lines;
  std::size_t untold = 0;
  for (const auto& [count, first] : skip_groups(study, run)) {
    if (lines.size() == kMostSkipLines) {
      untold += count;
      continue;
    }
    const std::string where = first.line == 0 ? "" : fmt::format(" (line {})", first.line);
    lines.push_back(fmt::format("skipped {}job {}{}: {}",
                                count == 1 ? "" : counted(count, "job") + ", such as ", first.id,
                                where, first.reason));
  }
  if (untold > 0) {
    lines.push_back(fmt::format("skipped {} for other reasons; --jobs-csv lists them all",
                                counted(untold, "job")));
  }
  return lines;
}

template <class Lines>
void merge(const Study& study, Lines lines_of, std::vector<std::string>& into) {
  std::vector<std::string> order;
  std::map<std::string, std::vector<std::string_view>> runs_of;
  for (const Run& run : study.runs) {
    for (const std::string& line : lines_of(run)) {
      std::vector<std::string_view>& names = runs_of[line];
      if (names.empty()) order.push_back(line);
      if (names.empty() || names.back() != run.name) names.emplace_back(run.name);
    }
  }
  for (const std::string& line : order) {
    const std::vector<std::string_view>& names = runs_of[line];
    into.push_back(names.size() == study.runs.size()
                       ? line
                       : fmt::format("[{}] {}", fmt::join(names, "] ["), line));
  }
}

}  // namespace

std::vector<SkipGroup> skip_groups(const Study& study, const Run& run) {
  std::vector<SkipGroup> groups;
  std::map<std::string, std::size_t> by_cause;
  const auto add = [&](const std::string& id, std::uint32_t line, const std::string& reason) {
    const auto [place, fresh] = by_cause.emplace(cause_of(reason), groups.size());
    if (fresh) groups.push_back({0, {id, line, reason}});
    ++groups[place->second].count;
  };
  for (const sim::SkippedJob& job : study.trace.skipped) add(job.id, job.line, job.reason);
  for (const sim::Skip& skip : run.outcome.skips) {
    const sim::TraceJob& job = study.trace.jobs[skip.job];
    add(job.id, job.line, skip.reason);
  }
  std::ranges::stable_sort(groups, std::greater(), &SkipGroup::count);
  return groups;
}

bool finish_the_same_jobs(const Study& study) {
  return std::ranges::all_of(study.runs, [&](const Run& run) {
    return std::ranges::equal(run.outcome.skips, study.runs.front().outcome.skips, {},
                              &sim::Skip::job, &sim::Skip::job);
  });
}

Notes make_notes(const Study& study) {
  Notes notes{.warnings = study.warnings};
  notes.warnings.insert(notes.warnings.end(), study.trace.warnings.begin(),
                        study.trace.warnings.end());
  merge(study, [](const Run& run) { return run.outcome.warnings; }, notes.warnings);
  merge(study, [&](const Run& run) { return skip_lines(study, run); }, notes.skips);
  if (!finish_the_same_jobs(study)) {
    notes.warnings.emplace_back(
        "the runs did not finish the same jobs, so their figures are not about the same work");
  }
  return notes;
}

}  // namespace bobbin::study
