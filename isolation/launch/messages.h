// What the server and a launcher say over their socket. A task costs one message each way.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "core/model/demand.h"
#include "core/protocol/node.h"
#include "isolation/cgroup/files.h"

namespace bobbin::launcher {

// A launcher's only argument. Raised by any change here, since a running server may start a
// launcher that was installed after it. A server also meets launchers that were installed before
// it, and sends them no AddJob and no Start: the other messages may change only if it still speaks
// the older ones.
inline constexpr const char* kProtocol = "5";
inline constexpr const char* kOlderProtocol = "4";  // whose tasks are adopted too
inline constexpr int kSocketFd = 3;
inline constexpr int kListenerFd = 4;  // for the next server

// Every open descriptor slows a launch, and a slot keeps up to five. A core with more tasks than
// this gets another launcher.
inline constexpr std::size_t kMaxTasks = 64;

// The first process of each slot's task, or zero, in memory that the server can read. The kernel
// writes a pid before that process runs, so a launcher cannot die with a task unrecorded.
struct Roster {
  struct Line {
    pid_t leader = 0;
    Duration born{};  // since the boot, which tells it from a later process with its number
  };
  pid_t launcher = 0;
  std::array<Line, kMaxTasks> slots;
};

// The first message. Carries the roster's file. A later server reads it as core/channel/stored.h
// says.
struct Setup {
  std::string name;  // its cgroups are NAME.SLOT
  std::string node;
  std::vector<std::uint32_t> cpus;
  std::string node_group;  // these two are empty at the process level
  std::string span_group;
  Controllers controllers;
  std::string log_dir;  // the launcher removes these two, which may be the same
  std::string scratch_dir;
  std::int64_t max_processes = 0;
  Duration kill_grace{};
  Duration report_interval{};
  bool shared = false;  // a job without an account is then refused, and not run as root
  bool has_gpus = false;
  BOBBIN_FIELDS(name, node, cpus, node_group, span_group, controllers, log_dir, scratch_dir,
                max_processes, kill_grace, report_interval, shared, has_gpus)
};

// Before the job's first Start. Carries three descriptors if context.own_streams.
struct AddJob {
  AppId app;
  JobContext context;
  std::string output_dir;
  JobTerms terms;
  BOBBIN_FIELDS(app, context, output_dir, terms)
};

struct RemoveJob {
  AppId app;
  BOBBIN_FIELDS(app)
};

// What one node's books say of a task. A launcher only keeps it for the next server.
struct Booking {
  NodeId node;
  Resource reserved;
  std::vector<std::uint32_t> owned;  // cores
  BOBBIN_FIELDS(node, reserved, owned)
};

struct Grant {
  std::vector<std::uint32_t> cpus;
  // For its job's memory policy, which by default binds to them. Empty leaves memory as it is.
  std::vector<std::uint32_t> numa;
  std::int64_t millicores = 0;
  Limit limit;
  bool spans = false;
  std::vector<Booking> bookings;
  BOBBIN_FIELDS(cpus, numa, millicores, limit, spans, bookings)
};

struct Devices {
  struct OfNode {
    NodeId node;
    GpuSet gpus = 0;
  };
  std::vector<Gpu> gpus;
  std::int64_t share = 0;    // of each, in thousandths
  std::vector<OfNode> sets;  // the same as the books have them, kept for the next server
  BOBBIN_FIELDS(gpus, share, sets)
};

struct Start {
  ContainerId container;
  AppId app;
  Grant grant;
  Launch launch;
  std::string note;
  std::uint32_t threads = 0;  // that its own cores have
  Devices devices;
  BOBBIN_FIELDS(container, app, grant, launch, note, threads, devices)
};

struct Stop {
  ContainerId container;
  std::int32_t signal = 0;
  BOBBIN_FIELDS(container, signal)
};

struct Signal {
  ContainerId container;
  std::int32_t signal = 0;
  bool to_all = false;  // of its processes, and not only the first
  BOBBIN_FIELDS(container, signal, to_all)
};

// Kills a task because the polled use of all tasks has passed the overall cap.
struct Evict {
  ContainerId container;
  BOBBIN_FIELDS(container)
};

struct Repin {
  ContainerId container;
  std::vector<std::uint32_t> cpus;
  BOBBIN_FIELDS(container, cpus)
};

// Answered by Resized, unless the task has ended. Its memory stays bound, or unbound, as it is.
struct Resize {
  ContainerId container;
  Grant grant;
  BOBBIN_FIELDS(container, grant)
};

// The oldest exits that the launcher still keeps are stored, and it may forget them.
struct Settled {
  std::uint64_t exits = 0;
  BOBBIN_FIELDS(exits)
};

// When the socket closes, the launcher waits for the next server, unless it has no task and keeps
// no exit, or its folder is gone. Then it kills what is left, cleans up and exits.
using Order =
    std::variant<Setup, AddJob, RemoveJob, Start, Stop, Signal, Evict, Repin, Resize, Settled>;

struct Exited {
  ContainerId container;
  TaskExit exit;
  BOBBIN_FIELDS(container, exit)
};

struct TaskUsage {
  ContainerId container;
  std::int64_t memory_bytes = 0;
  std::int64_t millicores = 0;
};

// Every report interval in which the launcher had a task.
struct Usage {
  std::vector<TaskUsage> tasks;
  std::int64_t ended_millicores = 0;  // used by those that ended within the interval
  BOBBIN_FIELDS(tasks, ended_millicores)
};

struct Resized {
  ContainerId container;
  BOBBIN_FIELDS(container)
};

// A task from its Start until it is Settled.
struct Entry {
  ContainerId container;
  AppId app;
  TaskTry task;
  Grant grant;
  std::string note;
  std::optional<TaskExit> exit;
  BOBBIN_FIELDS(container, app, task, grant, note, exit)
};

// Follows the Entry of a running task that has GPUs.
struct Equipped {
  Devices devices;
  BOBBIN_FIELDS(devices)
};

struct JobNote {
  AppId app;
  std::string note;
  BOBBIN_FIELDS(app, note)
};

struct CensusDone {
  BOBBIN_FIELDS()
};

// A server that connects hears the last four first: every job, every exit in order, every running
// task, and the end. From then on no order of an earlier server is obeyed.
using News = std::variant<Exited, Usage, Resized, JobNote, Entry, CensusDone, Equipped>;

}  // namespace bobbin::launcher
