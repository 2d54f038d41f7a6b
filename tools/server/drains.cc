#include "tools/server/drains.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "core/base/fd.h"

namespace bobbin {
namespace {

using control::NodeStatus;

constexpr std::string_view kFile = "drained";

// With its CPUs, since under another carving the same name is another part of the machine.
std::string line_for(const NodeStatus& node) {
  std::string line = node.info.name;
  for (const std::uint32_t cpu : node.info.cpus) line += fmt::format(" {}", cpu);
  return line;
}

}  // namespace

Status Drains::open(const std::string& home) {
  path_ = fmt::format("{}/{}", home, kFile);
  const auto text = read_file(path_);
  if (!text) return text.error().code == ENOENT ? Status() : text.error();
  for (std::string_view rest = *text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const auto node = std::ranges::find(machine_.nodes(), line, line_for);
    if (node != machine_.nodes().end()) {
      unsaved_.erase(node->info.id);
      machine_.set_drained(node->info.id, true);
    } else {
      forgotten_.push_back(
          fmt::format("{} was drained, but the machine is now carved otherwise, so its CPUs are "
                      "in service; see 'bobbin nodes'",
                      line.substr(0, line.find(' '))));
    }
  }
  return forgotten_.empty() ? Status() : save({}, false);
}

Result<std::vector<NodeId>> Drains::set(std::span<const std::string> names, bool drained) {
  std::vector<NodeId> ids;
  for (const std::string& typed : names) {
    const auto node = std::ranges::find(machine_.nodes(), node_name(typed),
                                        [](const NodeStatus& each) { return each.info.name; });
    if (node == machine_.nodes().end()) {
      return Error{fmt::format("there is no node '{}', so none was {}", typed,
                               drained ? "drained" : "restored"),
                   "'bobbin nodes' lists them"};
    }
    if (std::ranges::count(ids, node->info.id) == 0) ids.push_back(node->info.id);
  }
  BOBBIN_TRY(save(ids, drained));
  for (const NodeId id : ids) {
    unsaved_.erase(id);
    machine_.set_drained(id, drained);
  }
  review();
  return ids;
}

void Drains::set_for_now(NodeId id, bool drained) {
  if (drained ? machine_.nodes()[id.value].drained : unsaved_.erase(id) == 0) return;
  if (drained) unsaved_.insert(id);
  machine_.set_drained(id, drained);
  review();
}

// Writes the list as it will be once `changed` are so.
Status Drains::save(std::span<const NodeId> changed, bool drained) const {
  std::string text;
  for (const NodeStatus& node : machine_.nodes()) {
    const bool is_changed = std::ranges::count(changed, node.info.id) > 0;
    if (is_changed ? drained : node.drained && !unsaved_.contains(node.info.id))
      text += line_for(node) + "\n";
  }
  const std::string draft = path_ + ".new";
  const Fd file = BOBBIN_TRY(open_file(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW));
  BOBBIN_TRY(write_all(file.get(), text, draft));
  if (std::rename(draft.c_str(), path_.c_str()) != 0) return os_error("replace", path_);
  return {};
}

void Drains::when_empty(std::vector<NodeId> nodes, std::function<void(Status)> then) {
  waiters_.push_back({std::move(nodes), std::move(then)});
  review();
}

// Nothing while it must wait on. A LOST node's tasks are being killed, and it will say no more.
std::optional<Status> Drains::outcome(const Waiter& waiter) const {
  bool empty = true;
  for (const NodeId id : waiter.nodes) {
    const NodeStatus& node = machine_.nodes()[id.value];
    if (!node.drained) {
      return Error{fmt::format("{} was restored before its tasks had ended", node.info.name)};
    }
    empty = empty && (node.state == NodeState::kDecommissioned || node.state == NodeState::kLost);
  }
  return empty ? std::optional(Status()) : std::nullopt;
}

void Drains::review() {
  waiters_.remove_if([this](const Waiter& waiter) {
    const std::optional<Status> over = outcome(waiter);
    if (over) waiter.then(*over);
    return over.has_value();
  });
}

std::string Drains::summary() const {
  const auto first = std::ranges::find_if(machine_.nodes(), &NodeStatus::drained);
  if (first == machine_.nodes().end()) return "";
  const auto count = std::ranges::count_if(machine_.nodes(), &NodeStatus::drained);
  return count == 1
             ? fmt::format("{0} is drained until 'bobbin admin restore {0}'", first->info.name)
             : fmt::format("{} and {} more are drained until 'bobbin admin restore NODE...'",
                           first->info.name, count - 1);
}

std::vector<std::string> Drains::warnings() const {
  std::vector<std::string> all = forgotten_;
  if (std::string drained = summary(); !drained.empty()) all.push_back(std::move(drained));
  return all;
}

}  // namespace bobbin
