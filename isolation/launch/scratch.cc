#include "isolation/launch/scratch.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <utility>

#include "isolation/launch/folders.h"

namespace bobbin::launcher {
namespace {

// File times are too coarse to show a change made just after the folder itself. So the folder is
// dated back, and any entry made in it brings the date forward.
constexpr time_t kBackdateSeconds = 600;

}  // namespace

Status Scratch::prepare(const std::optional<Account>& account) {
  if (ready_ && (!account || account->uid == untouched_.st_uid)) return {};
  if (std::exchange(ready_, false) && ::rmdir(path_.c_str()) != 0) abandon();
  BOBBIN_TRY(account ? lend_folder(path_, *account) : make_folders(path_));
  const std::array<timespec, 2> times{
      {{.tv_nsec = UTIME_OMIT}, {.tv_sec = std::time(nullptr) - kBackdateSeconds}}};
  if (::utimensat(AT_FDCWD, path_.c_str(), times.data(), 0) != 0 ||
      ::lstat(path_.c_str(), &untouched_) != 0) {
    return os_error("prepare the folder", path_);
  }
  ready_ = true;
  return {};
}

void Scratch::abandon() { path_ = fmt::format("{}-{}", base_, ++abandoned_); }

bool Scratch::sweep() {
  struct stat found{};
  if (::lstat(path_.c_str(), &found) == 0 && found.st_mode == untouched_.st_mode &&
      found.st_ino == untouched_.st_ino && found.st_mtim.tv_sec == untouched_.st_mtim.tv_sec &&
      found.st_ctim.tv_sec == untouched_.st_ctim.tv_sec &&
      found.st_ctim.tv_nsec == untouched_.st_ctim.tv_nsec) {
    return true;
  }
  ready_ = false;
  const Removal removal = remove_tree(path_, now() + kRemovalSlice);
  if (removal == Removal::kStuck) abandon();
  return removal != Removal::kOutOfTime;
}

}  // namespace bobbin::launcher
