#include "isolation/launch/diagnose.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <array>

#include "core/base/fd.h"

namespace bobbin {
namespace {

constexpr std::size_t kShebangBytes = 256;  // all that the kernel reads

std::string resolve(const std::string& directory, const std::string& path) {
  return path.starts_with('/') ? path : fmt::format("{}/{}", directory, path);
}

// What follows the #!, if there is one.
std::optional<std::string> shebang(const std::string& file) {
  const auto fd = open_file(file, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  std::array<char, kShebangBytes> head;
  const ssize_t count = fd ? ::read(fd->get(), head.data(), head.size()) : 0;
  const std::string_view text(head.data(), std::max<ssize_t>(count, 0));
  if (!text.starts_with("#!")) return std::nullopt;
  return std::string(text.substr(0, text.find('\n')).substr(2));
}

// The kernel found the file, and missed something that the file names.
LaunchFailure broken_program(const std::string& directory, const std::string& path) {
  if (auto crlf = crlf_script(directory, path)) return {kCannotRun, *std::move(crlf)};
  auto line = shebang(resolve(directory, path));
  if (!line) {
    return {kCannotRun,
            {fmt::format("run {}: the loader that it was linked with is missing", path),
             "rebuild it for this machine"}};
  }
  line->erase(0, line->find_first_not_of(" \t"));
  return {kCannotRun,
          {fmt::format("run {}: its interpreter {} does not exist", path,
                       line->substr(0, line->find_first_of(" \t"))),
           "install it, or correct the script's #! line"}};
}

LaunchFailure not_found(const SpawnPlan& plan, const std::string& program) {
  for (const char* const* path = plan.paths; *path != nullptr; ++path) {
    // Not access(), which would be root's even while Acting.
    if (struct stat status{}; ::stat(resolve(plan.directory, *path).c_str(), &status) == 0) {
      return broken_program(plan.directory, *path);
    }
  }
  if (program.find('/') != std::string::npos) {
    return {kNotFound,
            {fmt::format("run {}: no such file", program),
             program.starts_with('/')
                 ? "check the path"
                 : fmt::format("check the path, which starts from {}", plan.directory)}};
  }
  return {kNotFound,
          {fmt::format("run {}: command not found", program),
           "install it, add its folder to PATH, or give its path"}};
}

LaunchFailure exec_failure(const SpawnPlan& plan, const std::string& program) {
  if (plan.outcome.error == ENOENT) return not_found(plan, program);
  const char* path = plan.paths[plan.outcome.path];
  Error error = os_error("run", path, plan.outcome.error);
  struct stat status{};
  const bool exists = ::stat(resolve(plan.directory, path).c_str(), &status) == 0;
  if (exists && S_ISDIR(status.st_mode)) {
    error = {fmt::format("run {}: it is a folder", path), "name a program"};
  } else if (plan.outcome.error == EACCES) {
    error.remedy = "make it executable with chmod +x, on a file system that allows programs";
  } else if (plan.outcome.error == E2BIG) {
    error.remedy = "pass long arguments in a file";
  } else if (plan.outcome.error == ENOMEM) {
    error.remedy = "give the task more memory with -m";
  } else if (plan.outcome.error == ETXTBSY) {
    error.remedy = "wait until it has been written";
  }
  return {kCannotRun, std::move(error)};
}

Error output_failure(const SpawnPlan& plan) {
  const bool out = plan.outcome.failed == SpawnStep::kOutFile;
  const char* file = plan.files[out ? 0 : 1];  // a user may have tampered with a late outcome
  Error error = os_error(out ? "write the output to" : "write the errors to",
                         resolve(plan.directory, file != nullptr ? file : ""), plan.outcome.error);
  error.remedy = plan.outcome.error == ENXIO
                     ? "if it is a FIFO, start its reader first"
                     : fmt::format("give {} a file that you can write to", out ? "-o" : "-e");
  return error;
}

}  // namespace

LaunchFailure diagnose(const SpawnPlan& plan, const std::string& program) {
  Error error;
  switch (plan.outcome.failed) {
    case SpawnStep::kExec:
      return exec_failure(plan, program);
    case SpawnStep::kDirectory:
      error = os_error("enter the working directory", plan.directory, plan.outcome.error);
      error.remedy = "restore it, or run from another folder";
      break;
    case SpawnStep::kOutFile:
    case SpawnStep::kErrFile:
      error = output_failure(plan);
      break;
    case SpawnStep::kEnterGroup:
      error = os_error("enter the task's cgroup", {}, plan.outcome.error);
      error.remedy = "start the server with --isolation process";
      break;
    case SpawnStep::kAccount:
      error = os_error("become the task's user", {}, plan.outcome.error);
      error.remedy =
          "run the shared server as root with all its capabilities, on Linux 5.9 or later";
      break;
    case SpawnStep::kStreams:
      error = os_error("attach the task's standard streams", {}, plan.outcome.error);
      break;
    case SpawnStep::kClone:
    case SpawnStep::kNone:
      error = os_error("make a process for", program, plan.outcome.error);
      if (plan.outcome.error == EAGAIN)
        error.remedy = "run fewer at once, or raise the process limit";
      break;
  }
  return {kCannotRun, std::move(error)};
}

std::optional<Error> crlf_script(const std::string& directory, const std::string& path) {
  const auto line = shebang(resolve(directory, path));
  if (!line || !line->ends_with('\r')) return std::nullopt;
  return Error{fmt::format("run {}: its #! line has a Windows (CRLF) line ending", path),
               "convert the script with dos2unix"};
}

}  // namespace bobbin
