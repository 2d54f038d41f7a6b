// A slot's cgroup. It passes from task to task, and only the limits that differ are written. It is
// made afresh where that would not do: for a memory limit, whose peak and charges must be the
// task's own, for a job's special terms, and after those or a kill.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/fd.h"
#include "isolation/launch/messages.h"

namespace bobbin::launcher {

class SlotGroup {
 public:
  struct Account {
    Duration cpu_time{};
    std::optional<std::int64_t> peak_bytes;  // if the kernel knows this task's own
    bool oom_killed = false;
    bool at_own_limit = false;  // as against the overall cap, or the machine's
  };

  struct Terms {
    std::string_view io_limit;  // a line for io.max, or empty
    bool dies_whole = true;     // when it runs out of memory
    bool binds = true;          // its memory to the grant's NUMA nodes, if it has a limit
  };

  SlotGroup(const Setup& setup, std::size_t slot) : setup_(setup), slot_(slot) {}
  SlotGroup(const SlotGroup&) = delete;
  SlotGroup& operator=(const SlotGroup&) = delete;
  ~SlotGroup() { discard(); }

  // Makes sure that there is an empty group with the grant's limits.
  Status prepare(const Grant& grant, const Terms& terms);
  [[nodiscard]] int fd() const { return folder_.get(); }
  [[nodiscard]] const std::string& path() const { return path_; }

  // Holds the present task to another grant. If it has more memory than that, the kernel kills it.
  Status resize(const Grant& grant);
  Status set_cpus(const std::vector<std::uint32_t>& cpus);
  [[nodiscard]] bool populated() const;
  void kill();
  // What the present task has used.
  [[nodiscard]] Duration cpu_time() const;
  [[nodiscard]] bool oom_killed() const;
  // Once the group is empty.
  Account settle();

 private:
  Status create(const Grant& grant, const Terms& terms);
  Status set_io(std::string_view limit) const;
  Status set_memory(std::int64_t memory_mb);
  Status set_share(const Grant& grant);
  Status write(const char* file, std::string_view value) const;
  void discard();

  const Setup& setup_;
  std::size_t slot_;
  std::string path_;
  Fd folder_;
  Fd cpu_stat_;
  Fd memory_events_;
  bool spans_ = false;
  bool limited_ = false;              // the present task has, or has had, a memory limit
  bool reused_ = false;               // by the present task
  std::int64_t inherited_bytes_ = 0;  // that may be earlier tasks', and so lie outside its limit
  bool killed_ = false;
  bool special_ = false;         // it has terms that the next task must not inherit
  Duration earlier_cpu_time_{};  // of the tasks before the present one
  std::vector<std::uint32_t> cpus_;
  std::int64_t quota_ = 0;  // in millicores; zero is none
  std::int64_t weight_ = 0;
};

}  // namespace bobbin::launcher
