// The calls about submitted jobs and about what the store remembers, with their answers.
// docs/protocol.md describes an AM's attaching.
#pragma once

#include "core/protocol/control.h"

namespace bobbin::control {

// A job's items, as a parcel: ten million paths or so. SQLite takes no value above 1 GB.
inline constexpr std::size_t kMaxItemBytes = 512 << 20;
// Records in one answer, which keeps the store's thread for a few milliseconds.
inline constexpr std::size_t kPageRecords = 1000;

// These numbers are stored.
enum class Needs : std::uint8_t { kSuccess, kAnyEnd, kEachTask };

struct Parent {
  AppId job;
  Needs needs = Needs::kSuccess;
  BOBBIN_FIELDS(job, needs)
};

// A file as it was at submission. Its copy lies in the job's output folder, in kScriptFolder.
struct Script {
  std::string name;  // empty if the job has none
  std::string text;
  BOBBIN_FIELDS(name, text)
};
inline constexpr const char* kScriptFolder = "script";

// Leaves a job with the server. Carries a parcel of its items if `has_items`. Answered by Accepted,
// without a channel, once the job is on disk.
struct Deposit {
  Submit job;
  std::string work;  // for its AM: a batch::WorkOrder
  Script script;
  bool has_items = false;
  bool alone = false;       // it is one task, which needs no AM of its own
  std::uint64_t tasks = 0;  // zero if that is not known yet
  Resource first;           // the size of its first task, for which the server asks before there
  bool elastic = false;     // is an AM
  bool held = false;
  std::vector<Parent> parents;
  std::uint64_t token = 0;  // random
  bool repeated = false;    // after a server died without answering, and may have stored it
  BOBBIN_FIELDS(job, work, script, has_items, alone, tasks, first, elastic, held, parents, token,
                repeated)
};

// Answered by Work, for any job that the caller has submitted.
struct FetchWork {
  AppId job;
  BOBBIN_FIELDS(job)
};

// Carries a parcel of the items if `has_items`.
struct Work {
  JobContext context;
  std::uint32_t max_running = 0;
  Ceiling ceiling;
  std::string work;
  std::string script;  // the path of its copy, if any
  bool has_items = false;
  AppId follows;       // the parent that it follows task by task, whose items these are; or 0
  bool begun = false;  // a task of it has been started
  BOBBIN_FIELDS(context, max_running, ceiling, work, script, has_items, follows, begun)
};

// Carries a parcel that replaces a job's items, once its AM has read the files that they named.
// Answered by Done.
struct FixItems {
  AppId job;
  BOBBIN_FIELDS(job)
};

// Registers the caller as the AM of a job that has none, and is answered as Submit is. The channel
// then begins as am::Resynced describes.
struct Attach {
  AppId job;
  // For a foreground job: as it was submitted, with its descriptors, and the tries that it has
  // handed over and not seen end.
  std::optional<Submit> again;
  std::vector<TaskTry> doubts;
  BOBBIN_FIELDS(job, again, doubts)
};

// These four are answered by Jobs, with those that changed. The id 0 is all the caller's jobs.
// Beyond a page, they are only counted, in more_ended.
struct Hold {
  AppId job;
  bool held = true;
  BOBBIN_FIELDS(job, held)
};
struct CancelAll {
  BOBBIN_FIELDS()
};
struct Rerun {  // the job comes first, and then those that were revived with it
  AppId job;
  BOBBIN_FIELDS(job)
};
struct Await {  // once it has ended
  AppId job;
  BOBBIN_FIELDS(job)
};

// Answered by Jobs: a page of those after `after`, by id. An empty one is the end.
struct PageJobs {
  AppId after;
  bool ended_too = true;
  Stamp since{};  // leaves out those that ended before
  BOBBIN_FIELDS(after, ended_too, since)
};

// Answered by Jobs, by id: those that run, and so many of those that wait and of those that have
// ended. It costs the same however long the queue is.
struct Overview {
  std::uint32_t waiting = 0;
  std::uint32_t ended = 0;
  BOBBIN_FIELDS(waiting, ended)
};

// Answered by Tries: a page of a job's, in their order.
struct ListTries {
  enum class Which : std::uint8_t { kAll, kLatest, kFailed };  // the last two: of each task

  AppId job;
  Which which = Which::kLatest;
  TaskTry after{{}, 0};
  TaskKey last{UINT64_MAX};
  BOBBIN_FIELDS(job, which, after, last)
};

// A task that was given up without being run has the try number 0.
struct TryRecord {
  TaskTry task;
  std::string item;
  Stamp started{};
  Resource size;
  Duration time_limit{};
  TaskExit exit;
  BOBBIN_FIELDS(task, item, started, size, time_limit, exit)
};

// For someone who is neither its owner nor an administrator, it has only sizes and times.
struct Tries {
  JobInfo job;
  bool whole = true;
  std::string output_dir;  // empty if its output is not kept
  std::vector<TryRecord> ended;
  std::vector<TryRecord> running;  // all of them, on every page
  bool more = false;
  BOBBIN_FIELDS(job, whole, output_dir, ended, running, more)
};

// Answered by Successes: a page of the caller's tasks in a folder whose latest try succeeded, in
// ascending order. An empty one is the end.
struct ListSuccesses {
  std::string directory;
  std::optional<Digest> after;
  BOBBIN_FIELDS(directory, after)
};

struct Successes {
  std::vector<Digest> tasks;
  BOBBIN_FIELDS(tasks)
};

// From a running task. What is left out stays as it was. Answered by Done.
struct ReportTask {
  AppId job;
  TaskKey task;
  std::optional<double> fraction;
  std::optional<std::string> line;
  BOBBIN_FIELDS(job, task, fraction, line)
};

// Answered by Note, whose text is the work (see Deposit) of one of the caller's jobs, or empty.
struct ReadOrder {
  AppId job;
  BOBBIN_FIELDS(job)
};

// Acts on one task of a submitted or foreground job, or with the key 0 on all that run. Answered by
// Done at once.
struct SteerTask {
  enum class Action : std::uint8_t {
    kSignal,   // its first process, and leaves it running
    kCancel,   // whether it runs or waits: it ends as kStopped, and is not retried
    kRequeue,  // stops it as kPreempted, so that it runs again with a new try and a new time limit
  };
  AppId job;
  TaskKey task;
  Action action = Action::kCancel;
  std::int32_t signal = 0;
  BOBBIN_FIELDS(job, task, action, signal)
};

// Has the server make way for a new one, which takes its tasks over. Answered by Done, and then
// the socket closes. SIGUSR1 does the same.
struct Restart {
  BOBBIN_FIELDS()
};

}  // namespace bobbin::control
