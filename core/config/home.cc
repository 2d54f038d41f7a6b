#include "core/config/home.h"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>

#include "core/config/paths.h"

namespace bobbin {
namespace {

// Where locks, sockets or the speed of small writes cannot be relied on. FUSE stands for sshfs and
// GlusterFS; the numbers are those of file systems that linux/magic.h does not list everywhere.
constexpr std::array<std::uint32_t, 16> kNetworkFileSystems{
    NFS_SUPER_MAGIC,  SMB_SUPER_MAGIC,   AFS_SUPER_MAGIC, AFS_FS_MAGIC,
    CODA_SUPER_MAGIC, OCFS2_SUPER_MAGIC, V9FS_MAGIC,
    0xFF534D42,  // CIFS
    0xFE534D42,  // SMB2
    0x00C36400,  // Ceph
    0x65735546,  // FUSE
    0x0BD00BD0,  // Lustre
    0x47504653,  // GPFS
    0x19830326,  // BeeGFS
    0xAAD7AAEA,  // PanFS
    0x01161970,  // GFS2
};

// Anybody may have made this name first, so it is trusted only as ours and closed to others.
Result<std::string> claim_in(const std::string& shared_tmp) {
  constexpr const char* kRemedy = "set BOBBIN_HOME to a folder of your own on a local disk";
  const uid_t user = ::geteuid();
  std::string folder = fmt::format("{}/bobbin-{}", shared_tmp, user);
  struct stat status{};
  if ((::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) ||
      ::lstat(folder.c_str(), &status) != 0) {
    return Error{os_error("make", folder).what, kRemedy};
  }
  if (!S_ISDIR(status.st_mode) || status.st_uid != user || (status.st_mode & 077) != 0) {
    return Error{fmt::format("{} is not a folder that only you can use", folder),
                 fmt::format("remove it, or {}", kRemedy)};
  }
  return folder;
}

Result<std::string> default_base(const std::string& shared_tmp) {
  const std::string state = xdg_folder("XDG_STATE_HOME", ".local/state");
  if (state.empty() || !can_hold_state(state + "/bobbin")) return claim_in(shared_tmp);
  utsname system{};
  ::uname(&system);
  return fmt::format("{}/bobbin/{}", state, system.nodename);
}

// Calls bind or connect. An address holds only 107 bytes, so a longer one goes through /proc.
int at_socket(int (*call)(int, const sockaddr*, socklen_t), const Fd& socket,
              const std::string& home) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string path = fmt::format("{}/{}", home, kSocketFile);
  Fd folder;
  if (path.size() >= sizeof address.sun_path) {
    folder = Fd(::open(home.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder) return errno;
    path = fmt::format("/proc/self/fd/{}/{}", folder.get(), kSocketFile);
  }
  path.copy(address.sun_path, path.size());
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0
             ? 0
             : errno;
}

}  // namespace

bool can_hold_state(std::string folder) {
  struct stat status{};
  while (::stat(folder.c_str(), &status) != 0) {
    if (errno != ENOENT || folder == "/") return false;
    folder.resize(std::max<std::size_t>(folder.rfind('/'), 1));
  }
  struct statfs disk{};
  return S_ISDIR(status.st_mode) && (status.st_uid == ::geteuid() || status.st_uid == 0) &&
         ::access(folder.c_str(), W_OK | X_OK) == 0 && ::statfs(folder.c_str(), &disk) == 0 &&
         std::ranges::count(kNetworkFileSystems, static_cast<std::uint32_t>(disk.f_type)) == 0;
}

std::string Home::path() const {
  return is_private() ? fmt::format("{}/{}/{}", base, kPrivateHomes, key) : base;
}

std::string Home::state() const {
  if (!is_private() || find_confinement() == Confinement::kTask) return path();
  return fmt::format("{}/{}/{}", base, kPrivateStates, key);
}

bool Home::has_store() const {
  return ::access(fmt::format("{}/{}", state(), kStoreFile).c_str(), F_OK) == 0;
}

Home Home::confined(Confinement why) const { return {base, chosen, why, confinement_key()}; }

bool is_shared_home(const std::string& path) {
  struct stat mark{};
  return ::lstat(fmt::format("{}/{}", path, kSharedMark).c_str(), &mark) == 0 &&
         S_ISREG(mark.st_mode) && mark.st_uid == 0;
}

Result<Home> find_home(const std::string& shared_tmp) {
  Home home{.base = environment_value("BOBBIN_HOME")};
  home.chosen = !home.base.empty();
  if (!home.chosen) {
    home.base = BOBBIN_TRY(default_base(shared_tmp));
  } else if (!home.base.starts_with('/')) {
    const auto here = real_path(".");
    if (!here) return Error{"the current folder is gone", "make BOBBIN_HOME an absolute path"};
    home.base = *here + "/" + home.base;
  }
  if (std::string shared = home.chosen ? home.base : kSharedHome; is_shared_home(shared)) {
    home.shared = std::move(shared);
    if (home.chosen) home.base = BOBBIN_TRY(default_base(shared_tmp));
  }
  const Confinement confinement = find_confinement();
  // A home chosen in a container is that container's, unless its server proves to be outside.
  const bool own =
      confinement == Confinement::kNone || (confinement == Confinement::kContainer && home.chosen);
  if (own) return home;
  const std::string mark = fmt::format("{}/{}", home.base, kThrowawayMark);
  return home.chosen && ::access(mark.c_str(), F_OK) == 0 ? home : home.confined(confinement);
}

Result<Home> find_outer_home() {
  const std::string outer = environment_value(kServerVariable);
  if (outer.empty() || find_confinement() != Confinement::kTask) return find_home();
  // Unless the task has chosen another home, in which that server does not lie.
  const std::string chosen = environment_value("BOBBIN_HOME");
  if (chosen.starts_with('/') &&
      !(outer + "/").starts_with(chosen + (chosen.ends_with('/') ? "" : "/"))) {
    return find_home();
  }
  if (!is_shared_home(outer)) return Home{.base = outer, .chosen = true};
  Home home = BOBBIN_TRY(find_home());
  home.chosen = true;
  home.shared = outer;
  return home;
}

Result<Fd> connect_to_home(const std::string& path) {
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket) return os_error("make a socket");
  const int failure = at_socket(::connect, socket, path);
  if (failure == 0) return socket;
  if (failure == ENOENT || failure == ECONNREFUSED) {
    return Error{.what = "no server is running", .code = ENOENT};
  }
  Error error = os_error("reach the server in", path, failure);
  error.remedy = "set BOBBIN_HOME to a folder of your own";
  return error;
}

Result<Fd> listen_in_home(const std::string& path) {
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  // The file takes the socket's mode, so at no moment can another user connect.
  if (!socket || ::fchmod(socket.get(), 0600) != 0) return os_error("make a socket");
  ::unlink(fmt::format("{}/{}", path, kSocketFile).c_str());
  if (const int failure = at_socket(::bind, socket, path); failure != 0) {
    return Error{os_error("make a socket in", path, failure).what,
                 "set BOBBIN_HOME to a folder of your own on a local disk"};
  }
  if (::listen(socket.get(), SOMAXCONN) != 0) return os_error("listen in", path);
  return socket;
}

}  // namespace bobbin
