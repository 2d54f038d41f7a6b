#include "tools/yarn/door/mishaps.h"

#include <fmt/core.h>

#include <csignal>

#include "core/model/units.h"
#include "scheduler/policy/hadoop/values.h"

namespace bobbin::yarn {
namespace {

using Mishap = control::Disrupt::Mishap;

constexpr std::size_t kMostNamed = 8;  // containers, in a remedy

// By its id or its job's number; with no name, the only one.
Result<Application*> find_application(std::string_view name, const Applications& all) {
  std::vector<Application*> active;
  for (const auto& [id, app] : all.live()) {
    const auto number = hadoop::parse_long(name);
    const bool named =
        number ? std::cmp_equal(*number, id.value) : app->record().key().text() == name;
    if (app->active() && (named || name.empty())) active.push_back(app);
  }
  if (active.size() == 1) return active.front();
  return Error{!active.empty()
                   ? fmt::format("{} applications are running, so name one", active.size())
               : name.empty() ? "no YARN application is running"
                              : fmt::format("no YARN application '{}' is running", name),
               "'bobbin status' lists them"};
}

// By its id, or as JOB.NUMBER, which is the latest attempt's if two have that number.
Result<std::pair<Application*, ContainerKey>> find_container(const std::string& name,
                                                             const Applications& all) {
  const std::optional<ContainerKey> key = ContainerKey::parse(name);
  const std::size_t dot = name.find('.');
  const auto number =
      dot == name.npos || dot == 0 ? std::nullopt : hadoop::parse_long(name.substr(dot + 1));
  if (!key && !number) {
    return Error{fmt::format("'{}' names no container", name),
                 "give its YARN id, or its job and its number, as in 1.2"};
  }
  Application* app = BOBBIN_TRY(
      find_application(key ? key->attempt.application.text() : name.substr(0, dot), all));
  std::optional<ContainerKey> found;
  std::string others;
  std::size_t count = 0;
  for (const auto& [id, container] : app->record().containers) {
    if (container.ended()) continue;
    if (key ? id == *key : std::cmp_equal(id.serial(), *number)) found = id;
    if (++count <= kMostNamed) others += fmt::format(" {}.{}", app->id().value, id.serial());
  }
  if (found) return std::pair(app, *found);
  return Error{fmt::format("the container {} is not running", name),
               count == 0
                   ? "its application has none"
                   : fmt::format("these are:{}{}", others, count > kMostNamed ? " ..." : "")};
}

Result<std::string> lose_node(const std::string& name, Context& context) {
  const std::optional<NodeId> id = context.find_node(node_name(name));
  if (!id) return Error{fmt::format("there is no node '{}'", name), "'bobbin nodes' lists them"};
  const control::NodeStatus& node = context.premises.machine.nodes()[id->value];
  if (!kNodeLife.next(node.state, NodeEvent::kExpire)) {
    return Error{fmt::format("{} is {} already", node.info.name, bobbin::name(node.state))};
  }
  context.premises.machine.lose(*id);
  return fmt::format("{0} ({1}) is LOST until 'bobbin admin restore {0}'", node.info.name,
                     context.nodes[id->value].rpc.host);
}

Result<std::string> kill_master(const std::string& name, const Applications& all) {
  Application* app = BOBBIN_TRY(find_application(name, all));
  const ApplicationRecord& record = app->record();
  if (record.submission.unmanaged) {
    return Error{fmt::format("the AM of {} runs outside the cluster", record.key().text()),
                 "end its process, or the application with 'bobbin cancel'"};
  }
  if (record.attempts.empty() || !record.attempts.back().master) {
    return Error{fmt::format("the AM of {} has not started", record.key().text()),
                 fmt::format("see 'bobbin why {}'", app->id().value)};
  }
  BOBBIN_TRY(app->signal(record.attempts.back().master->key, SIGKILL));
  return fmt::format("the AM of {} is killed", record.attempts.back().key.text());
}

}  // namespace

Result<std::string> cause(const control::Disrupt& call, Applications& all) {
  if (call.mishap == Mishap::kLoseNode) return lose_node(call.target, all.context());
  if (call.mishap == Mishap::kKillMaster) return kill_master(call.target, all);
  const auto [app, key] = BOBBIN_TRY(find_container(call.target, all));
  if (call.mishap == Mishap::kKillContainer) {
    BOBBIN_TRY(app->signal(key, SIGKILL));
    return key.text() + " is killed";
  }
  const Duration warning = std::clamp<Duration>(call.warning, {}, std::chrono::years(1));
  BOBBIN_TRY(app->preempt(key, warning));
  if (warning == Duration::zero()) return key.text() + " is preempted";
  return fmt::format("{} is preempted in {}, and its AM is warned", key.text(),
                     format_duration(warning));
}

}  // namespace bobbin::yarn
