#include "core/protocol/task.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

namespace bobbin {

Result<JobContext> current_job_context() {
  JobContext context;
  std::error_code failure;
  context.directory = std::filesystem::current_path(failure);
  if (failure) {
    Error error = os_error("find the current folder", {}, failure.value());
    error.remedy = "change to a folder that exists";
    return error;
  }
  for (char** entry = environ; *entry != nullptr; ++entry) context.environment.emplace_back(*entry);
  context.umask = ::umask(077);  // the only way to read it is to set it
  ::umask(context.umask);
  context.nice = ::getpriority(PRIO_PROCESS, 0);
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    rlimit limit{};
    if (::getrlimit(resource, &limit) != 0) continue;
    context.limits.push_back(
        {static_cast<std::uint64_t>(resource), limit.rlim_cur, limit.rlim_max});
  }
  return context;
}

std::string output_file(TaskTry task, Stream stream) {
  return fmt::format("{}.{}.{}", task.key.value, task.number,
                     stream == Stream::kOut ? "out" : "err");
}

}  // namespace bobbin
