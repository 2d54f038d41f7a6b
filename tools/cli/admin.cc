#include "tools/cli/admin.h"

#include <fmt/core.h>

#include <charconv>

#include "core/config/home.h"
#include "core/model/units.h"
#include "tools/cli/print.h"
#include "tools/cli/queue/desk.h"
#include "tools/cli/views.h"

namespace bobbin::cli {
namespace {

using am::Connection;

Result<std::string> reload(const Query& query) {
  auto connection = Connection::open({.start_server = false});
  if (!connection && connection.error().code != ENOENT) return connection.error();
  if (!connection) {
    remark("no server is running; the next one reads the configuration as it starts");
    return query.json ? reloaded_json(std::nullopt) : "";
  }
  const auto reloaded = connection->call<control::Reloaded>(control::Reload{});
  if (!reloaded) {
    report_error(reloaded.error());
    return Error{"nothing was reloaded: the server keeps the queues that it had"};
  }
  warn(reloaded->warnings);
  return query.json ? reloaded_json(*reloaded) : reloaded_text(*reloaded);
}

Result<std::string> set_drained(const Query& query, bool drained) {
  Connection connection =
      BOBBIN_TRY(Connection::open({.flags = query.flags, .show_warnings = false}));
  const auto named = BOBBIN_TRY(
      connection.call<control::Nodes>(control::SetDrained{query.ids, drained, query.wait}));
  return query.json ? nodes_json(named.nodes, connection.server().resource_names)
                    : drained_text(named.nodes);
}

Result<control::JobInfo> change_job(AppId id, const control::Call& change) {
  control::JobReport report = BOBBIN_TRY(Desk().ask<control::JobReport>(id, change));
  if (!report.remark.empty()) remark("warning: " + report.remark);
  return std::move(report.job);
}

Result<std::string> move(const Query& query) {
  const AppId id = BOBBIN_TRY(parse_job_id(query.ids.front()));
  const auto job = BOBBIN_TRY(change_job(id, control::MoveJob{id, query.value}));
  return query.json ? job_json(job)
                    : fmt::format("job {} is in {}\n", id.value, printable(job.queue));
}

Result<std::string> prioritize(const Query& query) {
  const AppId id = BOBBIN_TRY(parse_job_id(query.ids.front()));
  const std::string_view text = query.value;
  std::int32_t priority = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), priority);
  if (failure != std::errc() || end != text.end()) {
    return Error{fmt::format("'{}' is not a usable priority", text), "write a whole number"};
  }
  const auto job = BOBBIN_TRY(change_job(id, control::SetPriority{id, priority}));
  return query.json ? job_json(job)
                    : fmt::format("job {} has priority {}\n", id.value, job.priority);
}

Result<std::string> disrupt(const Query& query) {
  const Duration warning =
      query.after.empty() ? Duration() : BOBBIN_TRY(parse_duration(query.after));
  auto connection = Connection::open({.start_server = false});
  if (!connection && connection.error().code == ENOENT) {
    return Error{"no server is running",
                 "run this within 'bobbin yarn', or beside 'bobbin serve --yarn'"};
  }
  if (!connection) return connection.error();
  const auto note = BOBBIN_TRY(
      connection->call<control::Note>(control::Disrupt{query.mishap, query.value, warning}));
  return query.json ? note_json(note) : note.text + "\n";
}

Result<std::string> restart(const Query& query) {
  auto connection = Connection::open({.start_server = false});
  if (!connection && connection.error().code == ENOENT) return Error{"no server is running"};
  if (!connection) return connection.error();
  BOBBIN_TRY(connection->call<control::Done>(control::Restart{}));
  BOBBIN_TRY(am::wait_for_exit(connection->server().pid));
  const auto next = Connection::open({.start_server = false});
  if (!next) {
    return Error{"the new server did not start: " + next.error().what,
                 fmt::format("its tasks run on; see {}/{}", connection->server().home, kLogFile)};
  }
  const control::Note note{
      fmt::format("the server is now pid {}, and has taken over all tasks", next->server().pid)};
  return query.json ? note_json(note) : note.text + "\n";
}

}  // namespace

int restart_server(const Query& query) { return finish(restart(query)); }
int cause_mishap(const Query& query) { return finish(disrupt(query)); }
int reload_queues(const Query& query) { return finish(reload(query)); }
int move_job(const Query& query) { return finish(move(query)); }
int set_priority(const Query& query) { return finish(prioritize(query)); }
int drain_nodes(const Query& query) { return finish(set_drained(query, true)); }
int restore_nodes(const Query& query) { return finish(set_drained(query, false)); }

}  // namespace bobbin::cli
