// Calls about jobs that outlast the server: each is made again if a server dies before answering.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "am/client/connection.h"

namespace bobbin::cli {

class Desk {
 public:
  // Where no server runs and none has left a store, there is no job, and the code is ENOENT.
  static am::ConnectOptions options() {
    return {.start_server = false, .outer = true, .wake_server = true};
  }

  // The call must do no harm if it is made twice.
  template <class Expected>
  Result<Expected> ask(const control::Call& call) {
    if (!connection_) connection_ = BOBBIN_TRY(am::Connection::open(options()));
    return connection_->across_servers([&](bool) { return connection_->call<Expected>(call); });
  }
  // The same, with an error that speaks of the job `id` if there is no server.
  template <class Expected>
  Result<Expected> ask(AppId id, const control::Call& call) {
    auto answer = ask<Expected>(call);
    if (answer || answer.error().code != ENOENT) return answer;
    return no_server(id);
  }

  Result<control::JobInfo> job(AppId id);
  // Shows `take` each job, a page at a time. With no server there are none.
  Status each_job(control::PageJobs which, const std::function<void(control::JobInfo)>& take);
  // Shows `take` each page, until it fails. `whole` refuses a job that the caller may not look
  // into.
  Status each_page(control::ListTries which, bool whole,
                   const std::function<Status(control::Tries&)>& take);

  // After a call.
  [[nodiscard]] bool shared() const { return connection_ && connection_->server().shared; }
  static Error no_server(AppId id);

 private:
  std::optional<am::Connection> connection_;
};

// A job, or one of its tasks: "12" or "12.7".
struct Target {
  AppId job;
  TaskKey task;  // 0 for all

  [[nodiscard]] control::ListTries tries(control::ListTries::Which which) const;
};
Result<Target> parse_target(std::string_view text);
// Each word may hold several, parted by commas or blanks.
Result<std::vector<AppId>> parse_job_ids(std::span<const std::string> words);
Result<AppId> parse_job_id(std::string_view text);

}  // namespace bobbin::cli
