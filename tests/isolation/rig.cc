#include "tests/isolation/rig.h"

#include <cstdlib>

#include "tests/support/built.h"

namespace bobbin::testing {

using namespace std::chrono_literals;

std::vector<IsolationLevel> Rig::levels() {
  std::vector<IsolationLevel> levels{IsolationLevel::kTracked, IsolationLevel::kProcess};
  if (std::getenv("BOBBIN_TEST_CGROUP") != nullptr) levels.push_back(IsolationLevel::kCgroup);
  return levels;
}

Rig::Rig() : context(*current_job_context()) {
  options.machine.carve = Carve::kMachine;
  options.isolation.level = GetParam();
  options.isolation.kill_grace = 2 * kPatience;  // so that a test which needs the KILL says so
  options.home = home_.path();
  options.launcher = bin_dir() + "/bobbin-launcher";
  context.directory = work_.path();
}

void Rig::SetUp() {
  if (GetParam() != IsolationLevel::kTracked) return;
  const auto trial = NodeManagers::create(options, loop, *this);
  if (!trial) GTEST_SKIP() << trial.error().what;
  registered.clear();
}

NodeManagers& Rig::nodes() {
  if (!nodes_) {
    auto made = NodeManagers::create(options, loop, *this);
    if (!made) throw std::runtime_error(made.error().text());
    nodes_ = *std::move(made);
    nodes_->end_recovery();
    nodes_->add_job({1}, context, {}, output_dir(), {});
  }
  return *nodes_;
}

ContainerId Rig::start(const TaskSpec& task) {
  ContainerStart start{.container = {++started_},
                       .app = task.app,
                       .launch = {{{started_}, 1}, task.arguments, task.time_limit}};
  start.launch.out_path = task.out_path;
  start.launch.err_path = task.err_path;
  for (const std::uint32_t node : task.nodes) {
    start.parts.push_back({{node}, Resource::of(task.memory_mb, task.millicores)});
    start.limit.memory_mb += task.memory_mb;
    start.limit.millicores += task.elastic ? 0 : task.millicores;
  }
  nodes().start(std::move(start));
  return {started_};
}

void Rig::container_exited(ContainerId container, TaskExit exit) {
  EXPECT_TRUE(exits.emplace(container, std::move(exit)).second) << "reported twice";
}

bool Rig::pump_until(const std::function<bool()>& condition) {
  for (const Instant end = now() + kPatience; now() < end;) {
    nodes().settle(nodes().exits());
    nodes().flush();
    if (condition()) return true;
    loop.run_once(now() + 2ms);
  }
  return false;
}

pid_t Rig::await_number(const std::string& name) {
  if (!pump_until([&] { return contents(work_ / name).ends_with('\n'); })) {
    throw std::runtime_error("no task wrote " + name);
  }
  return std::stoi(contents(work_ / name));
}

Ended Rig::wait(ContainerId container) {
  if (!pump_until([&] { return exits.contains(container); })) {
    throw std::runtime_error("the task did not end");
  }
  Ended ended{exits.at(container)};
  const Output& output = ended.output;
  if (output.joined) {
    const std::string all = contents(output_dir() + "/" + kJoinedOutputFile);
    ended.out = all.substr(output.offset, output.out_bytes);
    ended.err = all.substr(output.offset + output.out_bytes, output.err_bytes);
  } else {
    ended.out = contents(output_dir() + "/" + output_file({{container.value}, 1}, Stream::kOut));
    ended.err = contents(output_dir() + "/" + output_file({{container.value}, 1}, Stream::kErr));
  }
  EXPECT_EQ(ended.out.size(), output.out_bytes);
  EXPECT_EQ(ended.err.size(), output.err_bytes);
  return ended;
}

}  // namespace bobbin::testing
