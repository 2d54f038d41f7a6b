#include "tools/slurm/ledger.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstdlib>
#include <thread>

#include "core/config/paths.h"
#include "tools/slurm/words.h"

namespace bobbin::slurm {
namespace {

constexpr const char* kLedgerVariable = "BOBBIN_SLURM_STEPS";

// Locks may lie beyond the end of a file.
constexpr off_t kTurnByte = off_t{1} << 40;
constexpr off_t kFirstCoreByte = kTurnByte + 1;
// The kernel cannot wait for any one of several locks.
constexpr std::chrono::milliseconds kCorePoll{10};

struct flock byte_lock(int type, off_t byte) {
  return {.l_type = static_cast<short>(type), .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

bool set_lock(const Fd& file, int command, int type, off_t byte) {
  struct flock lock = byte_lock(type, byte);
  return ::fcntl(file.get(), command, &lock) == 0;
}

std::uint64_t number_in(const char* variable) {
  return parse_number(environment_value(variable)).value_or(0);
}

}  // namespace

Result<Ledger> Ledger::create(std::uint32_t cores) {
  const Head head{number_in("BOBBIN_JOB_ID"), number_in("BOBBIN_TASK_ID"), ::getppid(), cores};
  Fd file(::memfd_create("steps", MFD_CLOEXEC));
  if (!file || ::write(file.get(), &head, sizeof head) != sizeof head) {
    return os_error("make the list of steps");
  }
  ::setenv(kLedgerVariable, fmt::format("/proc/{}/fd/{}", ::getpid(), file.get()).c_str(), 1);
  return Ledger(std::move(file), head);
}

std::optional<Ledger> Ledger::join() {
  // A job that this one submits inherits the variable, by when it may name any other file.
  const std::string path = environment_value(kLedgerVariable);
  std::string link(64, '\0');
  if (::readlink(path.c_str(), link.data(), link.size()) < 0 ||
      !link.starts_with("/memfd:steps ")) {
    return std::nullopt;
  }
  auto file = open_file(path, O_RDWR | O_APPEND);
  Head head;
  if (!file || ::pread(file->get(), &head, sizeof head, 0) != sizeof head ||
      head.job != number_in("BOBBIN_JOB_ID") || head.task != number_in("BOBBIN_TASK_ID")) {
    return std::nullopt;
  }
  return Ledger(*std::move(file), head);
}

Status Ledger::take_cores(std::uint32_t count) {
  // One step gathers at a time, so that no two hold half of what each needs.
  if (!set_lock(file_, F_SETLKW, F_WRLCK, kTurnByte)) return os_error("wait for the job's cores");
  while (true) {
    std::uint32_t held = 0;
    for (std::uint32_t core = 0; core < head_.cores && held < count; ++core) {
      if (set_lock(file_, F_SETLK, F_WRLCK, kFirstCoreByte + core)) ++held;
    }
    if (held == count) break;
    std::this_thread::sleep_for(kCorePoll);
  }
  set_lock(file_, F_SETLK, F_UNLCK, kTurnByte);
  return {};
}

Result<std::uint32_t> Ledger::enter() {
  // Appends to memory are atomic, so the byte before our new position is ours alone.
  const off_t end = ::write(file_.get(), "", 1) == 1 ? ::lseek(file_.get(), 0, SEEK_CUR) : -1;
  if (end < 0 || !set_lock(file_, F_SETLK, F_WRLCK, end - 1)) return os_error("number the step");
  return static_cast<std::uint32_t>(end - 1 - off_t{sizeof(Head)});
}

std::vector<pid_t> Ledger::steps() const {
  std::vector<pid_t> found;
  const off_t end = ::lseek(file_.get(), 0, SEEK_END);
  for (off_t byte = sizeof(Head); byte < end; ++byte) {
    struct flock lock = byte_lock(F_WRLCK, byte);
    if (::fcntl(file_.get(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK && lock.l_pid > 0) {
      found.push_back(lock.l_pid);
    }
  }
  return found;
}

}  // namespace bobbin::slurm
