// The server's settings: bobbin.toml, overridden by flags. docs/configuration.md lists the keys.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/clock.h"
#include "core/base/result.h"
#include "core/protocol/control.h"

namespace bobbin {

enum class Carve : std::uint8_t { kNuma, kL3, kCore, kMachine };

struct NamedResource {
  std::string name;
  std::int64_t amount = 0;  // on the whole machine

  friend bool operator==(const NamedResource&, const NamedResource&) = default;
};

struct MachineSettings {
  Carve carve = Carve::kNuma;
  std::uint32_t nodes = 0;  // if not zero, carve into this many instead
  std::string topology;     // an hwloc XML file or synthetic string; empty is this machine
  // What all tasks together may use. Zero is what the server is allowed, less a margin.
  std::int64_t memory_mb = 0;
  std::vector<NamedResource> resources;  // at most kMaxNamedResources
  // What each node declares, whatever the machine has. Zero is its share of the machine.
  std::int64_t node_memory_mb = 0;
  std::uint32_t node_cores = 0;
  bool shares_cores = false;  // with node_cores: even if there are enough to divide

  bool threads = false;          // each hardware thread counts as a core
  std::uint32_t keep_cores = 0;  // physical cores on which no task runs
  // The resources whose amounts were given as sizes, and are in MB.
  std::vector<std::string> sized_resources;
  std::optional<std::vector<Gpu>> declared_gpus;  // in place of those that would be found
  // Those to hand out: the declared ones, until find_gpus() has looked. If there are any,
  // `resources` has kGpuName.
  std::vector<Gpu> gpus;
  std::string gpu_remark;  // a sentence on those that are left out, if any
};

struct IsolationSettings {
  // The level to use, or to fail without. Unset takes the strongest that the host allows.
  std::optional<IsolationLevel> level;
  std::int64_t max_processes = 16384;             // for each task, threads included
  Duration kill_grace = std::chrono::seconds(5);  // from SIGTERM to SIGKILL
  Duration report_interval = std::chrono::seconds(1);
  Duration node_retry = std::chrono::seconds(60);  // until a LOST node registers again
  std::string scratch;  // where tasks' TMPDIRs are made; empty is the server's home
};

struct QueueSettings {
  std::string path;  // "root.lab.urgent"; parents that are not listed have weight 1
  double weight = 1;
};

struct LabelSettings {
  std::string name;
  std::vector<std::string> nodes;  // "node0"; only the server can tell whether they exist
  bool exclusive = true;
  std::string where;  // file, line and key, for errors about `nodes`
};

struct SchedulerSettings {
  // Checked by the scheduler, which knows the names. Empty leaves the choice to Hadoop's files.
  std::string policy;
  std::string policy_where;           // file, line and key, for that check
  std::vector<QueueSettings> queues;  // root.default always exists
  std::vector<LabelSettings> labels;
  Duration node_timeout = std::chrono::seconds(60);
  Duration container_expiry = std::chrono::seconds(10);  // granted and never started
  Duration stall_timeout = std::chrono::seconds(1);      // an AM with unread messages
};

// Keys and values of Hadoop's configuration.
using PropertyList = std::vector<std::pair<std::string, std::string>>;

// These come from the command line alone.
struct YarnSettings {
  bool enabled = false;
  std::string throwaway;   // the folder of a cluster that lasts for one command
  PropertyList overrides;  // -D
  PropertyList defaults;   // for what no file sets
};

struct Settings {
  MachineSettings machine;
  IsolationSettings isolation;
  SchedulerSettings scheduler;
  YarnSettings yarn;
  Duration idle_exit = std::chrono::seconds(60);  // for a server that was started on demand
  Duration keep_history = std::chrono::days(30);  // from a job's end until it is forgotten
  bool shared = false;                // by root, for every user; from the command line alone
  control::ServerFlags flags;         // the values in force
  control::ServerFlags given;         // as they were given, for reading it all again
  Duration read_at{};                 // since the Unix epoch, to compare with files' times
  std::vector<std::string> warnings;  // about keys that were ignored
};

// Reads bobbin.toml from flags.conf, or else from the first of ~/.config/bobbin and /etc/bobbin
// that exists, and applies the other flags over it.
Result<Settings> load_settings(const control::ServerFlags& flags);

// Makes these the GPUs to hand out. False, with no change, if no named resource is left for them.
[[nodiscard]] bool set_gpus(MachineSettings& machine, std::vector<Gpu> gpus);

// The keys that differ, apart from the queues: a running server can apply none of them.
std::vector<std::string> changes_needing_restart(const Settings& in_force, const Settings& read);

// A node's name, from that or from its bare number.
std::string node_name(std::string_view typed);

}  // namespace bobbin
