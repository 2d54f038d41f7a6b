#include "tools/cli/queue/desk.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace bobbin::cli {

Error Desk::no_server(AppId id) {
  return {fmt::format("there is no job {}: no server is running", id.value),
          "if it was started with another BOBBIN_HOME, set that"};
}

Result<control::JobInfo> Desk::job(AppId id) {
  return BOBBIN_TRY(ask<control::Jobs>(id, control::ListJobs{id})).jobs.at(0);
}

Status Desk::each_job(control::PageJobs which, const std::function<void(control::JobInfo)>& take) {
  while (true) {
    auto page = ask<control::Jobs>(which);
    if (!page) return page.error().code == ENOENT ? Status() : page.error();
    for (control::JobInfo& job : page->jobs) {
      which.after = job.id;
      take(std::move(job));
    }
    if (page->jobs.size() < control::kPageRecords) return {};
  }
}

Status Desk::each_page(control::ListTries which, bool whole,
                       const std::function<Status(control::Tries&)>& take) {
  for (bool more = true; more;) {
    control::Tries page = BOBBIN_TRY(ask<control::Tries>(which.job, which));
    if (whole && !page.whole) {
      return Error{fmt::format("job {} is another user's", which.job.value),
                   "only its owner and its queue's administrators see its tasks and their output"};
    }
    more = page.more;
    if (more) which.after = page.ended.back().task;
    BOBBIN_TRY(take(page));
  }
  return {};
}

control::ListTries Target::tries(control::ListTries::Which which) const {
  if (task == TaskKey{}) return {job, which};
  return {job, which, {{task.value - 1}, UINT64_MAX}, task};
}

Result<Target> parse_target(std::string_view text) {
  Target target;
  auto parsed = std::from_chars(text.begin(), text.end(), target.job.value);
  bool good = parsed.ec == std::errc() && target.job.value > 0;
  if (good && parsed.ptr != text.end() && *parsed.ptr == '.') {
    parsed = std::from_chars(parsed.ptr + 1, text.end(), target.task.value);
    good = parsed.ec == std::errc() && target.task.value > 0;
  }
  if (good && parsed.ptr == text.end()) return target;
  return Error{fmt::format("'{}' is not a job's id", text), "'bobbin status' lists them"};
}

Result<AppId> parse_job_id(std::string_view text) {
  const Target target = BOBBIN_TRY(parse_target(text));
  if (target.task == TaskKey{}) return target.job;
  return Error{fmt::format("'{}' is a task", text),
               fmt::format("name its job, {}", target.job.value)};
}

Result<std::vector<AppId>> parse_job_ids(std::span<const std::string> words) {
  constexpr std::string_view kParting = ", \t\r\n";
  std::vector<AppId> ids;
  for (const std::string_view word : words) {
    std::size_t start = word.find_first_not_of(kParting);
    if (start == std::string_view::npos) return parse_job_id(word).error();
    while (start != std::string_view::npos) {
      const std::size_t end = std::min(word.find_first_of(kParting, start), word.size());
      ids.push_back(BOBBIN_TRY(parse_job_id(word.substr(start, end - start))));
      start = word.find_first_not_of(kParting, end);
    }
  }
  return ids;
}

}  // namespace bobbin::cli
