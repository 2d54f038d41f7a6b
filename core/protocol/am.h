// What an ApplicationMaster and the server tell each other through their channel, once the job is
// submitted (control.h). Messages are handled in order. docs/protocol.md has the whole exchange.
#pragma once

#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/channel/wire.h"
#include "core/model/locality.h"
#include "core/model/resource.h"
#include "core/protocol/task.h"

namespace bobbin::am {

// Ask ids are below this. An AM with more sizes gives a finished ask's id to the next.
inline constexpr std::uint32_t kMaxAsks = 16384;
// Launches that one job may have enqueued and not yet started, and their arguments' total size.
// Enough to keep 256 cores fed through a few milliseconds without the AM.
inline constexpr std::size_t kMaxQueuedLaunches = 4096;
inline constexpr std::size_t kMaxQueuedBytes = 32 << 20;
// Nodes and racks that all of one job's asks may name: 256 asks that each name 256 nodes.
inline constexpr std::size_t kMaxPlaces = 1 << 16;
// Resizes of one job that its nodes have yet to carry out. More are refused.
inline constexpr std::size_t kMaxResizes = 4096;
// A century: no use of a limit, and far from overflowing a deadline.
inline constexpr Duration kMaxTimeLimit = std::chrono::years(100);

// Where all containers of an ask should lie. Those with other wishes take another ask id.
struct Where {
  std::vector<NodeId> nodes;         // best; their racks are then second best
  std::vector<std::uint32_t> racks;  // second best. A rack is a package: see NodeInfo
  bool strict = false;               // only the nodes and racks that are named will do
  std::string label;                 // of the nodes; empty is the job's
  BOBBIN_FIELDS(nodes, racks, strict, label)

  friend bool operator==(const Where&, const Where&) = default;
};

// Sets how many containers of one size the AM wants. `total` counts every container ever granted
// under this id as well as those still wanted, so a grant that crosses this message is neither lost
// nor repeated. A grant that comes back unused still counts: to replace it, raise the total.
// Change an id's size only when nothing is outstanding or enqueued under it.
struct Ask {
  AskId id;
  Resource size;              // see Request
  bool elastic = false;       // see Request
  std::int32_t priority = 0;  // among this job's asks, smaller first; then by id
  std::uint64_t total = 0;
  Where where;
  // Above 1, containers are granted so many at once or not at all, and any rest waits for more.
  std::uint32_t gang = 1;
  Locality together = Locality::kAnywhere;  // each gang on any one node, or in any one rack
  // No task runs longer in these containers, so they may use room that is set aside for a later
  // time. Zero is no limit.
  Duration time_limit{};
  BOBBIN_FIELDS(id, size, elastic, priority, total, where, gang, together, time_limit)
};

// Leaves a launch with the server for the next grant of an ask, which then starts without a round
// trip: the AM hears Started, not Granted. It does not change the ask's total.
struct Enqueue {
  AskId ask;
  Launch launch;
  BOBBIN_FIELDS(ask, launch)
};

// Runs a task in a granted container. A task and try that was started or enqueued before is not run
// again, and a fresh container offered for it is released. If the container is already gone, its
// Completed is on the way, names no task, and the same try may be started elsewhere.
struct Start {
  ContainerId container;
  Launch launch;
  BOBBIN_FIELDS(container, launch)
};

// Gives a container back, stopping its task if it has one.
struct Release {
  ContainerId container;
  BOBBIN_FIELDS(container)
};

// Sends `signal` to a running task's processes, and SIGKILL after the grace period.
struct Stop {
  TaskKey task;
  std::int32_t signal = SIGTERM;
  BOBBIN_FIELDS(task, signal)
};

// Sends `signal` to a running task's first process, as kill would, and leaves it running.
struct Signal {
  TaskKey task;
  std::int32_t signal = SIGUSR1;
  BOBBIN_FIELDS(task, signal)
};

// Changes the size of a container, started or not. It shrinks at once; to grow, it waits its turn
// for room on its own node. Answered by Resized or NotResized, unless a later Resize replaces it
// while it waits or the container ends first.
struct Resize {
  ContainerId container;
  Resource size;         // see Request
  bool elastic = false;  // see Request
  BOBBIN_FIELDS(container, size, elastic)
};

// Answered by Headroom.
struct AskHeadroom {
  BOBBIN_FIELDS()
};

// Refuses a node for further grants, or accepts it again.
struct Blacklist {
  NodeId node;
  bool refuse = true;
  BOBBIN_FIELDS(node, refuse)
};

// For `bobbin status`. Tasks, not tries.
struct Progress {
  std::uint64_t total = 0;  // known so far
  std::uint64_t succeeded = 0;
  std::uint64_t failed = 0;
  std::uint64_t cancelled = 0;  // one by one, or as the tasks that they follow did not succeed
  BOBBIN_FIELDS(total, succeeded, failed, cancelled)
};

enum class Outcome : std::uint8_t { kSucceeded, kFailed, kCancelled };

// Ends the job: drops its asks and enqueued launches, and stops its tasks. Their Completed messages
// follow, then Finished.
struct Finish {
  Outcome outcome = Outcome::kSucceeded;
  std::string why;  // for `bobbin status`, if its tasks do not tell
  BOBBIN_FIELDS(outcome, why)
};

// Stores the result of a task that needs no container: it cannot run, or need not.
struct Checkpoint {
  TaskKey task;
  std::string item;
  TaskExit exit;
  BOBBIN_FIELDS(task, item, exit)
};

// Answered by Peaks, once for all that are sent before the answer.
struct AskPeaks {
  BOBBIN_FIELDS()
};

using ToServer = std::variant<Ask, Enqueue, Start, Release, Stop, Signal, Blacklist, Progress,
                              Finish, Resize, AskHeadroom, Checkpoint, AskPeaks>;

// A container for the AM to start or release. Left alone, it expires.
struct Granted {
  ContainerId container;
  AskId ask;
  NodeId node;                              // the first, if it spans several
  Locality locality = Locality::kAnywhere;  // which of the ask's wishes it meets
  BOBBIN_FIELDS(container, ask, node, locality)
};

// A task was handed to its node.
struct Started {
  ContainerId container;
  AskId ask;
  TaskTry task;
  bool drawn = false;  // from the ask's queue: this is the first word of its grant
  BOBBIN_FIELDS(container, ask, task, drawn)
};

// The last word of every container of which the AM has heard. Its resources are already free, and
// no grant that uses them is announced before this message.
struct Completed {
  ContainerId container;
  AskId ask;
  TaskTry task;  // the key is 0 if no Started was sent for it
  TaskExit exit;
  BOBBIN_FIELDS(container, ask, task, exit)
};

// Another queue is owed this container's resources. Unless it has ended by `deadline`, or the
// policy has changed its mind, it is stopped then and ends as kPreempted.
struct Doomed {
  ContainerId container;
  TaskTry task;  // the key is 0 if it has none
  Instant deadline;
  BOBBIN_FIELDS(container, task, deadline)
};

// The new size is in force: a running task may use it from now on.
struct Resized {
  ContainerId container;
  Resource size;
  BOBBIN_FIELDS(container, size)
};

struct NotResized {
  ContainerId container;
  std::string why;
  BOBBIN_FIELDS(container, why)
};

// How much more the job could be granted now, within its queue's and its user's limits.
struct Headroom {
  Resource amount;
  BOBBIN_FIELDS(amount)
};

// The ask could never be granted, so it stands as it did before. Its enqueued launches are dropped.
struct Refused {
  AskId ask;
  std::string why;
  BOBBIN_FIELDS(ask, why)
};

// The server is ending the job, as Finish would: it was cancelled, the server is stopping, or the
// AM broke the protocol.
struct Ending {
  std::string why;
  BOBBIN_FIELDS(why)
};

// No process of the job is left. Its output folder stays until the AM disconnects.
struct Finished {
  BOBBIN_FIELDS()
};

// What a running task has said with `bobbin progress`.
struct Reported {
  TaskKey task;
  std::optional<double> fraction;  // from 0 to 1
  std::string line;
  BOBBIN_FIELDS(task, fraction, line)
};

// The stored results of the tasks from `first` to `last`, which are alike.
struct Recalled {
  TaskKey first;
  TaskKey last;
  std::uint64_t tries = 0;
  bool succeeded = false;      // its latest try
  std::uint32_t failures = 0;  // these two since the job was last rerun
  std::uint32_t losses = 0;
  std::uint32_t shortages = 0;  // those of the failures that ran out of memory
  std::int64_t short_mb = 0;    // the limit of the latest of them
  bool dropped = false;         // its user has cancelled it
  BOBBIN_FIELDS(first, last, tries, succeeded, failures, losses, shortages, short_mb, dropped)
};

// A try that an earlier attempt or server started. Its Completed will come, perhaps at once.
struct Adopted {
  ContainerId container;  // 0 if it has ended
  TaskTry task;
  Resource size;  // while it runs
  BOBBIN_FIELDS(container, task, size)
};

// An AM that attaches to a job has no ask, no grant and nothing enqueued. It hears Recalled for a
// submitted job's results, Adopted for each try that runs and each of its doubts that has ended,
// and then this. Any other try may be started: it never ran, or its processes are dead.
struct Resynced {
  BOBBIN_FIELDS()
};

// For a job that follows another task by task: those from `first` to `last` have succeeded there.
struct ParentSucceeded {
  TaskKey first;
  TaskKey last;
  BOBBIN_FIELDS(first, last)
};

// No more will.
struct ParentEnded {
  BOBBIN_FIELDS()
};

// Its user has cancelled this task. If it runs it is being stopped, and otherwise it will not
// start.
struct Dropped {
  TaskKey task;
  BOBBIN_FIELDS(task)
};

// A try that succeeded or ran out of memory.
struct Peak {
  std::uint64_t item = 0;  // the low half of the digest of Launch::item
  std::int64_t used_mb = 0;
  std::int64_t limit_mb = 0;  // zero if it had none
  Duration wall_time{};
  bool short_of_memory = false;
  BOBBIN_FIELDS(item, used_mb, limit_mb, wall_time, short_of_memory)
};

// From this user's latest jobs with this job's name, itself included. The latest try comes first.
struct Peaks {
  std::vector<Peak> tries;
  BOBBIN_FIELDS(tries)
};

using FromServer = std::variant<Granted, Started, Completed, Refused, Ending, Finished, Doomed,
                                Resized, NotResized, Headroom, Reported, Recalled, Adopted,
                                Resynced, ParentSucceeded, ParentEnded, Peaks, Dropped>;

}  // namespace bobbin::am
