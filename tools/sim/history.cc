#include "tools/sim/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "core/base/text.h"
#include "core/model/units.h"
#include "core/protocol/queue.h"
#include "tools/server/people.h"
#include "tools/sim/words.h"

namespace bobbin::study {
namespace {

using control::JobInfo;
using control::TryRecord;

template <class Key>
std::pair<std::uint32_t, bool> number_of(const Key& key, std::map<Key, std::uint32_t>& numbers) {
  const auto [entry, is_new] = numbers.try_emplace(key, numbers.size());
  return {entry->second, is_new};
}

// Takes jobs in the order of their submission.
class Scribe {
 public:
  explicit Scribe(bool places_by_user) : places_by_user_(places_by_user) {}

  // `tries` are in their order.
  void add(const JobInfo& job, const std::vector<TryRecord>& tries) {
    sim::TraceJob made{.id = std::to_string(job.id.value),
                       .priority = job.priority,
                       .first_group = static_cast<std::uint32_t>(trace_.groups.size()),
                       .native = true,
                       .max_running = job.max_running};
    add_tasks(job, tries, made);
    if (made.group_count == 0) {
      trace_.skipped.push_back({made.id, 0, "it has run no task"});
      return;
    }
    if (trace_.jobs.empty()) origin_ = job.submitted;
    made.arrival = job.submitted - origin_;
    made.user = user(job.user);
    made.queue = queue(job.queue, trace_.users[made.user]);
    add_parents(job);
    trace_.jobs.push_back(std::move(made));
    unended_ += job.ended() ? 0 : 1;
    labelled_ += job.label.empty() ? 0 : 1;
  }

  sim::Trace finish() && {
    if (unended_ > 0) {
      trace_.warnings.push_back(fmt::format("of {} still running, only the work so far is played",
                                            counted(unended_, "job")));
    }
    if (labelled_ > 0) {
      trace_.warnings.push_back(fmt::format(
          "the label of {} is not honoured: each takes its queue's", counted(labelled_, "job")));
    }
    return std::move(trace_);
  }

 private:
  struct Played {
    std::uint32_t index = 0;
    Stamp ended{};
  };

  // A task's tries ran one after another, so they are played as one.
  void add_tasks(const JobInfo& job, const std::vector<TryRecord>& tries, sim::TraceJob& made) {
    TaskKey previous;
    for (const TryRecord& each : tries) {
      if (each.task.number == 0 || each.exit.reason == EndReason::kPreempted) continue;
      if (std::exchange(previous, each.task.key) != each.task.key) {
        ++made.group_count;
        // A YARN application asks for its containers when it sees fit.
        const bool paced = job.kind == control::JobKind::kYarn && job.started != Stamp{};
        trace_.groups.push_back(
            {.delay = paced ? std::max(each.started - job.started, Duration()) : Duration()});
      }
      sim::TaskGroup& task = trace_.groups.back();
      task.duration += each.exit.wall_time;
      task.size = size(each.size);
      made.estimate = std::max({made.estimate, each.time_limit, task.duration});
    }
  }

  // The server does not say how a job depended on a parent. If it started before the parent's end,
  // it followed task by task.
  void add_parents(const JobInfo& job) {
    const auto index = static_cast<std::uint32_t>(trace_.jobs.size());
    for (const AppId id : job.parents) {
      const auto parent = played_.find(id);
      if (parent == played_.end()) continue;
      trace_.dependencies.push_back(
          {index, parent->second.index, job.started < parent->second.ended});
    }
    played_[job.id] = {index, job.ended() ? job.submitted + job.elapsed : Stamp::max()};
  }

  std::uint32_t size(const Resource& size) {
    const auto [number, is_new] = number_of({size.memory_mb(), size.millicores()}, sizes_);
    if (is_new) trace_.sizes.push_back(Resource::of(size.memory_mb(), size.millicores()));
    return number;
  }

  std::uint32_t user(UserId id) {
    const auto [number, is_new] = number_of(id, users_);
    if (is_new) {
      const Person& person = people_.find(id);
      trace_.users.push_back(printable(person.name));
      trace_.user_groups.push_back(person.groups);
    }
    return number;
  }

  // A job that lies where one without -q would is left for the new rules to place.
  std::uint32_t queue(const std::string& path, const std::string& user) {
    const bool unnamed =
        path.empty() || path == "root.default" || (places_by_user_ && path == "root." + user);
    const std::string name = unnamed ? "default" : printable(path);
    const auto [number, is_new] = number_of(name, queues_);
    if (is_new) trace_.queues.push_back(name);
    return number;
  }

  bool places_by_user_;
  sim::Trace trace_{.format = sim::TraceFormat::kHistory};
  Stamp origin_{};
  People people_{/*by_name=*/true};
  std::map<std::pair<std::int64_t, std::int64_t>, std::uint32_t> sizes_;
  std::map<UserId, std::uint32_t> users_;
  std::map<std::string, std::uint32_t> queues_;
  std::map<AppId, Played> played_;
  std::size_t unended_ = 0;
  std::size_t labelled_ = 0;
};

}  // namespace

Result<History> History::open(Duration span) {
  auto connection =
      am::Connection::open({.start_server = false, .outer = true, .wake_server = true});
  if (connection) return History(*std::move(connection), span);
  if (connection.error().code != ENOENT) return connection.error();
  return Error{"there is no history yet", "run some jobs first, or name a trace"};
}

std::string History::conf() const {
  const std::string& folder = connection_.server().flags.conf;
  std::error_code absent;
  return std::filesystem::is_directory(folder, absent) ? folder : "";
}

Result<std::vector<JobInfo>> History::list_jobs() {
  std::vector<JobInfo> jobs;
  const Stamp present = stamp();
  for (control::PageJobs page{.since = present - std::min(span_, present)};;) {
    control::Jobs answer = BOBBIN_TRY(connection_.call<control::Jobs>(page));
    if (answer.jobs.empty()) break;
    page.after = answer.jobs.back().id;
    std::ranges::move(answer.jobs, std::back_inserter(jobs));
  }
  std::ranges::stable_sort(jobs, {}, &JobInfo::submitted);
  return jobs;
}

Result<std::vector<TryRecord>> History::list_tries(const JobInfo& job) {
  std::vector<TryRecord> tries;
  if (job.started == Stamp{}) return tries;
  control::ListTries page{.job = job.id, .which = control::ListTries::Which::kAll};
  for (bool more = true; more;) {
    control::Tries answer = BOBBIN_TRY(connection_.call<control::Tries>(page));
    more = answer.more && !answer.ended.empty();
    if (more) page.after = answer.ended.back().task;
    std::ranges::move(answer.ended, std::back_inserter(tries));
    if (more) continue;
    for (TryRecord& running : answer.running) {
      running.exit.wall_time = std::max(stamp() - running.started, Duration());
      tries.push_back(std::move(running));
    }
  }
  std::ranges::stable_sort(tries, {}, &TryRecord::task);
  return tries;
}

Result<sim::Trace> History::read() {
  Scribe scribe(connection_.server().policy == "fair");
  for (const JobInfo& job : BOBBIN_TRY(list_jobs())) scribe.add(job, BOBBIN_TRY(list_tries(job)));
  sim::Trace trace = std::move(scribe).finish();
  const bool all = span_ == Duration::max();
  trace.file = all ? "all that is kept" : "the last " + format_duration(span_);
  if (trace.jobs.empty()) {
    return Error{fmt::format("no task has run in {}", trace.file),
                 all ? "run some jobs first" : "look further back, or give --history all"};
  }
  const auto nodes = BOBBIN_TRY(connection_.call<control::Nodes>(control::ListNodes{}));
  for (const control::NodeStatus& node : nodes.nodes) {
    const Resource& size = node.info.capacity;
    trace.cluster.nodes.push_back({{node.info.name, std::to_string(node.info.rack)},
                                   Resource::of(size.memory_mb(), size.millicores())});
  }
  return trace;
}

}  // namespace bobbin::study
