#include "am/client/start_server.h"

#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "core/base/clock.h"
#include "core/config/flags.h"
#include "core/config/paths.h"

namespace bobbin::am {
namespace {

// Longer than a starting server waits for its predecessor, so that its own message comes first.
constexpr Duration kStartTimeout = std::chrono::seconds(150);
// systemd takes tens of milliseconds. One that is hung must not hold up the other way for long.
constexpr Duration kSystemdTimeout = std::chrono::seconds(10);

struct Ended {
  std::string said;  // on standard error
  int status = 0;    // as waitpid gives it
};

// Reads until the end or the ready line. False if `deadline` comes first.
bool read_report(const Fd& from, Instant deadline, std::string& said) {
  while (!said.ends_with(kReadyLine)) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now()).count();
    pollfd readable{.fd = from.get(), .events = POLLIN};
    const int ready = ::poll(&readable, 1, static_cast<int>(std::max<std::int64_t>(left, 0)));
    if (ready == 0) return false;
    if (ready < 0) continue;
    std::array<char, 4096> block;
    const ssize_t count = ::read(from.get(), block.data(), block.size());
    if (count <= 0) break;
    said.append(block.data(), count);
  }
  return true;
}

// Runs a program that ends once the server is up, with none of our streams.
Result<Ended> run_starter(std::vector<std::string> arguments, Duration timeout) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return os_error("make a socket");
  }
  const Fd ours(ends[0]);
  Fd theirs(ends[1]);
  std::vector<char*> argv(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDERR_FILENO);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t pid = 0;
  const int failure = ::posix_spawnp(&pid, argv[0], &actions, nullptr, argv.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    return Error{os_error("start", arguments[0], failure).what, kKeepProgramsTogether};
  }
  theirs = Fd();

  Ended ended;
  const bool in_time = read_report(ours, now() + timeout, ended.said);
  if (!in_time) ::kill(pid, SIGKILL);
  while (::waitpid(pid, &ended.status, 0) < 0 && errno == EINTR) {
  }
  if (!in_time) return os_error("start", arguments[0], ETIMEDOUT);
  return ended;
}

// A service would escape a confinement, and BOBBIN_HOME asks for a server that stands apart.
bool may_use_systemd(const Home& home) {
  const std::string runtime = environment_value("XDG_RUNTIME_DIR");
  return !home.is_private() && !home.chosen && !runtime.empty() &&
         ::access((runtime + "/systemd/private").c_str(), W_OK) == 0;
}

// Delegate=yes is what lets a user who is not root have the cgroup level.
bool start_as_service(const std::vector<std::string>& server) {
  std::vector<std::string> arguments{
      "systemd-run",
      "--user",
      "--quiet",
      "--collect",
      "--no-ask-password",
      fmt::format("--unit=bobbind-{}", ::getpid()),
      "--description=bobbin server",
      "--service-type=notify",
      "--property=Delegate=yes",
      "--property=NotifyAccess=all",    // the standby is the main process
      "--property=ExitType=cgroup",     // and its death ends no task
      "--property=KillMode=mixed",      // it stops its own tasks
      "--property=OOMPolicy=continue",  // a task's fault, not its
      "--property=TasksMax=infinity"};  // each task has a limit
  const std::string config = xdg_folder("XDG_CONFIG_HOME", ".config");
  arguments.push_back("--setenv=XDG_CONFIG_HOME=" + config);
  arguments.emplace_back("--");
  for (const std::string& argument : server) {
    // systemd would expand it, and its versions differ in how to prevent that.
    if (argument.find('$') != std::string::npos) return false;
    arguments.push_back(argument);
  }
  arguments.emplace_back("--service");
  const auto ended = run_starter(std::move(arguments), kSystemdTimeout);
  return ended && ended->status == 0;
}

Error failure_from(std::string said, const std::string& remedy) {
  if (said.ends_with('\n')) said.pop_back();
  if (said.empty()) return {"the server died as it started", remedy};
  const std::size_t last_line = said.rfind('\n');
  if (last_line == std::string::npos) return {"the server could not start: " + said};
  return {said.substr(0, last_line), said.substr(last_line + 1)};
}

}  // namespace

std::string server_program() {
  const auto beside = beside_this_program("bobbind");
  return beside && ::access(beside->c_str(), X_OK) == 0 ? *beside : "bobbind";
}

Status await_ready(const Fd& report) {
  std::string said;
  if (!read_report(report, now() + kStartTimeout, said)) {
    return os_error("start", "the server", ETIMEDOUT);
  }
  return said.ends_with(kReadyLine) ? Status() : failure_from(std::move(said), {});
}

Status start_server(const Home& home, const control::ServerFlags& flags) {
  std::vector<std::string> server{server_program(), "--on-demand", "--home=" + home.base};
  if (home.is_private()) server.push_back("--private=" + home.key);
  for (std::string& flag : to_arguments(flags)) server.push_back(std::move(flag));
  // If the service failed through a fault of the server's, this start fails too, and says why.
  if (may_use_systemd(home) && start_as_service(server)) return {};
  Ended ended = BOBBIN_TRY(run_starter(std::move(server), kStartTimeout));
  if (ended.said.ends_with(kReadyLine)) return {};
  // It was killed. Its standby may have started another, and our caller looks again in any case.
  if (ended.said.empty() && ended.status == 0) return {};
  return failure_from(std::move(ended.said), fmt::format("see {}/{}", home.path(), kLogFile));
}

}  // namespace bobbin::am
