#include "isolation/launch/folders.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>

namespace bobbin {
namespace {

// Each level holds a descriptor and a buffer. Anything deeper is left behind.
constexpr int kMaxDepth = 256;

Removal remove_entry(int parent, const char* name, int depth, Instant deadline) {
  if (::unlinkat(parent, name, 0) == 0 || errno == ENOENT) return Removal::kDone;
  if (::unlinkat(parent, name, AT_REMOVEDIR) == 0) return Removal::kDone;
  // A mount point gives EBUSY: what is mounted there is not ours to empty.
  if ((errno != ENOTEMPTY && errno != EEXIST) || depth == kMaxDepth) return Removal::kStuck;
  ::fchmodat(parent, name, 0700, 0);
  const int fd = ::openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (fd < 0) return Removal::kStuck;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::fdopendir(fd), ::closedir);
  BOBBIN_CHECK(folder != nullptr);
  while (const dirent* entry = ::readdir(folder.get())) {
    const std::string_view inner = entry->d_name;
    if (inner == "." || inner == "..") continue;
    const Removal removal = remove_entry(fd, entry->d_name, depth + 1, deadline);
    if (removal != Removal::kStuck && now() >= deadline) return Removal::kOutOfTime;
  }
  return ::unlinkat(parent, name, AT_REMOVEDIR) == 0 ? Removal::kDone : Removal::kStuck;
}

}  // namespace

Status make_folders(const std::string& path) {
  if (::mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) return {};
  const std::size_t slash = path.rfind('/');
  if (errno == ENOENT && slash != std::string::npos && slash > 0) {
    BOBBIN_TRY(make_folders(path.substr(0, slash)));
    if (::mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) return {};
  }
  return os_error("make the folder", path);
}

Removal remove_tree(const std::string& path, Instant deadline) {
  return remove_entry(AT_FDCWD, path.c_str(), 0, deadline);
}

}  // namespace bobbin
