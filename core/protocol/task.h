// A task on its way out and back: what to run, in which surroundings, and how it ended. Shared by
// the AM protocol and the node protocol.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/clock.h"
#include "core/base/digest.h"
#include "core/base/result.h"
#include "core/channel/wire.h"
#include "core/model/ids.h"
#include "core/model/reasons.h"

namespace bobbin {

// One of setrlimit's limits.
struct ProcessLimit {
  std::uint64_t resource = 0;
  std::uint64_t soft = 0;
  std::uint64_t hard = 0;
};

// Where a task's memory comes from. By default it is bound to its nodes if it has a limit, and
// otherwise prefers them. These numbers are stored.
enum class MemoryPolicy : std::uint8_t { kDefault, kBind, kPrefer, kInterleave };

// What all tasks of a job inherit from its submitter. It is sent once, and stored for a
// submitted job (core/channel/stored.h).
struct JobContext {
  std::string directory;                 // absolute
  std::vector<std::string> environment;  // NAME=VALUE; the grant's variables replace these
  std::vector<std::string> overrides;    // NAME=VALUE; these replace both
  std::uint32_t umask = 022;
  std::int32_t nice = 0;
  std::vector<ProcessLimit> limits;
  // Three descriptors came with the job, and are its tasks' standard input, output and error.
  // Otherwise the input is empty, and the output goes to files.
  bool own_streams = false;
  // Which of those three (0 to 2) becomes a task's controlling terminal, or -1.
  std::int32_t terminal = -1;

  MemoryPolicy memory_policy = MemoryPolicy::kDefault;
  // Its thread counts and MPI slots are of its cores' hardware threads, and not of its cores.
  bool smt = false;
  // An MPI task's processes, which divide its cores. Zero leaves a slot for each core.
  std::uint32_t ranks = 0;
  // Bytes a second for each task, on the disk that holds `disk`, or else `directory`. Zero is free.
  std::int64_t read_rate = 0;
  std::int64_t write_rate = 0;
  std::string disk;
  // If not zero, a task's first process is sent this, so long before its time limit.
  std::int32_t warning_signal = 0;
  Duration warning_lead{};
  bool append_output = false;  // see Launch::out_path

  BOBBIN_FIELDS(directory, environment, overrides, umask, nice, limits, own_streams, terminal,
                memory_policy, smt, ranks, read_rate, write_rate, disk, warning_signal,
                warning_lead, append_output)
};

// The calling process's directory, environment, umask, niceness and limits.
Result<JobContext> current_job_context();

// Whom a shared server's tasks run as. It comes from the kernel, never from a message.
struct Account {
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  std::vector<std::uint32_t> groups;
  BOBBIN_FIELDS(uid, gid, groups)
};

// Of an item, the store keeps this much.
inline constexpr std::size_t kMaxStoredItemBytes = 1024;

struct Launch {
  TaskTry task;
  std::vector<std::string> arguments;    // the first is looked up in the task's PATH
  Duration time_limit{};                 // zero is none
  std::vector<std::string> environment;  // NAME=VALUE; for this task alone, over all of its job's

  std::string item;  // what its user knows it by
  Digest identity;   // the same for the same work in one folder, for --resume; or zero

  // Files that take its output instead of bobbin's logs, absolute or from its job's directory. They
  // and their folders are made as its user, and may be one file. Empty leaves that stream as it is.
  std::string out_path;
  std::string err_path;

  BOBBIN_FIELDS(task, arguments, time_limit, environment, item, identity, out_path, err_path)
};

// Where an ended task's output lies, in its job's output folder.
struct Output {
  std::uint64_t out_bytes = 0;
  std::uint64_t err_bytes = 0;
  // If set, standard output and then standard error start at `offset` in kJoinedOutputFile.
  // Otherwise each that is not empty is a file of its own, named by output_file(). So is the output
  // of a submitted job's task while it runs, from its first tenth of a second on.
  bool joined = false;
  std::uint64_t offset = 0;

  BOBBIN_FIELDS(out_bytes, err_bytes, joined, offset)
};

inline constexpr const char* kJoinedOutputFile = "output";

// Stands before each task's bytes in kJoinedOutputFile, so that the file is its own index.
struct JoinedOutputHeader {
  TaskTry task;
  std::uint64_t out_bytes = 0;
  std::uint64_t err_bytes = 0;
};
static_assert(sizeof(JoinedOutputHeader) == 32);

enum class Stream : std::uint8_t { kOut, kErr };

// "7.1.out"
std::string output_file(TaskTry task, Stream stream);

struct TaskExit {
  EndReason reason = EndReason::kExited;
  std::int32_t exit_code = 0;  // as a shell gives it: 128 + n after signal n
  std::int32_t signal = 0;     // the one that ended its first process, if any
  Duration wall_time{};
  Duration cpu_time{};
  std::int64_t peak_memory_bytes = 0;
  std::uint32_t busy_threads = 0;  // the most that were seen runnable in two samples in a row
  Output output;
  std::string detail;  // cause and remedy, where the reason alone does not tell them

  [[nodiscard]] bool succeeded() const { return reason == EndReason::kExited && exit_code == 0; }
  [[nodiscard]] bool blameless() const {
    return reason == EndReason::kLost || reason == EndReason::kPreempted;
  }

  BOBBIN_FIELDS(reason, exit_code, signal, wall_time, cpu_time, peak_memory_bytes, busy_threads,
                output, detail)
};

}  // namespace bobbin
