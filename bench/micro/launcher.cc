// Real NodeManagers and launchers with no scheduler. An item is one /bin/true, from its start to
// the report of its exit.
#include <filesystem>

#include "bench/micro/failed.h"
#include "core/config/paths.h"
#include "isolation/node/node_managers.h"

namespace bobbin::bench {
namespace {

struct Tracker final : ResourceTracker {
  void register_node(const NodeInfo& /*node*/) override {}
  void report(NodeId /*node*/, NodeUsage /*usage*/) override {}
  void container_exited(ContainerId /*container*/, TaskExit exit) override {
    ended = std::move(exit);
  }

  std::optional<TaskExit> ended;
};

Status launch_in(const std::string& home, std::int64_t memory_mb, benchmark::State& state) {
  constexpr AppId kJob{1};
  const std::string launcher = BOBBIN_TRY(beside_this_program("bobbin-launcher"));
  EventLoop loop;
  Tracker tracker;
  const auto nodes =
      BOBBIN_TRY(NodeManagers::create({.home = home, .launcher = launcher}, loop, tracker));
  state.SetLabel(std::string(name(nodes->level())));
  nodes->end_recovery();
  nodes->add_job(kJob, BOBBIN_TRY(current_job_context()), {}, home + "/output", {});
  for (std::uint64_t task = 1; state.KeepRunning(); ++task) {
    nodes->start({{task},
                  kJob,
                  {{{}, Resource::of(memory_mb, kMilli)}},
                  {memory_mb, kMilli},
                  {.task = {{task}}, .arguments = {"/bin/true"}}});
    for (tracker.ended.reset(); !tracker.ended; loop.run_once()) nodes->flush();
    nodes->settle(task - task % 64);  // as the store would, in groups
    if (!tracker.ended->succeeded()) return Error{"/bin/true failed: " + tracker.ended->detail};
  }
  state.SetItemsProcessed(state.iterations());
  return {};
}

void launcher_one_task(benchmark::State& state) {
  std::string home = "/var/tmp/bobbin-bench-XXXXXX";
  if (::mkdtemp(home.data()) == nullptr) return state.SkipWithError("/var/tmp is not writable");
  failed(state, launch_in(home, state.range(0), state));
  std::filesystem::remove_all(home);
}
BENCHMARK(launcher_one_task)->ArgName("memory_mb")->Arg(0)->Arg(64)->UseRealTime();

}  // namespace
}  // namespace bobbin::bench
