#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/base/fd.h"
#include "core/config/paths.h"
#include "tools/cli/queue/submit.h"
#include "tools/slurm/booking.h"
#include "tools/slurm/commands.h"
#include "tools/slurm/directives.h"
#include "tools/slurm/rows.h"
#include "tools/slurm/signals.h"

namespace bobbin::slurm {
namespace {

constexpr std::size_t kMaxBatchScriptBytes = 4 << 20;  // Slurm's, and `bobbin submit`'s

struct BatchScript {
  std::string path;  // for messages
  std::string name;  // of the job, by default
  std::string text;
};

Result<std::string> read_bounded(int fd, const std::string& name) {
  std::string text;
  std::string buffer(1 << 16, '\0');
  while (text.size() <= kMaxBatchScriptBytes) {
    const ssize_t size = ::read(fd, buffer.data(), buffer.size());
    if (size < 0) return os_error("read", name);
    if (size == 0) return text;
    text.append(buffer, 0, size);
  }
  return Error{name + ": a script may have at most 4 MB", "keep its data in a file of its own"};
}

Result<BatchScript> fetch_script(const CommandLine& line) {
  if (const auto wrapped = line.find("wrap")) {
    if (line.operands.empty())
      return BatchScript{"--wrap", "wrap", "#!/bin/sh\n" + *wrapped + "\n"};
    return Error{fmt::format("--wrap takes no script, and '{}' follows", line.operands.front()),
                 "put the whole command in quotes"};
  }
  if (line.operands.empty()) {
    std::string text = BOBBIN_TRY(read_bounded(STDIN_FILENO, "standard input"));
    return BatchScript{"standard input", "sbatch", std::move(text)};
  }
  const std::string& path = line.operands.front();
  const Fd file = BOBBIN_TRY(open_file(path, O_RDONLY));
  std::string text = BOBBIN_TRY(read_bounded(file.get(), path));
  return BatchScript{path, path.substr(path.rfind('/') + 1), std::move(text)};
}

// They rank between the script's lines and the command line.
void add_from_environment(std::vector<Option>& options) {
  constexpr auto kVariables =
      std::to_array<std::pair<const char*, const char*>>({{"SBATCH_ACCOUNT", "account"},
                                                          {"SBATCH_ARRAY_INX", "array"},
                                                          {"SBATCH_ERROR", "error"},
                                                          {"SBATCH_EXPORT", "export"},
                                                          {"SBATCH_GPUS", "gpus"},
                                                          {"SBATCH_GRES", "gres"},
                                                          {"SBATCH_JOB_NAME", "job-name"},
                                                          {"SBATCH_MEM_PER_CPU", "mem-per-cpu"},
                                                          {"SBATCH_MEM_PER_NODE", "mem"},
                                                          {"SBATCH_OUTPUT", "output"},
                                                          {"SBATCH_PARTITION", "partition"},
                                                          {"SBATCH_SIGNAL", "signal"},
                                                          {"SBATCH_TIMELIMIT", "time"}});
  for (const auto& [variable, name] : kVariables) {
    std::string value = environment_value(variable);
    if (!value.empty()) options.push_back({name, std::move(value), variable});
  }
}

Result<std::string> working_folder(const JobRequest& request) {
  std::string folder = BOBBIN_TRY(real_path(request.text("chdir", ".")));
  BOBBIN_TRY(open_file(folder, O_PATH | O_DIRECTORY));
  return folder;
}

// The highest exit code of its tasks.
Result<int> await_job(AppId id) {
  cli::Desk desk;
  BOBBIN_TRY(desk.ask<control::Jobs>(id, control::Await{id}));
  int highest = 0;
  for (const Row& row : BOBBIN_TRY(list_rows(desk, {.jobs = {{id}}}))) {
    if (row.state == State::kCompleted) continue;
    const bool exited = row.record && row.record->exit.reason == EndReason::kExited;
    highest = std::max({highest, 1, exited ? row.record->exit.exit_code : 1});
  }
  return highest;
}

}  // namespace

Result<int> sbatch(Words words) {
  const auto line = BOBBIN_TRY(parse_command_line(words, syntax_of(Program::kSbatch), false));
  if (const auto helped = answer_help(line, "sbatch [OPTION...] [SCRIPT [ARGUMENT...]]",
                                      syntax_of(Program::kSbatch, true))) {
    return *helped;
  }
  BatchScript script = BOBBIN_TRY(fetch_script(line));
  Directives directives = BOBBIN_TRY(read_directives(script.text, script.path));
  std::vector<Option> options{{"job-name", script.name}};
  if (!line.find("wrap")) {
    for (const std::string& text : directives.cautions) caution(text);
    std::ranges::move(directives.options, std::back_inserter(options));
  }
  add_from_environment(options);
  options.insert(options.end(), line.options.begin(), line.options.end());
  JobRequest request = BOBBIN_TRY(make_request(Program::kSbatch, options));
  if (request.has("wrap") && !line.find("wrap")) {
    return request.find("wrap")->blame({"it belongs on the command line"});
  }
  // -n alone is also how people ask for the cores of one threaded program.
  request.has_ranks = request.cores_per_task || script.text.find("mpirun") != std::string::npos ||
                      script.text.find("mpiexec") != std::string::npos;
  const std::string folder = BOBBIN_TRY(working_folder(request));
  std::erase_if(request.options, [](const Option& option) { return option.name == "chdir"; });
  request.options.push_back({"chdir", folder});  // so that the listings can show it

  const auto command = line.operands.empty() ? std::vector{script.name} : line.operands;
  cli::RunOptions job = BOBBIN_TRY(book(Program::kSbatch, request, command));
  job.environment.push_back("PWD=" + folder);
  const auto script_word = static_cast<std::uint32_t>(job.recipe.command.size() - command.size());
  const Alarm alarm = request.alarm.value_or(Alarm{.lead = {}});
  const int envelope = request.alarm ? *envelope_for({alarm.signal, alarm.to_script}) : 0;
  const AppId id = BOBBIN_TRY(
      cli::submit_job(std::move(job), [&](control::Deposit& deposit, batch::WorkOrder& order) {
        deposit.job.context.directory = folder;
        deposit.job.context.environment = exported_environment(request);
        deposit.job.context.warning_signal = envelope;
        deposit.job.context.warning_lead = alarm.lead;
        deposit.script = {"slurm_script", std::move(script.text)};
        order.script_word = script_word;
      }));
  if (request.has("parsable")) {
    BOBBIN_TRY(answer(fmt::format("{}\n", id.value)));
  } else if (!request.has("quiet")) {
    BOBBIN_TRY(answer(fmt::format("Submitted batch job {}\n", id.value)));
  }
  return request.has("wait") ? await_job(id) : Result<int>(0);
}

}  // namespace bobbin::slurm
