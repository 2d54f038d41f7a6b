// What a server remembers of its jobs, as a trace. docs/traces.md says what is kept of them.
#pragma once

#include "am/client/connection.h"
#include "scheduler/sim/trace/trace.h"

namespace bobbin::study {

class History {
 public:
  // Of the jobs that had not ended `span` ago.
  static Result<History> open(Duration span);

  // The server's configuration folder, or empty if there is no such folder.
  [[nodiscard]] std::string conf() const;
  Result<sim::Trace> read();

 private:
  History(am::Connection connection, Duration span)
      : connection_(std::move(connection)), span_(span) {}

  Result<std::vector<control::JobInfo>> list_jobs();
  Result<std::vector<control::TryRecord>> list_tries(const control::JobInfo& job);

  am::Connection connection_;
  Duration span_;
};

}  // namespace bobbin::study
