// A task as the batch AM sees it, and the seam through which tasks reach it one at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/clock.h"
#include "core/base/digest.h"
#include "core/base/result.h"
#include "core/model/demand.h"
#include "core/model/ids.h"

namespace bobbin::batch {

// Why a task is not run.
enum class Skip : std::uint8_t { kNo, kDoneBefore, kParentFailed, kDropped };

// What earlier attempts at its job have spent on a task.
struct Past {
  std::uint64_t tries = 0;
  std::uint32_t failures = 0;
  std::uint32_t losses = 0;
  std::int64_t short_mb = 0;  // the latest limit under which it ran out of memory
};

struct Task {
  std::string item;  // its items, parted by spaces, or its line of a command file
  std::vector<std::string> arguments;
  std::vector<std::string> environment;  // NAME=VALUE
  Request request;
  Duration time_limit{};
  std::optional<Error> fault;  // why it cannot run, such as an item that is no size
  Digest identity;             // see Launch
  Skip skip = Skip::kNo;
  TaskKey key;  // if not the next in order
  Past past;
  bool auto_memory = false;  // the AM chooses each try's
  std::string out_path;      // see Launch
  std::string err_path;
};

class TaskSource {
 public:
  virtual ~TaskSource() = default;

  // The next task, unless there is none at the moment.
  virtual std::optional<Task> next() = 0;
  // A task that already runs, and that next() must then leave out. Only a job's later attempts
  // meet one that they have not been given.
  virtual Task take(TaskKey /*key*/) { return {}; }
  // Whether next() will never give another.
  [[nodiscard]] virtual bool exhausted() const = 0;
  // How many tasks there are in all, as far as is known.
  [[nodiscard]] virtual std::uint64_t known() const = 0;
};

// How many tasks of one size an idle machine runs at once. Zero for `max_running` is no limit.
std::uint64_t tasks_at_once(const Request& request, const Resource& capacity,
                            std::uint32_t max_running);

}  // namespace bobbin::batch
