#include "isolation/launch/launcher.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <deque>
#include <map>

#include "core/channel/socket.h"
#include "isolation/launch/folders.h"
#include "isolation/launch/processes.h"
#include "isolation/launch/slot.h"

namespace bobbin::launcher {
namespace {

constexpr std::string_view kExpendableScore = "1000";  // the highest oom_score_adj
// Without a server, how often it looks whether its home has been deleted, so that none can come.
constexpr Duration kHomeCheckInterval = std::chrono::seconds(1);

// Tasks inherit ignored signals, so none may be; those that we could not bear are blocked instead,
// and a task unblocks them all in one call.
Result<Fd> take_over_signals() {
  // The raw call, since libc hides its own two signals and its posix_spawn ignores them.
  constexpr std::array<std::uint64_t, 4> kDefaultAction{};
  for (int signal = 1; signal < NSIG; ++signal) {
    ::syscall(SYS_rt_sigaction, signal, &kDefaultAction, nullptr, sizeof(std::uint64_t));
  }
  sigset_t blocked;
  sigemptyset(&blocked);
  // Slurm and a shutdown send SIGTERM to every process. Tasks must keep their grace and output.
  for (const int signal : {SIGCHLD, SIGPIPE, SIGXFSZ, SIGTTOU, SIGTERM}) {
    sigaddset(&blocked, signal);
  }
  ::sigprocmask(SIG_SETMASK, &blocked, nullptr);
  Fd signals(::signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals) return os_error("watch for signals");
  return signals;
}

class Launcher final : SlotOwner {
 public:
  Launcher(MessageSocket socket, Fd listener, Setup setup, Fd signals, Roster& roster)
      : socket_(std::move(socket)),
        listener_(std::move(listener)),
        setup_(std::move(setup)),
        signals_(std::move(signals)),
        roster_(roster),
        oom_score_(::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC)),
        own_oom_score_(read_text("/proc/self/oom_score_adj")) {}

  Status run() {
    BOBBIN_TRY(watch_socket());
    const Watch callers = BOBBIN_TRY(
        Watch::create(loop_, listener_.get(), EPOLLIN, [this](std::uint32_t) { accept(); }));
    const Watch children = BOBBIN_TRY(
        Watch::create(loop_, signals_.get(), EPOLLIN, [this](std::uint32_t) { reap(); }));
    hang_up_unless(obey());  // what arrived with the setup
    while (true) {
      if (connected_) hang_up_unless(socket_.flush());
      if (!connected_ && running_.empty() && (homeless_ || unsettled_.empty())) break;
      socket_watch_.set_events(socket_.unsent() > 0 ? EPOLLIN | EPOLLOUT : EPOLLIN);
      loop_.run_once();
    }
    slots_.clear();
    remove_tree(setup_.log_dir);
    remove_tree(setup_.scratch_dir);
    return {};
  }

 private:
  Status watch_socket() {
    socket_watch_ = BOBBIN_TRY(Watch::create(loop_, socket_.fd(), EPOLLIN, [this](std::uint32_t) {
      const Status filled = socket_.fill();
      hang_up_unless(filled ? obey() : filled);
    }));
    return {};
  }

  // Only the holder of the home's lock connects, so the last server is dead. What it still had to
  // say is dropped: the new one will have its own plans for a task that the census lacks.
  void accept() {
    Fd accepted(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!accepted) return;
    socket_watch_ = Watch();
    socket_ = MessageSocket(std::move(accepted));
    connected_ = true;
    home_timer_.disarm();
    for (const auto& [app, job] : jobs_) socket_.send(News(JobNote{app, job.terms().note}));
    for (const Entry& entry : unsettled_) socket_.send(News(entry));
    for (const Entry& entry : running_) {
      socket_.send(News(entry));
      const auto devices = devices_.find(entry.container);
      if (devices != devices_.end()) socket_.send(News(Equipped{devices->second}));
    }
    socket_.send(News(CensusDone{}));
    hang_up_unless(watch_socket());
  }

  Status obey() {
    while (auto order = BOBBIN_TRY(socket_.receive<Order>())) {
      BOBBIN_TRY(std::visit([this](auto& message) { return this->take(message); }, *order));
    }
    return {};
  }

  static Status take(const Setup&) { return Error{"a second setup"}; }

  Status take(AddJob& job) {
    auto streams = BOBBIN_TRY(socket_.take_fds(job.context.own_streams ? 3 : 0));
    const AppId app = job.app;
    jobs_.try_emplace(app, std::move(job), std::move(streams), setup_);
    return {};
  }

  Status take(const RemoveJob& job) {
    jobs_.erase(job.app);
    if (jobs_.empty()) report_timer_.disarm();
    return {};
  }

  Status take(const Settled& settled) {
    const auto count = std::min<std::uint64_t>(settled.exits, unsettled_.size());
    unsettled_.erase(unsettled_.begin(), unsettled_.begin() + static_cast<std::ptrdiff_t>(count));
    return {};
  }

  Status take(Start& start) {
    auto slot = std::ranges::find_if(slots_, &Slot::free);
    if (slot == slots_.end()) {
      const std::size_t index = slots_.size();
      slots_.emplace_back(static_cast<SlotOwner&>(*this), loop_, setup_, index,
                          roster_.slots.at(index));
      slot = slots_.end() - 1;
    }
    if (!report_timer_.armed()) begin_interval();
    running_.push_back(
        {start.container, start.app, start.launch.task, start.grant, std::move(start.note)});
    if (!start.devices.gpus.empty()) devices_[start.container] = start.devices;
    slot->start(jobs_.at(start.app), start);
    return {};
  }

  Status take(const Stop& stop) {
    if (Slot* slot = find(stop.container)) slot->stop(EndReason::kStopped, stop.signal);
    return {};
  }

  Status take(const Signal& signal) {
    const Slot* slot = find(signal.container);
    if (slot == nullptr || slot->leader() == 0) return {};
    if (signal.to_all) {
      slot->signal_all(signal.signal);
    } else {
      ::kill(slot->leader(), signal.signal);
    }
    return {};
  }

  Status take(const Evict& evict) {
    if (Slot* slot = find(evict.container)) slot->stop(EndReason::kOutOfMemory, SIGKILL);
    return {};
  }

  Status take(const Repin& repin) {
    if (Slot* slot = find(repin.container)) slot->repin(repin.cpus);
    return {};
  }

  Status take(const Resize& resize) {
    Slot* slot = find(resize.container);
    if (slot == nullptr) return {};
    std::ranges::find(running_, resize.container, &Entry::container)->grant = resize.grant;
    if (slot->resize(resize.grant)) socket_.send(News(Resized{resize.container}));
    return {};
  }

  Slot* find(ContainerId container) {
    const auto slot =
        std::ranges::find_if(slots_, [&](const Slot& s) { return s.holds(container); });
    return slot == slots_.end() ? nullptr : &*slot;
  }

  void hang_up_unless(const Status& well) {
    if (well) return;
    if (well.error().code != ECONNRESET && well.error().code != EPIPE) {
      std::fprintf(stderr, "bobbin-launcher: %s\n", well.error().text().c_str());
    }
    connected_ = false;
    socket_watch_ = Watch();
    socket_ = MessageSocket();
    check_home();
  }

  void check_home() {
    homeless_ = ::access(setup_.log_dir.c_str(), F_OK) != 0 && errno == ENOENT;
    if (!homeless_) return home_timer_.arm(now() + kHomeCheckInterval);
    for (Slot& slot : slots_) {
      if (!slot.free()) slot.stop(EndReason::kLost, SIGKILL);
    }
  }

  void reap() {
    std::array<signalfd_siginfo, 4> pending;
    if (::read(signals_.get(), pending.data(), sizeof pending) < 0) return;
    int status = 0;
    rusage usage{};
    pid_t pid = 0;
    while ((pid = ::wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0) {
      const auto slot = std::ranges::find(slots_, pid, &Slot::leader);
      if (slot != slots_.end()) slot->leader_exited(status, usage);
    }
    // We are a subreaper: with no child, no task has left anything behind.
    const bool childless = pid < 0 && errno == ECHILD;
    for (Slot& slot : slots_) slot.drain(childless);
  }

  void begin_interval() {
    interval_start_ = now();
    ended_cpu_time_ = {};
    report_timer_.arm(interval_start_ + setup_.report_interval);
  }

  void report() {
    const Duration interval = std::max(now() - interval_start_, Duration(1));
    Usage usage{.ended_millicores = ended_cpu_time_ * kMilli / interval};
    for (Slot& slot : slots_) {
      if (!slot.free()) usage.tasks.push_back(slot.usage(interval));
    }
    if (connected_) socket_.send(News(std::move(usage)));
    if (!running_.empty()) begin_interval();
  }

  [[nodiscard]] std::vector<pid_t> strays() const override {
    std::vector<pid_t> children = children_of(::getpid());
    std::erase_if(children, [&](pid_t pid) {
      return std::ranges::find(slots_, pid, &Slot::leader) != slots_.end();
    });
    return children;
  }

  // The child inherits the score. Setting ours for the moment takes two writes to an open file; the
  // child would have to make its own entry in /proc, and unless the kernel saw it as a vfork child,
  // its write would reach us too.
  pid_t spawn_task(SpawnPlan& plan, bool expendable) override {
    const auto set_score = [&](std::string_view score) {
      return ::write(oom_score_.get(), score.data(), score.size()) > 0;
    };
    const bool raised = expendable && set_score(kExpendableScore);
    const pid_t pid = spawn(plan);
    if (raised) set_score(own_oom_score_);
    return pid;
  }

  void rescore(pid_t process, bool expendable) const override {
    (void)write_control(fmt::format("/proc/{}/oom_score_adj", process),
                        expendable ? kExpendableScore : own_oom_score_);
  }

  void task_ended(Exited exited, Duration uncounted) override {
    ended_cpu_time_ += uncounted;
    const auto entry = std::ranges::find(running_, exited.container, &Entry::container);
    unsettled_.emplace_back(std::move(*entry)).exit = exited.exit;
    running_.erase(entry);
    devices_.erase(exited.container);
    if (connected_) socket_.send(News(std::move(exited)));
  }

  EventLoop loop_;
  MessageSocket socket_;
  Watch socket_watch_;
  Fd listener_;
  bool connected_ = true;
  bool homeless_ = false;
  Timer home_timer_{loop_, [this] { check_home(); }};
  const Setup setup_;
  Fd signals_;
  Roster& roster_;
  Fd oom_score_;
  std::string own_oom_score_;
  std::map<AppId, Job> jobs_;
  std::deque<Slot> slots_;
  std::vector<Entry> running_;
  std::map<ContainerId, Devices> devices_;  // of those among them that have any
  std::deque<Entry> unsettled_;  // bounded, since the server starts nothing while many are unstored
  Timer report_timer_{loop_, [this] { report(); }};
  Instant interval_start_;
  Duration ended_cpu_time_{};
};

}  // namespace

Status serve(Fd socket, Fd listener) {
  Fd signals = BOBBIN_TRY(take_over_signals());
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) return os_error("become a subreaper");
  MessageSocket server(std::move(socket));
  Order first = BOBBIN_TRY(server.wait_receive<Order>());
  auto* setup = std::get_if<Setup>(&first);
  if (setup == nullptr) return Error{"the server's first message is no setup"};
  BitMask(setup->cpus).pin(0);
  void* roster = ::mmap(nullptr, sizeof(Roster), PROT_READ | PROT_WRITE, MAP_SHARED,
                        BOBBIN_TRY(server.take_fds(1)).front().get(), 0);
  if (roster == MAP_FAILED) return os_error("map the roster");
  return Launcher(std::move(server), std::move(listener), std::move(*setup), std::move(signals),
                  *static_cast<Roster*>(roster))
      .run();
}

}  // namespace bobbin::launcher
