#include "am/batch/output_paths.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace bobbin::batch {
namespace {

// With a slash after each name, and without the steps that lead nowhere.
std::string steps_of(std::string_view path) {
  std::string steps = path.starts_with('/') ? "/" : "";
  while (!path.empty()) {
    const std::string_view step = path.substr(0, path.find('/'));
    if (!step.empty() && step != ".") steps.append(step).push_back('/');
    path.remove_prefix(std::min(step.size() + 1, path.size()));
  }
  return steps;
}

}  // namespace

Result<std::string> fill_path(const Word& pattern, const Values& values) {
  std::string path = pattern.fill(values);
  const std::size_t fixed = pattern.texts.front().rfind('/') + 1;
  const std::string rest = path.substr(fixed);
  if (!pattern.holes.empty() &&
      (rest.starts_with('/') || ("/" + rest + "/").find("/../") != std::string::npos)) {
    return Error{fmt::format("'{}' is not a path within {}", rest,
                             fixed == 0 ? "the working folder" : path.substr(0, fixed)),
                 "take an item's file name alone, with {/} or {column/}, or its number, with {#}"};
  }
  const std::string_view file = std::string_view(path).substr(path.rfind('/') + 1);
  if (file.empty() || file == "." || file == "..") {
    return Error{fmt::format("'{}' names no file", path),
                 "end it in a file's name, as in 'logs/{#}.out'"};
  }
  return path;
}

Status PathClaims::claim(const std::string& path, std::uint64_t task) {
  if (path.empty() || path == kNoFile) return {};
  std::string steps = steps_of(path);
  const auto found = tasks_.find(steps);
  if (found == tasks_.end()) {
    if (tasks_.size() < kMaxPaths) tasks_.emplace(std::move(steps), task);
    return {};
  }
  if (found->second == task) return {};
  return Error{fmt::format("tasks {} and {} would both write to {}", found->second, task, path),
               "put {#} in the pattern, or give --append to let them share it"};
}

}  // namespace bobbin::batch
