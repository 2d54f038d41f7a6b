#include "am/client/connection.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/syscall.h>

#include <atomic>
#include <optional>

#include "am/client/start_server.h"
#include "core/base/text.h"
#include "core/config/flags.h"
#include "core/config/home.h"

namespace bobbin::am {
namespace {

// A server greets between two events. It may first have to wait for its disk or finish starting.
constexpr Duration kGreetingTimeout = std::chrono::seconds(30);
constexpr int kExitTimeoutMs = 60'000;  // a stopping server gives its tasks their grace period

// An earlier server has no standby, and dies of the signal.
constexpr std::uint32_t kFirstRestartable = 5;

struct Welcomed {
  MessageSocket socket;
  control::ServerInfo server;
};
struct Gone {};  // it exited as we spoke
// Its tasks would not be what the caller's own children are.
struct Elsewhere {
  Confinement why = Confinement::kContainer;
};
using Reception = std::variant<Welcomed, Gone, Elsewhere>;

Result<Reception> lost(const Error& error, pid_t pid) {
  if (error.code == ECONNRESET) return Reception(Gone{});
  return Error{fmt::format("the server (pid {}) does not answer: {}", pid, error.what),
               fmt::format("if it is suspended, run 'kill -CONT {}'; otherwise end it", pid)};
}

Error incompatible(const control::Greeting& greeting) {
  return {
      fmt::format("the running server is bobbin {} (protocol {}), and this is {} (protocol {})",
                  greeting.release, greeting.protocol, BOBBIN_VERSION, control::kProtocolVersion),
      greeting.protocol >= kFirstRestartable && greeting.protocol < control::kProtocolVersion
          ? fmt::format("upgrade it with 'kill -USR1 {}', which ends no task", greeting.pid)
          : fmt::format("use its own version of bobbin, let its jobs end, or end it and them with "
                        "'kill {}'",
                        greeting.pid)};
}

Error wrong_user(const std::string& home) {
  return {fmt::format("the server in {} is another user's", home),
          "set BOBBIN_HOME to a folder of your own"};
}

Error shared_is_down(const Home& home) {
  return {fmt::format("the shared server in {} is not running", home.shared),
          "ask root to run 'systemctl start bobbin', or set BOBBIN_HOME to a folder of your own"};
}

// To the home's shared server if it has one, and otherwise to its own.
Result<Reception> greet(MessageSocket socket, const Home& home) {
  const bool shared = !home.shared.empty();
  const ucred peer = BOBBIN_TRY(socket.peer());
  // Before a word is sent: a job carries the environment, and its secrets.
  if (shared && peer.uid != 0) return wrong_user(home.shared);
  if (!shared && peer.uid != ::geteuid()) return wrong_user(home.path());
  if (peer.pid == 0 && !home.is_private()) return Reception(Elsewhere{});  // another pid namespace

  const Instant deadline = now() + kGreetingTimeout;
  socket.send(control::Hello{});
  const auto greeting = socket.wait_receive<control::Greeting>(deadline);
  if (!greeting) return lost(greeting.error(), peer.pid);
  if (greeting->verdict == control::Verdict::kRetiring) {
    BOBBIN_TRY(wait_for_exit(greeting->pid));
    return Reception(Gone{});
  }
  if (greeting->verdict == control::Verdict::kWrongUser && shared) {
    return Error{"you have as many connections to the shared server as it allows",
                 "end some of your bobbin commands that wait or follow"};
  }
  if (greeting->verdict == control::Verdict::kWrongUser) return wrong_user(home.path());
  if (greeting->verdict != control::Verdict::kWelcome) return incompatible(*greeting);

  auto server = socket.wait_receive<control::ServerInfo>(deadline);
  if (!server) return lost(server.error(), peer.pid);
  if (!home.is_private() && server->mounts != mount_namespace()) return Reception(Elsewhere{});
  if (!home.is_private() && !shared && server->groups != own_groups())
    return Reception(Elsewhere{Confinement::kGroups});
  return Reception(Welcomed{std::move(socket), *std::move(server)});
}

// Whoever starts a server is the one who can be told that a setting of theirs had no effect.
// A cluster's files may draw dozens, and the server starts afresh after every idle minute.
void show_warnings(const control::ServerInfo& server) {
  constexpr std::size_t kMostShown = 3;
  const std::size_t count = server.warnings.size();
  const std::size_t shown = count <= kMostShown ? count : kMostShown - 1;
  std::string text;
  for (std::size_t i = 0; i < shown; ++i) {
    text += fmt::format("bobbin: warning: {}\n", printable(server.warnings[i]));
  }
  if (shown < count) {
    text += fmt::format("bobbin: {} more warnings; 'bobbin doctor' lists them\n", count - shown);
  }
  (void)write_all(STDERR_FILENO, text, "standard error");
}

}  // namespace

Result<control::Answer> Connection::answer_to(const control::Call& request, std::vector<Fd> fds) {
  socket_.send(request, std::move(fds));
  auto answer = BOBBIN_TRY(socket_.wait_receive<control::Answer>());
  if (const auto* failure = std::get_if<control::Failure>(&answer)) {
    return Error{failure->what, failure->remedy};
  }
  return answer;
}

Status wait_for_exit(pid_t server) {
  const Fd process(static_cast<int>(::syscall(SYS_pidfd_open, server, 0)));
  if (!process) return {};  // it is gone already
  pollfd exited{.fd = process.get(), .events = POLLIN};
  if (::poll(&exited, 1, kExitTimeoutMs) != 0) return {};
  return Error{fmt::format("the server (pid {}) is still stopping", server),
               "wait for its tasks to end, and try again"};
}

Result<Connection> Connection::inherit(Fd socket) {
  MessageSocket server(std::move(socket));
  server.send(control::Hello{});
  const auto greeting = BOBBIN_TRY(server.wait_receive<control::Greeting>());
  if (greeting.verdict != control::Verdict::kWelcome) return incompatible(greeting);
  auto info = BOBBIN_TRY(server.wait_receive<control::ServerInfo>());
  return Connection(std::move(server), std::move(info), Confinement::kNone, {});
}

Result<Connection> Connection::open(const ConnectOptions& options) {
  const control::ServerFlags flags = BOBBIN_TRY(normalize(options.flags));
  Home home = BOBBIN_TRY(options.outer ? find_outer_home() : find_home());
  // A job's id means another job to the caller's own server, so no command goes over to that.
  static std::atomic<bool> keeps_to_shared = false;
  bool started = false;
  for (int round = 0; round < kMaxServers; ++round) {
    auto socket = connect_to_home(home.shared.empty() ? home.path() : home.shared);
    if (!socket && !home.shared.empty()) {
      if (socket.error().code != ENOENT) return socket.error();
      if (home.chosen || keeps_to_shared) return shared_is_down(home);
      home.shared.clear();
      continue;
    }
    // Started from here, the outer server would have only this task's cores, and die with it.
    if (!socket && options.outer && !home.is_private() &&
        find_confinement() == Confinement::kTask) {
      return Error{"the server that runs this task is down", "run 'bobbin status' outside any task",
                   socket.error().code};
    }
    if (!socket && socket.error().code == ENOENT &&
        (options.start_server || (options.wake_server && home.has_store()))) {
      BOBBIN_TRY(start_server(home, flags));
      started = true;
      continue;
    }
    if (!socket) return socket.error();
    Reception reception = BOBBIN_TRY(greet(MessageSocket(*std::move(socket)), home));
    if (const auto* other = std::get_if<Elsewhere>(&reception)) home = home.confined(other->why);
    if (auto* welcomed = std::get_if<Welcomed>(&reception)) {
      if (!home.shared.empty()) keeps_to_shared = true;
      BOBBIN_TRY(check_server_has(flags, welcomed->server));
      if (started && options.show_warnings) show_warnings(welcomed->server);
      return Connection(std::move(welcomed->socket), std::move(welcomed->server),
                        home.shared.empty() ? home.confinement : Confinement::kNone, options);
    }
  }
  return Error{"the server exits as soon as it starts",
               fmt::format("see {}/{}, or run 'bobbin serve' to watch it", home.path(), kLogFile)};
}

}  // namespace bobbin::am
