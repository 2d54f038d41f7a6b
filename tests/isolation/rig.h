// Real NodeManagers, launchers and processes, with the test in the scheduler's place.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "isolation/node/node_managers.h"
#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace bobbin::testing {

struct TaskSpec {
  std::vector<std::string> arguments;
  std::int64_t millicores = kMilli;
  std::int64_t memory_mb = 0;
  bool elastic = false;
  Duration time_limit{};
  std::vector<std::uint32_t> nodes{0};  // each gives the amounts above
  AppId app{1};
  std::string out_path;
  std::string err_path;
};

inline std::vector<std::string> sh(const std::string& script) { return {"sh", "-c", script}; }

struct Ended : TaskExit {
  std::string out;
  std::string err;
};

// Job 1 runs in work(), with `context` as it is when the nodes are brought up.
class Rig : public ::testing::TestWithParam<IsolationLevel>, ResourceTracker {
 public:
  // tracked and process; and cgroup where BOBBIN_TEST_CGROUP says that it must be there.
  static std::vector<IsolationLevel> levels();

 protected:
  Rig();
  void SetUp() override;

  // Brings the nodes up with `options`, the first time that it is called.
  NodeManagers& nodes();
  void shut_down() { nodes_.reset(); }
  ContainerId start(const TaskSpec& task);
  Ended wait(ContainerId container);
  Ended run(const TaskSpec& task) { return wait(start(task)); }
  // Runs the event loop meanwhile.
  [[nodiscard]] bool pump_until(const std::function<bool()>& condition);
  // Waits for a task to write a line to `name` in work(), and returns the number on it.
  pid_t await_number(const std::string& name);

  [[nodiscard]] const TempDir& work() const { return work_; }
  [[nodiscard]] std::string output_dir() const { return home_ / "jobs/1"; }

  NodeManagers::Options options;
  JobContext context;
  EventLoop loop;
  std::vector<NodeInfo> registered;
  std::map<NodeId, std::vector<NodeUsage>> reports;
  std::map<ContainerId, TaskExit> exits;

 private:
  void register_node(const NodeInfo& node) override { registered.push_back(node); }
  void report(NodeId node, NodeUsage usage) override { reports[node].push_back(usage); }
  void container_exited(ContainerId container, TaskExit exit) override;

  TempDir home_;
  TempDir work_;
  std::uint64_t started_ = 0;
  std::unique_ptr<NodeManagers> nodes_;
};

#define BOBBIN_AT_EACH_LEVEL(Suite)                                           \
  INSTANTIATE_TEST_SUITE_P(Levels, Suite, ::testing::ValuesIn(Rig::levels()), \
                           [](const auto& level) { return std::string(name(level.param)); })

}  // namespace bobbin::testing

namespace bobbin {

inline void PrintTo(EndReason reason, std::ostream* out) { *out << name(reason); }
inline void PrintTo(IsolationLevel level, std::ostream* out) { *out << name(level); }

}  // namespace bobbin
