// What the NodeManagers are told, and what they report. Everything here happens on the server's
// event loop.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/channel/wire.h"
#include "core/model/demand.h"
#include "core/model/gpus.h"
#include "core/model/ids.h"
#include "core/protocol/task.h"

namespace bobbin {

// Strongest first. docs/isolation.md says what each enforces.
enum class IsolationLevel : std::uint8_t { kCgroup, kTracked, kProcess };
std::string_view name(IsolationLevel level);

// It decides which variables name a GPU. One of an unknown make is named in all.
enum class GpuMake : std::uint8_t { kUnknown, kNvidia, kAmd };

struct Gpu {
  std::string id;  // as its runtime takes it: a UUID, or else a number
  GpuMake make = GpuMake::kUnknown;
  std::string model;                // may be empty
  std::vector<std::uint32_t> numa;  // the NUMA nodes that it is near; empty if that is unknown
  BOBBIN_FIELDS(id, make, model, numa)

  friend bool operator==(const Gpu&, const Gpu&) = default;
};

struct NodeInfo {
  NodeId id;
  std::string name;                 // "node0"
  std::uint32_t rack = 0;           // its package
  std::vector<std::uint32_t> cpus;  // the kernel's numbers, hardware threads included
  std::vector<std::uint32_t> numa;  // the kernel's numbers
  Resource capacity;
  std::vector<Gpu> gpus;          // in the order of a GpuSet's bits
  std::uint32_t sized_kinds = 0;  // bit n: capacity[n] is a named resource that is counted in MB
  BOBBIN_FIELDS(id, name, rack, cpus, numa, capacity, gpus, sized_kinds)
};

// Measured, as against granted.
struct NodeUsage {
  std::int64_t memory_bytes = 0;
  std::int64_t millicores = 0;
};

// One node's contribution to a container.
struct ContainerPart {
  NodeId node;
  Resource reserved;
  GpuSet gpus = 0;
};

struct ContainerStart {
  ContainerId container;
  AppId app;
  // One, unless it spans nodes. If their cores add up to a whole number, each part's are whole and
  // become the container's own; otherwise each part runs on its node's shared cores.
  std::vector<ContainerPart> parts;
  Limit limit;
  Launch launch;
  std::string note;  // for a later server: see Survivor
};

// What the nodes need of a job beside its JobContext.
struct JobTerms {
  bool live_output = false;        // see Output
  std::optional<Account> account;  // to run its tasks as, if not the server's own
  std::string note;                // for a later server: see Survivors
  BOBBIN_FIELDS(live_output, account, note)
};

// A task of an earlier server that still runs, or whose exit that server had not settled.
struct Survivor {
  std::size_t number = 0;  // its place among all
  AppId app;
  TaskTry task;
  std::vector<ContainerPart> parts;
  Limit limit;
  std::string note;
  std::optional<TaskExit> exit;

  [[nodiscard]] Resource size() const {
    Resource sum;
    for (const ContainerPart& part : parts) sum += part.reserved;
    return sum;
  }
};

struct Survivors {
  std::vector<Survivor> tasks;        // those of one launcher that have ended are in that order
  std::map<AppId, std::string> jobs;  // the notes of those that had not been removed
};

// The ResourceManager as a node sees it. No call re-enters the NodeManagers.
class ResourceTracker {
 public:
  virtual ~ResourceTracker() = default;

  // At start, and again when a node that was fenced returns to service.
  virtual void register_node(const NodeInfo& node) = 0;
  // On a timer while the node has containers. A busy node that stops reporting is LOST.
  virtual void report(NodeId node, NodeUsage usage) = 0;
  // Exactly once for every start, when none of its processes is left and its cores are free.
  virtual void container_exited(ContainerId container, TaskExit exit) = 0;
};

}  // namespace bobbin
