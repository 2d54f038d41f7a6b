#include "scheduler/sim/replay/precedence.h"

#include <algorithm>
#include <utility>

namespace bobbin::sim {

Precedence::Precedence(const Trace& trace) {
  for (const auto& [child, parent, each_task] : trace.dependencies) {
    if (each_task) {
      families_[parent].followers.push_back(child);
      families_[child].followed.push_back(parent);
    } else {
      families_[parent].children.push_back(child);
      ++families_[child].awaited;
    }
  }
}

Precedence::Family* Precedence::find(std::uint32_t job) {
  const auto found = families_.find(job);
  return found == families_.end() ? nullptr : &found->second;
}

bool Precedence::arrive(std::uint32_t job) {
  Family* family = find(job);
  if (family == nullptr) return true;
  family->held = true;
  return release(job);
}

Precedence::Jobs Precedence::finish_task(std::uint32_t job) {
  Family* family = find(job);
  if (family == nullptr) return {};
  ++family->finished;
  return family->followers;
}

Precedence::Jobs Precedence::end(std::uint32_t job) {
  Family* family = find(job);
  if (family == nullptr) return {};
  family->finished = UINT64_MAX;
  std::vector<std::uint32_t>& children = family->children;
  for (const std::uint32_t child : children) --families_.at(child).awaited;
  children.insert(children.end(), family->followers.begin(), family->followers.end());
  return children;
}

bool Precedence::release(std::uint32_t job) {
  Family& family = families_.at(job);
  return family.awaited == 0 && permitted(job) > 0 && std::exchange(family.held, false);
}

std::uint64_t Precedence::permitted(std::uint32_t job) const {
  std::uint64_t tasks = UINT64_MAX;
  const auto found = families_.find(job);
  if (found == families_.end()) return tasks;
  for (const std::uint32_t parent : found->second.followed) {
    tasks = std::min(tasks, families_.at(parent).finished);
  }
  return tasks;
}

}  // namespace bobbin::sim
