// What a client and the server say over the server's Unix socket: a greeting, then one request at a
// time. After a Submit is Accepted, the socket is only its channel's doorbell (am.h).
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/channel/wire.h"
#include "core/model/lifecycle.h"
#include "core/protocol/am.h"
#include "core/protocol/node.h"

namespace bobbin::control {

// Raised by any change to a message here or in am.h, or to the channel's layout.
inline constexpr std::uint32_t kProtocolVersion = 1;

// The first frame each way. The layout of these two never changes, so that any two versions can
// tell that they differ.
struct Hello {
  std::uint32_t protocol = kProtocolVersion;
  std::string release = BOBBIN_VERSION;
  BOBBIN_FIELDS(protocol, release)
};

enum class Verdict : std::uint8_t {
  kWelcome,       // a ServerInfo frame follows
  kRetiring,      // the server is exiting, being idle and older or told to stop: start another
  kIncompatible,  // another protocol, and the server is busy or newer
  kWrongUser,
};

struct Greeting {
  Verdict verdict = Verdict::kWelcome;
  std::uint32_t protocol = kProtocolVersion;
  std::string release = BOBBIN_VERSION;
  std::int32_t pid = 0;
  BOBBIN_FIELDS(verdict, protocol, release, pid)
};

// The options that shape a server. From a caller, empty means "whatever runs"; from the server,
// each is the value in force, with absolute paths.
struct ServerFlags {
  std::string conf;
  std::string carve;
  std::string nodes;
  std::string topology;
  std::string isolation;
  BOBBIN_FIELDS(conf, carve, nodes, topology, isolation)
};

struct ServerInfo {
  std::int32_t pid = 0;
  std::string home;  // the folder with its state
  ServerFlags flags;
  std::string policy;
  IsolationLevel isolation = IsolationLevel::kProcess;
  std::vector<std::string> advice;  // what is not enforced and how to get it, a sentence each
  std::uint32_t node_count = 0;
  Resource capacity;
  std::int64_t idle_millicores = 0;         // whole cores on which no task runs at this moment
  std::vector<std::string> resource_names;  // of capacity's named kinds
  std::vector<std::string> warnings;        // Settings::warnings
  std::uint64_t mounts = 0;                 // its mount_namespace()
  std::vector<std::uint32_t> groups;        // its own_groups()
  BOBBIN_FIELDS(pid, home, flags, policy, isolation, advice, node_count, capacity, idle_millicores,
                resource_names, warnings, mounts, groups)
};

// Submits a job and registers the caller as its AM. Carries three descriptors if
// context.own_streams. Answered by Accepted.
struct Submit {
  std::string name;
  std::string queue;              // empty is the default queue
  std::int32_t priority = 0;      // larger first
  std::uint32_t max_running = 0;  // containers at once; zero is no limit
  JobContext context;
  BOBBIN_FIELDS(name, queue, priority, max_running, context)
};

// Answered by Jobs: the one named, or with id 0 all that the server remembers, oldest first.
struct ListJobs {
  AppId job;
  BOBBIN_FIELDS(job)
};

// Answered by Nodes.
struct ListNodes {
  BOBBIN_FIELDS()
};

// Answered by Done once no process of the job is left, or at once if it had already ended.
struct Cancel {
  AppId job;
  BOBBIN_FIELDS(job)
};

// Refused while jobs run, unless forced. Answered by Done; the socket closes as the server exits.
struct Shutdown {
  bool force = false;
  BOBBIN_FIELDS(force)
};

using Call = std::variant<Submit, ListJobs, ListNodes, Cancel, Shutdown>;

// Any call's answer.
struct Failure {
  std::string what;
  std::string remedy;
  BOBBIN_FIELDS(what, remedy)
};

struct Done {
  BOBBIN_FIELDS()
};

// Carries the channel's memfd.
struct Accepted {
  AppId job;
  std::string output_dir;  // made when a task first leaves output
  BOBBIN_FIELDS(job, output_dir)
};

enum class JobState : std::uint8_t { kWaiting, kRunning, kSucceeded, kFailed, kCancelled };
std::string_view name(JobState state);

struct JobInfo {
  AppId id;
  std::string name;
  std::string queue;
  UserId user;
  std::int32_t priority = 0;
  JobState state = JobState::kWaiting;
  am::Progress tasks;
  std::uint64_t running = 0;  // containers
  Resource granted;
  WaitReason waiting = WaitReason::kNone;
  Duration elapsed{};      // from submission until now or its end
  std::string diagnostic;  // why the server ended it, if it did
  BOBBIN_FIELDS(id, name, queue, user, priority, state, tasks, running, granted, waiting, elapsed,
                diagnostic)
};

struct Jobs {
  std::vector<JobInfo> jobs;
  BOBBIN_FIELDS(jobs)
};

struct NodeStatus {
  NodeInfo info;
  NodeState state = NodeState::kNew;
  std::uint32_t containers = 0;
  Resource granted;
  NodeUsage used;
  BOBBIN_FIELDS(info, state, containers, granted, used)
};

struct Nodes {
  std::vector<NodeStatus> nodes;
  BOBBIN_FIELDS(nodes)
};

using Answer = std::variant<Failure, Done, Accepted, Jobs, Nodes>;

}  // namespace bobbin::control
