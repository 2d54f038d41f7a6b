#include "tools/cli/queue/submit.h"

#include <fmt/core.h>
#include <sys/random.h>

#include "core/base/parcel.h"
#include "core/config/paths.h"
#include "tools/cli/print.h"
#include "tools/cli/queue/desk.h"
#include "tools/cli/queue/script.h"
#include "tools/cli/run/job.h"
#include "tools/cli/run/program.h"
#include "tools/cli/run/run.h"
#include "tools/cli/run/work.h"

namespace bobbin::cli {
namespace {

using control::Needs;

bool follows(const RunOptions& options) {
  return std::ranges::count(options.parents, Needs::kEachTask, &control::Parent::needs) > 0;
}

void add_script(const RunOptions& options, control::Deposit& deposit, batch::WorkOrder& order) {
  auto found = options.no_copy ? std::nullopt : find_script(options.recipe);
  if (!found) return;
  if (found->looks_around()) {
    remark(
        fmt::format("warning: {} seems to use its own path, and a copy elsewhere will run; "
                    "to run the file itself, give --no-copy",
                    found->path));
  }
  if (found->is_python()) {
    constexpr std::string_view kName = "PYTHONPATH=";
    std::string others = environment_value("PYTHONPATH");
    for (const std::string& setting : options.environment) {
      if (setting.starts_with(kName)) others = setting.substr(kName.size());
    }
    deposit.job.context.overrides.push_back(
        fmt::format("{}{}{}{}", kName, found->folder, others.empty() ? "" : ":", others));
  }
  order.script_word = found->word;
  deposit.script = std::move(found->script);
}

// Its tasks as far as they can be known now. A dependent job's parents may yet make its files.
Result<batch::Plan> plan_ahead(const RunOptions& options) {
  if (!follows(options) && std::ranges::none_of(options.sources, &SourceOption::is_file)) {
    return BOBBIN_TRY(prepare_work(options, /*check_program=*/options.parents.empty())).plan;
  }
  // One task stands for them all, without the sizes that its items decide.
  batch::RecipeText sizes = options.recipe;
  sizes.command = {"true"};
  for (auto* size : {&sizes.cores, &sizes.memory, &sizes.time}) {
    if (*size && !batch::Word::parse(**size).holes.empty()) size->reset();
  }
  batch::Recipe recipe = BOBBIN_TRY(batch::Recipe::parse(sizes));
  BOBBIN_TRY(recipe.bind({}));
  return batch::Plan(std::move(recipe), BOBBIN_TRY(batch::Items::combine({})));
}

void warn_of_early_end(const am::Connection& connection) {
  const Confinement confinement = connection.confinement();
  if (confinement != Confinement::kNone && confinement != Confinement::kContainer) {
    remark(
        fmt::format("warning: this job is with a server that is private to {}, and only such "
                    "callers will see it",
                    describe(confinement)));
  }
  // logind keeps its list by name, and gives each session its user's.
  const std::string mark = "/var/lib/systemd/linger/" + environment_value("USER");
  if (connection.server().ends_with_login &&
      (mark.ends_with('/') || ::access(mark.c_str(), F_OK) != 0)) {
    remark(
        "warning: this job may be stopped when you log out; to prevent that, run 'loginctl "
        "enable-linger'");
  }
}

Result<control::Accepted> hand_over(am::Connection& connection, control::Deposit deposit,
                                    const batch::Listing& listing) {
  if (::getrandom(&deposit.token, sizeof deposit.token, 0) < 0) return os_error("draw a number");
  for (int servers = 1;; ++servers) {
    std::vector<Fd> parcels;
    if (deposit.has_items) parcels.push_back(BOBBIN_TRY(wrap_parcel(wire::encode(listing))));
    auto accepted = connection.call<control::Accepted>(deposit, std::move(parcels));
    if (accepted || accepted.error().code != ECONNRESET || servers == Desk::kMaxServers)
      return accepted;
    connection = BOBBIN_TRY(am::Connection::open(connection.options()));
    deposit.repeated = true;
  }
}

Result<int> submit(RunOptions options) {
  options.name = job_name(options);
  BOBBIN_TRY(check_descriptors(options));
  // A parent may yet make the program, but not out of a shell command.
  if (!options.parents.empty() && !uses_shell(options)) {
    BOBBIN_TRY(check_varying_program(options.recipe.command.front(), options));
  }
  if (!follows(options)) {
    options.sources =
        BOBBIN_TRY(choose_sources(options, BOBBIN_TRY(batch::Recipe::parse(options.recipe))));
  }
  warn(BOBBIN_TRY(read_lists(options.sources, /*named_too=*/options.parents.empty())));
  batch::Plan plan = BOBBIN_TRY(plan_ahead(options));
  if (plan.items().available() == 0) {
    remark("there are no items, so nothing was submitted");
    return 0;
  }
  const bool known = !follows(options) && plan.lone() == options.sources.empty();
  auto connection = BOBBIN_TRY(am::Connection::open({.flags = options.server, .outer = true}));
  batch::Machine machine = BOBBIN_TRY(find_machine(connection, options, std::nullopt));
  machine.default_request =
      batch::standing_request(options.max_running, plan.items().total(), machine.ceiling,
                              options.recipe.memory.has_value());
  plan.set_machine(std::move(machine));
  BOBBIN_TRY(plan.check());

  const Request first = plan.peek(0).request;
  control::Deposit deposit{.has_items = !options.sources.empty(),
                           .alone = known && plan.lone() && !options.resume,
                           .tasks = known ? plan.known() : 0,
                           .first = first.size,
                           .elastic = first.elastic,
                           .held = options.held,
                           .parents = options.parents};
  deposit.job = BOBBIN_TRY(submission_of(options, plan));
  batch::WorkOrder order{options.recipe, options.retries, options.halt, options.restart,
                         options.resume};
  add_script(options, deposit, order);
  deposit.work = wire::encode(order);
  if (options.resume && known) {
    BOBBIN_TRY(resume(connection, deposit.job.context.directory, plan));
    std::uint64_t done = 0;
    while (const auto task = plan.next()) done += task->skip == batch::Skip::kDoneBefore ? 1 : 0;
    remark(fmt::format("{} of {} tasks succeeded before, and will be skipped", done, plan.known()));
  }

  const control::Accepted accepted =
      BOBBIN_TRY(hand_over(connection, std::move(deposit), {std::move(options.sources)}));
  if (!accepted.remark.empty()) remark("warning: " + accepted.remark);
  warn_of_early_end(connection);
  return print_answer(fmt::format("{}\n", accepted.job.value));
}

}  // namespace

int submit_command(std::span<const std::string> arguments) {
  auto options = parse_run_options(arguments, Verb::kSubmit);
  if (!options) return report_error(options.error());
  if (!options->help.empty()) return print_answer(options->help);
  if (options->dry_run) return run_options(*options);
  const auto status = submit(*std::move(options));
  return status ? *status : report_error(status.error());
}

}  // namespace bobbin::cli
