// A workload, whatever file it came from: plain data that a replay only reads, so that several
// may share one. docs/traces.md says how each format becomes this.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/clock.h"
#include "core/base/result.h"
#include "core/model/resource.h"

namespace bobbin::sim {

// No one arrival, duration or delay is longer, so that a few may be added within a Duration.
inline constexpr Duration kLongestTraceTime = std::chrono::years(30);
// A trace with more is refused: a replay keeps a record of each.
inline constexpr std::int64_t kMaxTraceJobs = 10'000'000;
inline constexpr std::int64_t kMaxTraceTasks = 200'000'000;

enum class TraceFormat : std::uint8_t { kSls, kRumen, kSynth, kSwf, kHistory };

inline constexpr std::uint32_t kAnyHost = UINT32_MAX;

// Tasks of one job that are alike.
struct TaskGroup {
  Duration duration{};            // may be zero
  Duration delay{};               // not asked for sooner than this after the job's AM starts
  std::uint32_t count = 1;        // at least one
  std::uint32_t size = 0;         // in Trace::sizes
  std::uint32_t host = kAnyHost;  // in Trace::hosts; a preference only
  std::int16_t priority = 0;      // of the ask: lower goes first, and none is negative
  std::uint8_t stage = 0;         // asked for once the job's tasks of lower stages have all ended
};

struct TraceJob {
  std::string id;
  Duration arrival{};                   // the first job's is zero
  Duration estimate{};                  // how long its owner expects a task to run, at most
  std::uint32_t line = 0;               // where it starts in the file, if there is one
  std::uint32_t queue = 0;              // in Trace::queues
  std::uint32_t user = 0;               // in Trace::users
  std::int32_t priority = 0;            // of the application: higher goes first
  std::optional<std::uint32_t> master;  // its AM's size, in Trace::sizes
  std::uint32_t first_group = 0;        // copies of a job share their groups
  std::uint32_t group_count = 0;        // at least one
  bool native = false;                  // as `bobbin run` asks, and not as a YARN application does
  std::uint32_t max_running = 0;        // containers at once; zero is no limit
};

// A job is not given to the scheduler until its parent has ended, however that is. With
// `each_task`, it may start one task for each that its parent has finished.
struct Dependency {
  std::uint32_t child = 0;  // these two in Trace::jobs
  std::uint32_t parent = 0;
  bool each_task = false;
};

// A job of the file that is not among Trace::jobs.
struct SkippedJob {
  std::string id;
  std::uint32_t line = 0;
  std::string reason;  // "its run time is unknown (-1)"
};

struct TraceHost {
  std::string name;  // "node1"
  std::string rack;  // "default-rack"
};

// The machines that a file speaks of.
struct TraceCluster {
  struct Node {
    TraceHost host;
    Resource size;
  };
  std::vector<Node> nodes;
  std::vector<std::string> warnings;  // of a topology file; a trace has its own
};

struct Trace {
  std::string file;  // for messages
  TraceFormat format = TraceFormat::kSls;
  std::vector<TraceJob> jobs;     // by arrival, and then as in the file
  std::vector<TaskGroup> groups;  // a job's are adjacent, and ordered by stage
  // Each distinct value once. An SWF size is whole cores and no memory.
  std::vector<Resource> sizes;
  std::vector<std::string> queues;  // as written; "default" if the file names none
  std::vector<std::string> users;
  std::vector<std::vector<std::string>> user_groups;  // by user, if the trace knows them
  std::vector<Dependency> dependencies;
  std::vector<TraceHost> hosts;
  // Where the trace runs unless the user says otherwise; no nodes if it does not say. An SWF
  // log's is one node with all its processors, and 1 GB for each.
  TraceCluster cluster;
  std::vector<SkippedJob> skipped;
  std::vector<std::string> warnings;  // what the file says that a replay does not honour

  [[nodiscard]] std::span<const TaskGroup> groups_of(const TraceJob& job) const {
    return std::span(groups).subspan(job.first_group, job.group_count);
  }
  [[nodiscard]] std::uint64_t tasks_of(const TraceJob& job) const {
    std::uint64_t tasks = 0;
    for (const TaskGroup& group : groups_of(job)) tasks += group.count;
    return tasks;
  }
};

// What a file may leave out. The defaults are those of Hadoop's SLS.
struct TraceOptions {
  std::optional<std::uint64_t> seed;            // for SYNTH, in place of its rand_seed
  Resource node = Resource::of(10240, 10'000);  // yarn.sls.nm.*
  Resource task = Resource::of(1024, 1000);     // yarn.sls.container.*
  Resource master = Resource::of(1024, 1000);   // yarn.sls.am.container.*
};

// Reads a trace in any format, plain or gzipped. A `path` of "-" is standard input. Errors,
// warnings, reasons, ids and names are already printable().
Result<Trace> read_trace(const std::string& path, const TraceOptions& options = {});
Result<Trace> parse_trace(std::string text, const std::string& file,
                          const TraceOptions& options = {});

// Reads SLS's topology file, nodes.json.
Result<TraceCluster> read_nodes(const std::string& path, const TraceOptions& options = {});

// The defaults, with the sizes that sls-runner.xml in `folder` sets, if there is one.
Result<TraceOptions> read_sls_options(const std::string& folder);

std::string_view format_name(TraceFormat format);  // "SLS", "Rumen", "SYNTH", "SWF", "history"

}  // namespace bobbin::sim
