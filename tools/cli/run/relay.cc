#include "tools/cli/run/relay.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "tools/cli/run/signals.h"
#include "tools/cli/run/terminal.h"

namespace bobbin::cli {
namespace {

// No signal tells a running job that `fg` has given it the terminal, so we look this often.
constexpr Duration kForegroundCheck = std::chrono::milliseconds(100);

std::optional<termios> modes_of(int fd) {
  termios modes{};
  return ::tcgetattr(fd, &modes) == 0 ? std::optional(modes) : std::nullopt;
}

bool is_raw(const termios& modes) { return (modes.c_lflag & (ICANON | ISIG)) == 0; }

}  // namespace

Result<std::unique_ptr<Relay>> Relay::open() {
  std::unique_ptr<Relay> relay(new Relay);
  for (const int fd : {STDIN_FILENO, STDERR_FILENO, STDOUT_FILENO}) {
    relay->is_terminal_[fd] = ::isatty(fd) != 0;
    if (relay->is_terminal_[fd]) relay->screen_ = fd;
  }
  if (relay->screen_ < 0) return std::unique_ptr<Relay>();
  relay->wants_raw_ =
      relay->is_terminal_[STDIN_FILENO] && !is_pipe(STDOUT_FILENO) && !is_pipe(STDERR_FILENO);
  BOBBIN_TRY(relay->open_pty());
  return relay;
}

Status Relay::open_pty() {
  constexpr int kFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  master_ = Fd(::posix_openpt(kFlags | O_NONBLOCK));
  std::array<char, 64> name{};
  if (!master_ || ::unlockpt(master_.get()) != 0 ||
      ::ptsname_r(master_.get(), name.data(), name.size()) != 0) {
    Error error = os_error("open a pseudo-terminal");
    error.remedy = "run without one, as in 'bobbin run COMMAND < /dev/null 2>&1 | cat'";
    return error;
  }
  slave_ = BOBBIN_TRY(open_file(name.data(), kFlags));
  copy_modes();
  copy_size();
  return {};
}

void Relay::copy_modes() const {
  // In the background, the terminal's modes are those of the shell's line editor.
  auto modes = modes_of(in_background(screen_) ? slave_.get() : screen_);
  if (modes && is_raw(*modes)) modes = modes_of(slave_.get());  // and these, another run's
  if (!modes) return;
  if (!wants_raw_) {  // the real terminal goes on doing these
    modes->c_oflag &= ~OPOST;
    modes->c_lflag &= ~ECHO;
  }
  ::tcsetattr(slave_.get(), TCSANOW, &*modes);
}

void Relay::copy_size() const {
  winsize size{};
  if (::ioctl(screen_, TIOCGWINSZ, &size) == 0) ::ioctl(master_.get(), TIOCSWINSZ, &size);
}

int Relay::stand_in(int standard) const { return is_terminal_[standard] ? slave_.get() : standard; }

int Relay::first_terminal() const {
  return static_cast<int>(std::ranges::find(is_terminal_, true) - is_terminal_.begin());
}

void Relay::start() { reads_keys_ = is_terminal_[STDIN_FILENO]; }

void Relay::make_raw() {
  const auto modes = modes_of(STDIN_FILENO);
  // Another run beside us has made it raw and will restore it. We must not then restore its
  // rawness.
  if (!modes || is_raw(*modes)) return;
  saved_ = modes;
  termios raw = *saved_;
  ::cfmakeraw(&raw);
  ::tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
  copy_size();  // it may have changed while we were in the background
}

void Relay::restore() {
  if (saved_ && !in_background(STDIN_FILENO)) ::tcsetattr(STDIN_FILENO, TCSADRAIN, &*saved_);
  saved_.reset();
}

bool Relay::keyboard_is_ours() const {
  if (in_background(STDIN_FILENO)) return false;
  if (wants_raw_) return true;
  // A pager later in the pipeline shows itself by leaving line mode.
  const auto modes = modes_of(STDIN_FILENO);
  return !modes || (modes->c_lflag & ICANON) != 0;
}

Instant Relay::prepare(std::span<pollfd, kWaitFds> fds) {
  const bool ours = reads_keys_ && keyboard_is_ours();
  if (ours && wants_raw_ && !saved_) make_raw();
  fds[0] = {.fd = ours && keys_.empty() ? STDIN_FILENO : -1, .events = POLLIN};
  fds[1] = {.fd = master_.get(), .events = POLLIN};
  if (!keys_.empty()) fds[1].events |= POLLOUT;
  return reads_keys_ && !ours ? now() + kForegroundCheck : kNever;
}

void Relay::transfer(std::span<const pollfd, kWaitFds> fds) {
  if ((fds[1].revents & POLLIN) != 0) copy_output();
  if (fds[0].revents != 0 && keyboard_is_ours()) read_keys();
  if (keys_.empty()) return;
  const ssize_t count = ::write(master_.get(), keys_.data(), keys_.size());
  if (count > 0) keys_.erase(0, count);
}

void Relay::read_keys() {
  std::array<char, 4096> block;
  const ssize_t count = ::read(STDIN_FILENO, block.data(), block.size());
  const auto modes = modes_of(slave_.get());
  if (count < 0 || !modes) {
    if (errno != EAGAIN && errno != EINTR && !in_background(STDIN_FILENO)) reads_keys_ = false;
    return;
  }
  if (count == 0) {  // Ctrl-D in line mode, or a hang-up
    keys_ += static_cast<char>(modes->c_cc[VEOF]);
    reads_keys_ = modes_of(STDIN_FILENO).has_value();
    return;
  }
  keys_.append(block.data(), count);
  if ((modes->c_lflag & ISIG) != 0 &&
      keys_.find(static_cast<char>(modes->c_cc[VINTR])) != std::string::npos) {
    passed_interrupt_ = true;
  }
  // The command has no shell above it to take Ctrl-Z, so it is our own job that stops.
  const cc_t suspend = modes->c_cc[VSUSP];
  if ((modes->c_lflag & ISIG) != 0 && suspend != _POSIX_VDISABLE &&
      std::erase(keys_, static_cast<char>(suspend)) > 0) {
    restore();
    ::kill(0, SIGTSTP);
  }
}

bool Relay::copy_output() {
  std::array<char, 16384> block;
  const ssize_t count = ::read(master_.get(), block.data(), block.size());
  if (count <= 0) return false;
  // A terminal that is gone sends a hang-up, which ends the command.
  (void)write_all(screen_, {block.data(), static_cast<std::size_t>(count)}, "the terminal");
  return true;
}

bool Relay::on_signal(int signal) {
  if (signal == SIGTSTP) {
    restore();
    suspend_self();
  } else if (signal == SIGCONT) {
    restore();  // after SIGSTOP the shell has reset the terminal; prepare() takes it again
  } else if (signal != SIGWINCH && signal != SIGTTIN) {
    return false;
  }
  copy_size();
  return true;
}

void Relay::make_way() {
  // Several times what a pseudo-terminal holds. Bounded, since a command that we are leaving behind
  // may still be writing.
  constexpr int kMostReads = 64;
  for (int reads = 0; reads < kMostReads && copy_output(); ++reads) {
  }
  restore();
}

void Relay::finish() {
  reads_keys_ = false;
  make_way();
}

}  // namespace bobbin::cli
