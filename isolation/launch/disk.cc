#include "isolation/launch/disk.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>

#include "isolation/cgroup/files.h"

namespace bobbin {
namespace {

// The kernel refuses a rate of 1.
constexpr std::int64_t kLeastRate = 2;

struct MountSource {
  std::string type;
  std::string device;
};

// "36 35 0:41 / /home rw shared:1 - btrfs /dev/sda2 rw"
MountSource source_of_mount(std::uint64_t id) {
  const std::string mounts = read_text("/proc/self/mountinfo");
  const std::string start = fmt::format("{} ", id);
  for (const std::string_view line : split(mounts, '\n')) {
    if (!line.starts_with(start)) continue;
    const auto words = split(line.substr(std::min(line.find(" - "), line.size())), ' ');
    if (words.size() >= 3) return {std::string(words[1]), std::string(words[2])};
  }
  return {};
}

std::string io_rate_text(std::int64_t rate) {
  return rate > 0 ? std::to_string(std::max(rate, kLeastRate)) : "max";
}

}  // namespace

Result<std::string> whole_disk_of(const std::string& path) {
  struct statx file{};
  if (::statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_TYPE | STATX_MNT_ID, &file) != 0) {
    Error error = os_error("find the disk of", path);
    error.remedy = "give --disk a folder that exists";
    return error;
  }
  dev_t device = S_ISBLK(file.stx_mode) ? makedev(file.stx_rdev_major, file.stx_rdev_minor)
                                        : makedev(file.stx_dev_major, file.stx_dev_minor);
  // btrfs has numbers of its own, as have file systems with no disk.
  if (major(device) == 0) {
    const MountSource source = source_of_mount(file.stx_mnt_id);
    struct stat named{};
    if (source.type != "btrfs" || ::stat(source.device.c_str(), &named) != 0 ||
        !S_ISBLK(named.st_mode)) {
      return Error{fmt::format("the bandwidth of {} cannot be limited: it is on {}, not on a disk",
                               path, source.type.empty() ? "another file system" : source.type),
                   "name a folder on a local disk, or the disk's device, with --disk"};
    }
    device = named.st_rdev;
  }
  const std::string number = fmt::format("{}:{}", major(device), minor(device));
  const std::string folder = "/sys/dev/block/" + number;
  const bool partition = ::access((folder + "/partition").c_str(), F_OK) == 0;
  return partition ? read_text(folder + "/../dev") : number;
}

Result<std::string> io_limit_of(const JobContext& context) {
  std::string path = context.disk;
  if (!path.starts_with('/')) path = context.directory + (path.empty() ? "" : "/") + path;
  const std::string disk = BOBBIN_TRY(whole_disk_of(path));
  return fmt::format("{} rbps={} wbps={}", disk, io_rate_text(context.read_rate),
                     io_rate_text(context.write_rate));
}

}  // namespace bobbin
