#include "scheduler/policy/capacity/model.h"

#include <fmt/core.h>

#include "core/base/text.h"

namespace bobbin::capacity {

std::vector<QueueId> Model::ids() const {
  std::vector<QueueId> all{{}};
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::vector<QueueId>& children = tree[all[i]].children;
    all.insert(all.end(), children.begin(), children.end());
  }
  return all;
}

std::vector<QueueId> Model::lineage(QueueId queue) const {
  std::vector<QueueId> line{queue};
  while (line.back() != QueueId{}) line.push_back(tree[line.back()].parent);
  return line;
}

Result<QueueId> Model::find(std::string_view name) const {
  if (const std::optional<QueueId> whole = tree.find(name)) return *whole;
  constexpr std::size_t kMostListed = 12;
  std::vector<QueueId> namesakes;
  std::vector<QueueId> leaves;
  for (const QueueId id : ids()) {
    if (tree[id].name() == name) namesakes.push_back(id);
    if (tree[id].leaf) leaves.push_back(id);
  }
  if (namesakes.size() == 1) return namesakes[0];

  const std::vector<QueueId>& choices = namesakes.empty() ? leaves : namesakes;
  std::string listed;
  for (std::size_t i = 0; i < std::min(choices.size(), kMostListed); ++i) {
    listed.append(i == 0 ? "" : ", ").append(printable(path(choices[i])));
  }
  if (choices.size() > kMostListed)
    listed += fmt::format(" and {} more", choices.size() - kMostListed);
  if (!namesakes.empty()) {
    return Error{fmt::format("several queues are named '{}'", printable(name)),
                 "choose one of " + listed};
  }
  return Error{fmt::format("there is no queue '{}'", printable(name)),
               fmt::format("{}add it to {}",
                           listed.empty() ? "" : "choose from " + listed + ", or ", basis->file)};
}

Result<std::string> Model::expand(std::string_view given) const {
  const std::string_view first = given.substr(0, given.find('.'));
  return path(BOBBIN_TRY(find(first))) + std::string(given.substr(first.size()));
}

QueueId Model::nearest(std::string_view whole) const {
  while (true) {
    if (const std::optional<QueueId> found = tree.find(whole)) return *found;
    const std::size_t dot = whole.rfind('.');
    if (dot == std::string_view::npos) return {};
    whole = whole.substr(0, dot);
  }
}

Result<QueueId> Model::add(QueueId parent, std::string_view name,
                           std::shared_ptr<const QueueSpec> spec) {
  const QueueId id = tree.add_child(parent, name, spec->role == Role::kLeaf);
  if (tree[id].parent != parent) {
    return spec->origin.error(fmt::format("two different queues have had the path {}", path(id)),
                              "take the dot out of the name of one");
  }
  specs.resize(tree.queues().size());
  specs[id.value] = std::move(spec);
  return id;
}

Model Model::without(const std::set<QueueId>& unwanted) const {
  Model rest{basis, tree.emptied(), {specs[0]}};
  rest.specs.resize(specs.size());
  for (const QueueId id : ids()) {
    const QueueId parent = tree[id].parent;
    if (id == QueueId{} || unwanted.contains(id) || rest.tree[parent].gone) continue;
    rest.tree.add_child(parent, path(id).substr(path(parent).size() + 1), tree[id].leaf);
    rest.specs[id.value] = specs[id.value];
  }
  return rest;
}

}  // namespace bobbin::capacity
