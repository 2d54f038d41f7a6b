#include "tools/cli/run/run.h"

#include <fmt/core.h>
#include <poll.h>

#include "am/batch/shell.h"
#include "am/client/connection.h"
#include "tools/cli/print.h"
#include "tools/cli/run/console.h"
#include "tools/cli/run/job.h"
#include "tools/cli/run/lone.h"
#include "tools/cli/run/options.h"
#include "tools/cli/run/sweep.h"
#include "tools/cli/run/work.h"

namespace bobbin::cli {
namespace {

// Also sizes the plan's tasks for the server's machine.
Result<am::Connection> connect(const RunOptions& options, batch::Plan& plan) {
  auto connection = BOBBIN_TRY(am::Connection::open({.flags = options.server}));
  plan.set_machine(BOBBIN_TRY(find_machine(connection, options, plan.items().total())));
  return connection;
}

Status print_commands(Work& work) {
  constexpr std::size_t kWriteBytes = 1 << 16;
  std::string text;
  while (true) {
    auto task = work.plan.next();
    if (task && !task->fault) text.append(batch::command_line(task->arguments)).push_back('\n');
    if (task && !task->fault && text.size() < kWriteBytes) continue;
    BOBBIN_TRY(write_all(STDOUT_FILENO, std::exchange(text, {}), "standard output"));
    if (task && task->fault) return *task->fault;
    if (task) continue;
    if (work.plan.exhausted()) return {};
    pollfd items{.fd = work.wanted_fd(), .events = POLLIN};
    ::poll(&items, 1, -1);
    BOBBIN_TRY(work.read_more());
  }
}

std::string explain_no_items(const RunOptions& options, const batch::Plan& plan) {
  if (!options.sources.empty()) return "bobbin: there are no items, so nothing was run";
  // Perhaps none were meant, as with find's own -exec {}.
  return fmt::format(
      "bobbin: standard input has no items for {0}, so nothing was run; to pass the "
      "braces on, write {{{0}}} or give --literal",
      plan.recipe().item_placeholder()->typed);
}

Result<int> run(const RunOptions& options) {
  auto work = BOBBIN_TRY(prepare_work(options));
  batch::Plan& plan = work.plan;
  for (const std::string& warning : work.warnings) Console().say("bobbin: warning: " + warning);
  if (plan.items().available() == 0) {
    Console().say(explain_no_items(options, plan));
    return 0;
  }
  if (options.dry_run) {
    if (plan.recipe().command_depends_on_machine()) BOBBIN_TRY(connect(options, plan));
    BOBBIN_TRY(plan.check());
    BOBBIN_TRY(print_commands(work));
    return 0;
  }
  auto connection = BOBBIN_TRY(connect(options, plan));
  BOBBIN_TRY(plan.check());
  return plan.lone() ? run_lone(std::move(connection), options, plan)
                     : run_sweep(std::move(connection), options, work);
}

}  // namespace

int run_command(std::span<const std::string> arguments) {
  const auto options = parse_run_options(arguments);
  if (!options) return report_error(options.error());
  if (!options->help.empty()) return print_answer(options->help);
  const auto status = run(*options);
  return status ? *status : report_error(status.error());
}

}  // namespace bobbin::cli
