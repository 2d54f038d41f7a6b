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

QueueTree::QueueTree() : queues_{{.path = "root"}}, by_path_{{"root", {}}} {
  add_child({}, "default");
}

QueueTree QueueTree::bare() {
  QueueTree tree = QueueTree().emptied();
  tree.by_path_.erase(tree.queues_.back().path);
  tree.queues_.pop_back();
  return tree;
}

QueueTree QueueTree::emptied() const {
  QueueTree tree = *this;
  for (Queue& queue : tree.queues_) {
    queue = {.path = queue.path, .parent = queue.parent, .leaf = false, .gone = true};
  }
  tree.queues_[0].gone = false;
  return tree;
}

QueueId QueueTree::add_child(QueueId parent, std::string_view name, bool leaf) {
  const std::string path = fmt::format("{}.{}", queues_[parent.value].path, name);
  const QueueId unused{static_cast<std::uint32_t>(queues_.size())};
  const QueueId id = by_path_.try_emplace(path, unused).first->second;
  if (id == unused) queues_.push_back({.path = path, .parent = parent, .gone = true});
  Queue& queue = queues_[id.value];
  if (std::exchange(queue.gone, false)) queues_[parent.value].children.push_back(id);
  queue.leaf = leaf && queue.children.empty();
  queues_[parent.value].leaf = false;
  return id;
}

std::optional<QueueId> QueueTree::find(std::string_view path) const {
  const auto found = by_path_.find(path);
  if (found == by_path_.end() || (*this)[found->second].gone) return std::nullopt;
  return found->second;
}

bool QueueTree::within(QueueId queue, QueueId ancestor) const {
  while (queue > ancestor) queue = (*this)[queue].parent;
  return queue == ancestor;
}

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
    const std::size_t start = end + 1;
    end = full.find('.', start);
    id = add_child(id, std::string_view(full).substr(start, end - start));
  }
  queues_[id.value].weight = weight;
  return id;
}

Result<QueueId> QueueTree::find_leaf(std::string_view name, std::string_view file) const {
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
               fmt::format("choose from {}, or add it to {}", listed, file)};
}

}  // namespace bobbin
