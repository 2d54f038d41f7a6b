#include "tools/cli/run/job.h"

#include <algorithm>

#include "tools/cli/cluster/ledger.h"
#include "tools/cli/print.h"
#include "tools/cli/run/terminal.h"

namespace bobbin::cli {

std::string job_name(const RunOptions& options) {
  if (!options.name.empty()) return options.name;
  const auto& command = options.recipe.command;
  std::string_view name = command.empty() ? options.sources.front().words.front() : command.front();
  if (options.recipe.shell && !command.empty()) {
    name.remove_prefix(std::min(name.find_first_not_of(" \t\n"), name.size()));
    name = name.substr(0, name.find_first_of(" \t\n;"));
  }
  return std::string(name.substr(name.rfind('/') + 1));
}

Result<control::Submit> submission_of(const RunOptions& options, const batch::Plan& plan) {
  JobContext context = BOBBIN_TRY(current_job_context());
  context.overrides = options.environment;
  BOBBIN_TRY(apply_options(options, context));
  return control::Submit{.name = job_name(options),
                         .queue = options.queue,
                         .priority = options.priority,
                         .max_running = options.max_running,
                         .context = std::move(context),
                         .label = options.label,
                         .estimate = plan.longest_time_limit()};
}

Status resume(am::Connection& connection, const std::string& directory, batch::Plan& plan) {
  std::vector<Digest> done;
  for (control::ListSuccesses next{directory};; next.after = done.back()) {
    const auto page = BOBBIN_TRY(connection.call<control::Successes>(next));
    if (page.tasks.empty()) break;
    done.insert(done.end(), page.tasks.begin(), page.tasks.end());
  }
  plan.resume(cluster::Ledger(directory).successes(std::move(done)));
  return {};
}

Result<batch::Machine> find_machine(am::Connection& connection, const RunOptions& options,
                                    std::optional<std::uint64_t> tasks) {
  const control::ServerInfo& server = connection.server();
  batch::Machine machine{server.capacity, server.resource_names};
  if (server.has_limits()) {
    auto ceiling = connection.call<Ceiling>(
        control::FindCeiling{job_name(options), options.queue, options.label});
    // A server that has just stopped leaves the job to the next, which checks its asks itself.
    if (!ceiling && ceiling.error().code != ECONNRESET) return ceiling.error();
    if (ceiling) machine.ceiling = *std::move(ceiling);
  }
  const Resource room = machine.ceiling.room(options.recipe.memory.has_value());
  machine.default_request = batch::default_request(
      options.max_running, tasks, room, std::min(server.idle_millicores, room.millicores()));
  return machine;
}

Result<Job> Job::submit(am::Connection connection, const RunOptions& options, batch::Plan& plan,
                        const OwnStreams& streams) {
  control::Submit job = BOBBIN_TRY(submission_of(options, plan));
  job.context.own_streams = !streams.fds.empty();
  job.context.terminal = streams.terminal;
  const batch::Rules rules{
      .capacity = connection.server().capacity,
      .idle_millicores = std::min(connection.server().idle_millicores,
                                  plan.machine().ceiling.room(false).millicores()),
      .max_running = options.max_running,
      .retries = options.retries,
      .halt = options.halt,
      .interactive = streams.terminal >= 0,
      .consumes_input = job.context.own_streams && has_input(STDIN_FILENO),
      .output_stays = job.context.own_streams && keeps_output(STDOUT_FILENO),
      .learns_memory = plan.recipe().learns_memory(),
      .room = plan.machine().ceiling.room(true),
      .gang = options.gang};
  auto master = BOBBIN_TRY(am::Master::register_job(std::move(connection), job, streams.fds));
  if (!master.remark().empty()) remark("warning: " + master.remark());
  return Job(std::move(master), batch::Batch(plan, rules));
}

void Job::exchange() {
  if (over()) return;
  Status exchanged = try_exchange();
  // A server that has ended the job may have been told to stop, and is not started again.
  while (!exchanged && exchanged.error().code == ECONNRESET && !batch_.ended_by_server()) {
    exchanged = master_.reconnect(batch_.lose_server());
    if (!exchanged) break;
    exchanged = try_exchange();
  }
  if (!exchanged) lost_ = exchanged.error();
}

Status Job::try_exchange() {
  while (!batch_.finished()) {
    const auto message = BOBBIN_TRY(master_.receive());
    if (!message) break;
    batch_.hear(*message);
  }
  if (batch_.finished()) return {};
  wait_ = batch_.step(now());
  for (const am::ToServer& message : batch_.outbox()) master_.send(message);
  batch_.outbox().clear();
  return master_.flush();
}

void Job::wait(Instant deadline, std::span<pollfd> others) {
  for (pollfd& other : others) other.revents = 0;
  const auto waited = master_.wait(std::min(deadline, wait_.until), others, wait_.doze);
  if (!waited) lost_ = waited.error();
}

std::optional<Error> Job::failure() const {
  if (batch_.refusal()) return Error{*batch_.refusal()};
  return batch_.ended_by_server() || batch_.all_but_finished() ? std::nullopt : lost_;
}

bool uses_shell(const RunOptions& options) {
  return options.recipe.shell || options.recipe.command.empty();
}

}  // namespace bobbin::cli
