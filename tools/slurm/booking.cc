#include "tools/slurm/booking.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/config/paths.h"
#include "core/model/demand.h"
#include "core/model/gpus.h"
#include "core/model/units.h"
#include "tools/slurm/commands.h"
#include "tools/slurm/rows.h"

namespace bobbin::slurm {
namespace {

using Arguments = std::vector<std::string>;

void add_sizes(const JobRequest& request, Arguments& words) {
  const auto add = [&](std::string_view name, const auto& value, std::string_view unit = "") {
    words.push_back(fmt::format("--{}={}{}", name, value, unit));
  };
  add("cores", request.has("exclusive") ? "all" : std::to_string(request.all_cores()));
  if (request.tasks && request.has_ranks && !request.has("overcommit"))
    add("ranks", *request.tasks);
  if (request.all_memory_mb() > 0) add("memory", request.all_memory_mb(), "M");
  if (request.time_limit.count() > 0) add("time", request.time_limit.count(), "s");
  if (request.all_gpus() > 0) add("gpus", request.all_gpus());
  for (const auto& [name, amount] : request.resources) {
    if (amount > 0) add("resource", fmt::format("{}={}", name, amount));
  }
}

// bobbin would refuse it too, but without knowing which option asked for it.
Status check_fits(const JobRequest& request, const control::ServerInfo& server) {
  const auto refuse = [&](std::initializer_list<std::string_view> causes, const Error& error) {
    const auto* cause = std::ranges::find_if(causes, [&](auto name) { return request.has(name); });
    return cause == causes.end() ? error : request.find(*cause)->blame(error);
  };
  const auto lacks = [](const std::string& needed, const auto& most) {
    return Error{fmt::format("the job needs {}, and this machine has {}", needed, most)};
  };
  const Resource& machine = server.capacity;
  const std::int64_t cores = machine.millicores() / kMilli;
  if (!request.has("exclusive") && std::cmp_greater(request.all_cores(), cores)) {
    const Error error = lacks(fmt::format("{} cores", request.all_cores()), cores);
    if (request.task_cores() > 1) return refuse({"cpus-per-task", "cpus-per-gpu"}, error);
    return refuse({"ntasks", "ntasks-per-node", "tasks-per-node"}, error);
  }
  if (request.all_memory_mb() > machine.memory_mb()) {
    return refuse({"mem", "mem-per-cpu", "mem-per-gpu"},
                  lacks(fmt::format("{}M of memory", request.all_memory_mb()),
                        fmt::format("{}M", machine.memory_mb())));
  }
  const auto amount_of = [&](std::string_view name) {
    const auto kind = kind_named(name, server.resource_names);
    return kind ? machine[*kind] : 0;
  };
  if (const std::int64_t gpus = amount_of(kGpuName) / kMilli;
      std::cmp_greater(request.all_gpus(), gpus)) {
    return refuse({"gpus", "gpus-per-node", "gpus-per-task", "gres"},
                  gpus == 0 ? lacks_resource(kGpuName, server.resource_names)
                            : lacks(fmt::format("{} GPUs", request.all_gpus()), gpus));
  }
  for (const auto& [name, amount] : request.resources) {
    if (amount <= amount_of(name)) continue;
    const bool licence = request.text("licenses").find(name) != std::string::npos;
    return refuse({licence ? "licenses" : "gres"},
                  amount_of(name) == 0 ? lacks_resource(name, server.resource_names)
                                       : lacks(format_amount(amount, name), amount_of(name)));
  }
  return {};
}

// A partition is the queue of that name, if there is one.
Status add_queue(const std::string& partitions, am::Connection& connection, Arguments& words) {
  const auto all = BOBBIN_TRY(connection.across_servers(
      [&](bool) { return connection.call<control::Queues>(control::ListQueues{}); }));
  for (const std::string& partition : split(partitions, ",")) {
    for (const control::QueueStatus& queue : all.queues) {
      if (!queue.leaf || !names_queue(partition, queue.path)) continue;
      words.push_back("--queue=" + queue.path);
      return {};
    }
  }
  caution(fmt::format("--partition is ignored: bobbin has no queue {}", partitions));
  return {};
}

Status add_namesakes(const JobRequest& request, Arguments& words) {
  return cli::Desk().each_job({.ended_too = false}, [&](const control::JobInfo& job) {
    if (job.user.value == ::geteuid() && job.name == request.text("job-name")) {
      words.push_back(fmt::format("--after-any={}", job.id.value));
    }
  });
}

// bobbin's dependent job takes its parent's items, so the two must have the same.
Status check_corresponds(const JobRequest& request, AppId parent) {
  cli::Desk desk;
  BOBBIN_TRY(desk.job(parent));
  const auto theirs = BOBBIN_TRY(stored_invocation(desk, parent));
  if (request.array && theirs && theirs->request.array &&
      theirs->request.array->indices == request.array->indices) {
    return {};
  }
  return Error{"aftercorr needs two arrays with the same indices"};
}

// Returns whether the job takes a parent's items.
Result<bool> add_dependencies(const JobRequest& request, Arguments& words) {
  const std::string all = request.text("dependency");
  if (all.find('?') != std::string::npos) {
    return Error{"bobbin waits for all of a job's dependencies, never for any one"};
  }
  bool corresponds = false;
  for (const std::string& clause : split(all, ",")) {
    std::vector<std::string> ids = split(clause, ":");
    std::string kind = "afterany";
    if (!ids.empty() && !parse_job_name(ids.front())) {
      kind = ids.front();
      ids.erase(ids.begin());
    }
    if (kind == "singleton" && ids.empty()) {
      BOBBIN_TRY(add_namesakes(request, words));
      continue;
    }
    if (kind != "afterok" && kind != "afterany" && kind != "aftercorr") {
      return Error{fmt::format("bobbin cannot honour '{}'", kind),
                   "it has afterok, afterany, aftercorr and singleton"};
    }
    if (ids.empty()) return Error{fmt::format("no job follows {}", kind)};
    for (const std::string& id : ids) {
      const JobName parent = BOBBIN_TRY(parse_job_name(id));
      if (!parent.indices.empty()) {
        return Error{"bobbin cannot wait for part of an array",
                     fmt::format("name all of it, {}", parent.job.value)};
      }
      if (kind == "aftercorr") BOBBIN_TRY(check_corresponds(request, parent.job));
      corresponds = corresponds || kind == "aftercorr";
      const char* option = kind == "afterok"    ? "after"
                           : kind == "afterany" ? "after-any"
                                                : "after-each";
      words.push_back(fmt::format("--{}={}", option, parent.job.value));
    }
  }
  return corresponds;
}

Result<Arguments> host_command(Program program, const JobRequest& request, Words command) {
  Arguments words{BOBBIN_TRY(real_path("/proc/self/exe")),
                  std::string(program == Program::kSbatch ? kScriptHost : kStepHost)};
  const std::vector<Syntax> honoured = syntax_of(program, /*honoured=*/true);
  for (const Option& option : request.options) {
    const bool known = std::ranges::any_of(
        honoured, [&](const Syntax& syntax) { return option.name == syntax.name; });
    if (known && option.name != "wrap" && option.name != "export") words.push_back(option.word());
  }
  words.emplace_back("--");
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

}  // namespace

Result<cli::RunOptions> book(Program program, const JobRequest& request, Words command) {
  for (const std::string& text : request.cautions) caution(text);
  Arguments words{"--literal", "--name=" + request.text("job-name")};
  auto connection = BOBBIN_TRY(am::Connection::open({.outer = program == Program::kSbatch}));
  BOBBIN_TRY(check_fits(request, connection.server()));
  add_sizes(request, words);
  const auto follows = add_dependencies(request, words);
  if (!follows) return request.find("dependency")->blame(follows.error());
  if (request.array && !*follows) {
    words.push_back("--array=" + format_indices(request.array->indices, /*steps=*/true));
  }
  if (request.array && request.array->at_once > 0) {
    words.push_back(fmt::format("--jobs={}", request.array->at_once));
  }
  if (request.has("partition")) BOBBIN_TRY(add_queue(request.text("partition"), connection, words));
  if (request.has("hold")) words.emplace_back("--hold");
  words.emplace_back("true");  // the real command may have ::: among its words

  const auto verb = program == Program::kSbatch ? cli::Verb::kSubmit : cli::Verb::kRun;
  cli::RunOptions options = BOBBIN_TRY(cli::parse_run_options(words, verb));
  options.recipe.command = BOBBIN_TRY(host_command(program, request, command));
  options.no_copy = true;
  options.environment = request.assignments;
  options.environment.push_back("SLURM_SUBMIT_DIR=" + BOBBIN_TRY(real_path(".")));
  return options;
}

std::vector<std::string> exported_environment(const JobRequest& request) {
  // What a login would set, and what leads a job's own commands to this server.
  constexpr auto kBasic = std::to_array<std::string_view>(
      {"HOME", "USER", "LOGNAME", "SHELL", "PATH", "XDG_STATE_HOME", "XDG_CONFIG_HOME"});
  std::vector<std::string> kept;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    const std::string_view name = setting.substr(0, setting.find('='));
    if (request.keeps_environment || name.starts_with("BOBBIN_") || name.starts_with("SLURM_") ||
        std::ranges::count(kBasic, name) + std::ranges::count(request.exported, name) > 0) {
      kept.emplace_back(setting);
    }
  }
  return kept;
}

}  // namespace bobbin::slurm
