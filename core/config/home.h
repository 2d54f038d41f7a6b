// A server's home: the folder with its lock, socket, log and state. The home decides which server
// a caller talks to. docs/server.md has the rules.
#pragma once

#include <string>

#include "core/base/fd.h"
#include "core/config/confinement.h"

namespace bobbin {

inline constexpr const char* kLockFile = "server.lock";
inline constexpr const char* kSocketFile = "server.sock";
inline constexpr const char* kLogFile = "server.log";
// Tells a task the home of its server.
inline constexpr const char* kServerVariable = "BOBBIN_SERVER";
// A home with this file has one server for all callers, however they are confined.
inline constexpr const char* kThrowawayMark = "throwaway";
// A home in which root has made this file is a shared server's, and no command starts one there.
inline constexpr const char* kSharedMark = "shared-server";
inline constexpr const char* kSharedHome = "/var/lib/bobbin";
inline constexpr const char* kPrivateHomes = "private";
// Beside those, the stores and logs of private servers, which outlast their homes.
inline constexpr const char* kPrivateStates = "kept";
inline constexpr const char* kStoreFile = "store.db";

// A server that is started on demand ends its standard error with this line once it serves. Without
// it, what was written there is the cause of the failure, and then the remedy on a last line.
inline constexpr std::string_view kReadyLine = "ready\n";

struct Home {
  std::string base;     // absolute: the user's own home, which may not exist yet
  bool chosen = false;  // by BOBBIN_HOME
  Confinement confinement = Confinement::kNone;
  std::string key;  // of the confinement, if there is one
  // A shared server's home, to be tried first. If that is the chosen one, `base` is the default.
  std::string shared;

  [[nodiscard]] bool is_private() const { return confinement != Confinement::kNone; }
  // `base`, or for a confined caller base/private/KEY.
  [[nodiscard]] std::string path() const;
  // The folder with its store and its jobs' logs. Callers who are confined alike may come back, so
  // a private server's outlasts its home; but no second caller is ever inside the same task.
  [[nodiscard]] std::string state() const;
  [[nodiscard]] bool has_store() const;
  // The private home that the calling process has under the same base.
  [[nodiscard]] Home confined(Confinement why) const;
};

bool is_shared_home(const std::string& path);

// Whether `folder` is, or would be made, on a local disk and in no other user's tree. HOME is
// another user's after sudo -E, and files of root's there would lock that user out.
bool can_hold_state(std::string folder);

// The calling process's home. Every command pays for this, so it is about ten system calls for
// a caller that is not confined. `shared_tmp` is the place of last resort.
Result<Home> find_home(const std::string& shared_tmp = "/var/tmp");

// The same, but inside a task it is the home of the server that runs the task.
Result<Home> find_outer_home();

// A blocking socket to the server of the home at `path`. The code is ENOENT if none listens.
Result<Fd> connect_to_home(const std::string& path);
// Replaces the home's socket with a non-blocking one that listens. For the holder of its lock.
Result<Fd> listen_in_home(const std::string& path);

}  // namespace bobbin
