#include "isolation/launch/acting.h"

#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

namespace bobbin {
namespace {

using Capabilities = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

thread_local bool is_acting = false;

bool call_with(long call, Capabilities& capabilities) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  return ::syscall(call, &header, capabilities.data()) == 0;
}

// The raw call for the groups, since libc's changes every thread. The other two report no failure,
// but return the value in force.
bool take_ids(const Account& account) {
  if (::syscall(SYS_setgroups, account.groups.size(), account.groups.data()) != 0) return false;
  ::setfsgid(account.gid);
  ::setfsuid(account.uid);
  errno = EPERM;
  return static_cast<gid_t>(::setfsgid(account.gid)) == account.gid &&
         static_cast<uid_t>(::setfsuid(account.uid)) == account.uid;
}

}  // namespace

class Acting::Before {
 public:
  Before() {
    own_.groups.resize(std::max(::getgroups(0, nullptr), 0));
    BOBBIN_CHECK(::getgroups(static_cast<int>(own_.groups.size()), own_.groups.data()) >= 0);
    BOBBIN_CHECK(call_with(SYS_capget, capabilities_));
    ::prctl(PR_GET_PDEATHSIG, &orphaned_signal_);
    is_acting = true;
  }
  Before(const Before&) = delete;
  Before& operator=(const Before&) = delete;

  ~Before() {
    is_acting = false;
    BOBBIN_CHECK(call_with(SYS_capset, capabilities_));
    const bool restored = take_ids(own_);
    BOBBIN_CHECK(restored || !entered_);
    // The kernel forgets this at every change of ids, and a server relies on it for its standby.
    if (orphaned_signal_ == 0) return;
    ::prctl(PR_SET_PDEATHSIG, orphaned_signal_);
    if (::getppid() != parent_) ::kill(::getpid(), orphaned_signal_);
  }

  bool enter(const Account& account) {
    Capabilities none = capabilities_;
    for (auto& word : none) word.effective = 0;
    entered_ = take_ids(account) && call_with(SYS_capset, none);
    return entered_;
  }

 private:
  Account own_{::geteuid(), ::getegid()};
  Capabilities capabilities_{};
  pid_t parent_ = ::getppid();
  int orphaned_signal_ = 0;
  bool entered_ = false;
};

Acting::Acting() = default;
Acting::Acting(Acting&&) noexcept = default;
Acting& Acting::operator=(Acting&&) noexcept = default;
Acting::~Acting() = default;

Result<Acting> Acting::as(const std::optional<Account>& account) {
  Acting acting;
  if (!account || account->uid == ::geteuid() || is_acting) return acting;
  acting.before_ = std::make_unique<Before>();
  if (acting.before_->enter(*account)) return acting;
  const int code = errno;
  return os_error("take the rights of the user", std::to_string(account->uid), code);
}

Result<Acting> Acting::as_owner_of(const struct stat& folder) {
  if (::geteuid() != 0) return Acting();
  return as(Account{folder.st_uid, folder.st_gid});
}

Result<Acting> Acting::as_owner_of(int folder) {
  struct stat status{};
  if (::fstat(folder, &status) != 0) return os_error("find a folder's owner");
  return as_owner_of(status);
}

}  // namespace bobbin
