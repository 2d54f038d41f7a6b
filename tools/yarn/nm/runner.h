// Runs YARN containers on the nodes: first the localizer, if there is anything to fetch, and then
// the launch script, both in the one container that the scheduler granted. On the event loop's
// thread.
#pragma once

#include <map>
#include <unordered_map>

#include "tools/server/machine.h"
#include "tools/yarn/nm/workspaces.h"
#include "tools/yarn/shuffle/shuffle.h"

namespace bobbin::yarn {

class Runner {
 public:
  // A container's two tasks, as the numbers of their tries. The note of each is its YARN id.
  static constexpr std::uint64_t kLocalizer = 1;
  static constexpr std::uint64_t kCommand = 2;

  struct Ending {
    int exit_status = 0;
    std::string diagnostics;
    bool lost = false;     // with its launcher
    bool stopped = false;  // it was told to
    BOBBIN_FIELDS(exit_status, diagnostics, lost, stopped)
  };
  struct Hooks {
    // Must store that this task of the container may have run, and then call its last argument.
    std::function<void(AppId, ContainerId, std::uint64_t task, std::function<void()>)> permit;
    // Must tell the scheduler of the exit. It is not called from within launch(). The last argument
    // is null if the command never ran.
    std::function<void(AppId, ContainerId, const Ending&, const TaskExit*)> exited;
  };

  // `shuffles` are by node. `grace` is from SIGTERM to SIGKILL.
  Runner(EventLoop& loop, Machine& machine, Workspaces& workspaces,
         std::vector<std::unique_ptr<Shuffle>> shuffles, Duration grace, Hooks hooks);
  ~Runner();

  // Refuses a spec that wants an auxiliary service which the node lacks.
  Status serve(NodeId node, const Tenant& tenant, const LaunchSpec& spec, const std::string& root);
  // Gets ready for the scheduler's order to launch. If that fails, so will the container.
  // Returns its command, for adopt().
  std::vector<std::string> admit(ContainerId id, Tenant tenant, const Result<LaunchSpec>& spec,
                                 const std::map<std::string, std::string>& extra = {});
  // Goes on with an earlier server's container, whose `task` runs or is a localizer that has ended.
  void adopt(ContainerId id, Tenant tenant, const Survivor& task, const Limit& limit,
             std::vector<std::string> command);
  void launch(const notice::LaunchContainer& order);
  // Returns whether it was admitted.
  bool stop(ContainerId id);
  // Returns whether it had a process.
  bool signal(ContainerId id, int signal);
  void resize(const notice::ContainerResized& resized);
  // The scheduler has freed it. Returns how it ended, if it was launched.
  std::optional<Ending> dismiss(ContainerId id);
  [[nodiscard]] Ending ending_of(const Tenant& tenant, const Limit& limit,
                                 const TaskExit& exit) const;

  void end_application(const std::string& application);
  void lose_node(NodeId node) { shuffles_[node.value]->clear(); }
  // Starts the tasks that have been permitted.
  void flush();

 private:
  enum class Phase : std::uint8_t { kAdmitted, kLocalizing, kReady, kRunning, kOver };

  struct Run {
    Tenant tenant;
    Workspaces::Steps steps;
    std::optional<Error> failure;  // before it ran
    Phase phase = Phase::kAdmitted;
    ContainerStart start;  // without its launch
    bool stopping = false;
    bool inherited = false;
    Ending ending;

    [[nodiscard]] bool has_task() const {
      return phase == Phase::kLocalizing || phase == Phase::kRunning;
    }
  };

  void start(Run& run);
  bool take_exit(ContainerId id, const TaskExit& exit);
  void make_ready(Run& run);
  void end(Run& run, Ending ending, const TaskExit* exit = nullptr);
  void kill_overdue();

  Machine& machine_;
  Workspaces& workspaces_;
  std::vector<std::unique_ptr<Shuffle>> shuffles_;
  Duration grace_;
  Hooks hooks_;
  std::optional<std::size_t> inherited_ = 0;  // such runs, until their cache has been dropped
  std::unordered_map<ContainerId, Run> runs_;
  std::vector<ContainerId> ready_;
  std::multimap<Instant, ContainerId> kills_;
  Timer kill_timer_;
};

}  // namespace bobbin::yarn
