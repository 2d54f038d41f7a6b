#include "isolation/node/launcher_link.h"

#include <spawn.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>

namespace bobbin {
namespace {

// Between steps of a demolition. It grows, since a process that is stuck in the kernel may never
// die.
constexpr Duration kFirstGap = std::chrono::milliseconds(1);
constexpr Duration kLastGap = std::chrono::milliseconds(250);

Result<pid_t> run_launcher(const std::string& program, const Fd& socket) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket.get(), launcher::kSocketFd);
  posix_spawn_file_actions_addclosefrom_np(&files, launcher::kSocketFd + 1);
  // Tasks inherit the first as their empty input.
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  // Its own process group, so that Ctrl-C on the server's terminal does not kill it before its
  // tasks.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const std::array<const char*, 3> arguments{program.c_str(), launcher::kProtocol, nullptr};
  pid_t pid = 0;
  const int code = ::posix_spawn(&pid, program.c_str(), &files, &attributes,
                                 const_cast<char* const*>(arguments.data()), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (code != 0) return os_error("start", program, code);
  return pid;
}

}  // namespace

LauncherLink::LauncherLink(launcher::Setup setup, EventLoop& loop, Listener listener)
    : setup_(std::move(setup)),
      listener_(std::move(listener)),
      timer_(loop, [this] { on_timer(); }),
      gap_(kFirstGap) {}

Result<std::unique_ptr<LauncherLink>> LauncherLink::start(const std::string& program,
                                                          launcher::Setup setup, EventLoop& loop,
                                                          Listener listener) {
  std::unique_ptr<LauncherLink> link(new LauncherLink(std::move(setup), loop, std::move(listener)));
  link->roster_ = Fd(::memfd_create("bobbin-roster", MFD_CLOEXEC));
  if (!link->roster_ || ::ftruncate(link->roster_.get(), sizeof(launcher::Roster)) != 0) {
    return os_error("make a launcher's roster");
  }
  std::vector<Fd> roster;
  if (!roster.emplace_back(::fcntl(link->roster_.get(), F_DUPFD_CLOEXEC, 0))) {
    return os_error("share a launcher's roster");
  }
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return os_error("make a launcher's socket");
  }
  link->socket_ = MessageSocket(Fd(ends[0]));
  const Fd theirs(ends[1]);
  link->watch_ =
      BOBBIN_TRY(Watch::create(loop, ends[0], EPOLLIN, [self = link.get()](std::uint32_t events) {
        if ((events & EPOLLOUT) != 0) self->flush();
        if (!self->receive()) self->demolish();
      }));
  link->pid_ = BOBBIN_TRY(run_launcher(program, theirs));
  link->send(link->setup_, std::move(roster));
  return link;
}

void LauncherLink::send(const launcher::Order& order, std::vector<Fd> fds) {
  if (serving()) socket_.send(order, std::move(fds));
}

void LauncherLink::flush() {
  if (!serving()) return;
  // If it has died, its last words are still to be read, and the end of them starts the demolition.
  const bool waiting = socket_.flush() && socket_.unsent() > 0;
  watch_.set_events(waiting ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

Status LauncherLink::receive() {
  BOBBIN_TRY(socket_.fill());
  while (auto news = BOBBIN_TRY(socket_.receive<launcher::News>())) {
    listener_.heard(*std::move(news));
  }
  return {};
}

void LauncherLink::dismiss() {
  if (!serving()) return;
  dismissed_ = true;
  watch_.set_events(EPOLLIN);
  ::shutdown(socket_.fd(), SHUT_WR);
}

void LauncherLink::demolish() {
  if (demolition_) return;
  watch_ = Watch();
  socket_ = MessageSocket();
  demolition_.emplace(pid_, setup_, roster_.get());
  timer_.arm(now());
}

bool LauncherLink::demolish_now() {
  demolish();
  return demolition_->advance();
}

void LauncherLink::on_timer() {
  if (demolition_->advance()) {
    const auto gone = std::move(listener_.gone);  // it may destroy us
    return gone(demolition_->launcher_failed());
  }
  timer_.arm(now() + gap_);
  gap_ = std::min(gap_ * 2, kLastGap);
}

}  // namespace bobbin
