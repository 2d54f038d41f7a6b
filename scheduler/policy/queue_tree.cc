#include "scheduler/policy/queue_tree.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace bobbin {
namespace {

std::string full_path(std::string_view name) {
  if (name == "root" || name.starts_with("root.")) return std::string(name);
  return fmt::format("root.{}", name);
}

}  // namespace

QueueTree::QueueTree() : queues_{{.path = "root", .leaf = false}, {.path = "root.default"}} {}

Result<QueueId> QueueTree::add(std::string_view path, double weight) {
  const std::string full = full_path(path);
  if (full.ends_with('.') || full.find("..") != std::string::npos) {
    return Error{fmt::format("the queue '{}' has an empty name in its path", path),
                 "join names with single dots, as in lab.urgent"};
  }
  if (!std::isfinite(weight) || weight <= 0) {
    return Error{fmt::format("the queue '{}' has the weight {}", path, weight),
                 "give it a weight above zero"};
  }
  QueueId id;
  for (std::size_t end = full.find('.'); end != std::string::npos;) {
    end = full.find('.', end + 1);
    const std::string prefix = full.substr(0, end);
    const auto index = std::ranges::find(queues_, prefix, &Queue::path) - queues_.begin();
    queues_[id.value].leaf = false;
    if (index == std::ssize(queues_)) queues_.push_back({.path = prefix, .parent = id});
    id = QueueId{static_cast<std::uint32_t>(index)};
  }
  queues_[id.value].weight = weight;
  return id;
}

Result<QueueId> QueueTree::find_leaf(std::string_view name) const {
  if (name.empty()) name = "default";
  const std::string full = full_path(name);
  const std::string ending = fmt::format(".{}", name);
  std::vector<QueueId> matches;
  for (std::uint32_t i = 0; i < queues_.size(); ++i) {
    if (!queues_[i].leaf) continue;
    if (queues_[i].path == full) return QueueId{i};
    if (queues_[i].path.ends_with(ending)) matches.push_back({i});
  }
  if (matches.size() == 1) return matches[0];

  constexpr std::size_t kMostListed = 12;
  std::string listed;
  std::size_t count = 0;
  for (const Queue& queue : queues_) {
    if (!queue.leaf || (!matches.empty() && !queue.path.ends_with(ending))) continue;
    if (++count <= kMostListed) listed.append(listed.empty() ? "" : ", ").append(queue.path);
  }
  if (count > kMostListed) listed += fmt::format(" and {} more", count - kMostListed);
  if (!matches.empty()) {
    return Error{fmt::format("several queues are named '{}'", name), "choose one of " + listed};
  }
  return Error{fmt::format("there is no queue '{}' that takes jobs", name),
               fmt::format("choose from {}, or add it to bobbin.toml", listed)};
}

}  // namespace bobbin
