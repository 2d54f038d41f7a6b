// Inside a job of sbatch, a step of it. Elsewhere, `bobbin run`.
#include <cstdlib>

#include "core/config/paths.h"
#include "tools/cli/run/run.h"
#include "tools/slurm/booking.h"
#include "tools/slurm/commands.h"
#include "tools/slurm/step.h"

namespace bobbin::slurm {

Result<int> srun(Words words) {
  CommandLine line = BOBBIN_TRY(parse_command_line(words, syntax_of(Program::kSrun), false));
  if (const auto helped = answer_help(line, "srun [OPTION...] COMMAND [ARGUMENT...]",
                                      syntax_of(Program::kSrun, true))) {
    return *helped;
  }
  if (line.operands.empty() || line.operands.front().empty()) {
    return Error{"there is no command to run"};
  }
  const std::string& program = line.operands.front();
  line.options.insert(line.options.begin(), {"job-name", program.substr(program.rfind('/') + 1)});
  auto ledger = Ledger::join();
  std::erase_if(line.options, [&](const Option& option) {
    return ledger && option.name == "jobid" && option.value == environment_value("SLURM_JOB_ID");
  });
  JobRequest request = BOBBIN_TRY(make_request(Program::kSrun, line.options));
  if (ledger) {
    for (const std::string& text : request.cautions) caution(text);
    return run_step_in(*ledger, {std::move(request), std::move(line.operands)});
  }
  const cli::RunOptions job = BOBBIN_TRY(book(Program::kSrun, request, line.operands));
  if (!request.keeps_environment) {
    const std::vector<std::string> kept = exported_environment(request);
    ::clearenv();
    for (const std::string& setting : kept) {
      const std::size_t equals = setting.find('=');
      ::setenv(setting.substr(0, equals).c_str(), setting.c_str() + equals + 1, 1);
    }
  }
  return cli::run_options(job);
}

}  // namespace bobbin::slurm
