// Submitted jobs: how soon one starts, beside task-spooler, and what a long queue costs.
#include "core/protocol/queue.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "am/batch/work_order.h"
#include "bench/comparisons.h"
#include "bench/leash.h"
#include "core/config/paths.h"
#include "tools/bench/workbench.h"

namespace bobbin::bench {
namespace {

constexpr int kStartRounds = 300;
constexpr int kQueryRounds = 200;
constexpr int kCrashes = 5;
constexpr int kQueued = 100'000;
// Deposits that arrive together share a wait for the disk.
constexpr int kDepositors = 100;
constexpr int kPatienceMs = 30'000;

double milliseconds_since(Instant start) { return seconds(now() - start) * 1e3; }

Fd exit_of(pid_t pid) { return Fd(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))); }

void use_home(const std::string& home) { ::setenv("BOBBIN_HOME", home.c_str(), 1); }

Status forget_output() {
  ::unlink("stdout");
  return write_text("stdout", "");
}

Result<std::string> printed_id() {
  const std::string text = BOBBIN_TRY(read_file("stdout"));
  return text.substr(0, text.find('\n'));
}

// A server of task-spooler's with its socket and output in this folder, and its leash.
Result<Fd> start_spooler() {
  const std::string folder = std::filesystem::current_path();
  const std::string path = folder + "/tsp.socket";
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) {
    return Error{path + " is too long for a socket", "set TMPDIR to a shorter path"};
  }
  path.copy(address.sun_path, path.size());
  ::setenv("TS_SOCKET", path.c_str(), 1);
  ::setenv("TMPDIR", folder.c_str(), 1);
  BOBBIN_TRY(timed({"tsp", "-S", "1"}));
  const MessageSocket socket{Fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0))};
  if (::connect(socket.fd(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    return os_error("connect to", path);
  }
  return leash(BOBBIN_TRY(socket.peer()).pid);
}

struct Starts {
  std::vector<double> to_start;
  std::vector<double> to_answer;
};

// Submits a task that makes a file in the watched folder, and then waits for the job's end.
Status submit_once(Arguments submit, Arguments wait, const Fd& folder, Starts& starts) {
  submit.insert(submit.end(), {"/usr/bin/touch", "started/mark"});
  ::unlink("started/mark");
  BOBBIN_TRY(forget_output());
  const Instant start = now();
  const pid_t pid = BOBBIN_TRY(spawn(submit));
  const Fd exit = exit_of(pid);
  std::array<pollfd, 2> awaited{{{folder.get(), POLLIN}, {exit.get(), POLLIN}}};
  while (awaited[0].fd >= 0 || awaited[1].fd >= 0) {
    if (::poll(awaited.data(), awaited.size(), kPatienceMs) <= 0) {
      BOBBIN_TRY(await(pid, submit[0]));
      return Error{submit[0] + " did not start its task"};
    }
    for (pollfd& each : awaited) {
      if (each.revents == 0) continue;
      (each.fd == folder.get() ? starts.to_start : starts.to_answer)
          .push_back(milliseconds_since(start));
      each.fd = -1;
    }
  }
  std::array<char, 256> event{};
  if (::read(folder.get(), event.data(), event.size()) < 0) return os_error("watch a folder");
  BOBBIN_TRY(await(pid, submit[0]));
  wait.push_back(BOBBIN_TRY(printed_id()));
  BOBBIN_TRY(timed(wait));
  return {};
}

// Of as much as a submission adds to the store's log.
Result<double> bare_sync(const Fd& file) {
  BOBBIN_TRY(write_all(file.get(), std::string(32 << 10, 'x'), "a scratch file"));
  const Instant start = now();
  if (::fdatasync(file.get()) != 0) return os_error("sync a scratch file");
  return milliseconds_since(start);
}

// Half of them are held, and half would run if there were room.
Status fill_queue() {
  show_progress(fmt::format("queueing {} jobs", with_commas(kQueued)));
  control::Deposit deposit{.job = {.name = "true", .context = BOBBIN_TRY(current_job_context())},
                           .work = wire::encode(batch::WorkOrder{.recipe = {.command = {"true"}}}),
                           .alone = true,
                           .tasks = 1,
                           .first = Request().size};
  std::vector<am::Connection> depositors;
  while (depositors.size() < kDepositors) {
    depositors.push_back(BOBBIN_TRY(am::Connection::open({.start_server = false})));
  }
  for (int round = 0; round < kQueued / kDepositors; ++round) {
    for (am::Connection& each : depositors) {
      deposit.held = ++deposit.token % 2 == 0;
      each.socket().send(control::Call(deposit));
      BOBBIN_TRY(each.socket().flush());
    }
    for (am::Connection& each : depositors) {
      const auto answer = BOBBIN_TRY(each.socket().wait_receive<control::Answer>());
      if (const auto* failure = std::get_if<control::Failure>(&answer)) return Error{failure->what};
    }
  }
  return {};
}

Status check_queue() {
  am::Connection server = BOBBIN_TRY(am::Connection::open({.start_server = false}));
  const auto waiting = BOBBIN_TRY(server.call<control::Jobs>(control::Overview{})).more_waiting;
  if (waiting == kQueued) return {};
  return Error{fmt::format("{} jobs wait, of the {} that were queued", waiting, kQueued)};
}

// A server whose cores are all taken by one job, so that no other starts.
Result<am::Connection> occupied_server(const std::string& home) {
  use_home(home);
  am::Connection connection = BOBBIN_TRY(fresh_server());
  BOBBIN_TRY(timed({"bobbin", "submit", "-c", "all", "--", "sleep", "3600"}));
  return connection;
}

// From SIGKILL until `bobbin status` has been answered.
Result<double> recovery_ms() {
  const pid_t server = BOBBIN_TRY(am::Connection::open({.start_server = false})).server().pid;
  const Fd exit = exit_of(server);
  const Instant start = now();
  if (::kill(server, SIGKILL) != 0) return os_error("kill the server");
  pollfd gone{exit.get(), POLLIN};
  ::poll(&gone, 1, kPatienceMs);
  BOBBIN_TRY(timed({"bobbin", "status"}));
  return milliseconds_since(start);
}

void add_row(Figures& figures, const std::string& what, double ms, const std::string& peer,
             double peer_ms) {
  figures.rows.push_back({what, ms, peer, peer_ms, ms / peer_ms});
}

Status compare_starts(Figures& figures) {
  show_progress("submit to start, beside task-spooler");
  const Fd spooler = BOBBIN_TRY(start_spooler());
  const am::Connection server = BOBBIN_TRY(fresh_server());
  const Fd scratch = BOBBIN_TRY(open_file("scratch", O_WRONLY | O_CREAT));
  const Fd folder(::inotify_init1(IN_CLOEXEC));
  if (::mkdir("started", 0700) != 0 ||
      ::inotify_add_watch(folder.get(), "started", IN_CREATE) < 0) {
    return os_error("watch a folder");
  }
  Starts ours;
  Starts theirs;
  std::vector<double> syncs;
  for (int round = 0; round < kStartRounds; ++round) {
    BOBBIN_TRY(submit_once({"bobbin", "submit", "--"}, {"bobbin", "wait"}, folder, ours));
    BOBBIN_TRY(submit_once({"tsp"}, {"tsp", "-w"}, folder, theirs));
    syncs.push_back(BOBBIN_TRY(bare_sync(scratch)));
  }
  add_row(figures, "Submit to the task's start", median(ours.to_start), "task-spooler",
          median(theirs.to_start));
  add_row(figures, "Submit to its answer, which waits for the disk", median(ours.to_answer),
          "task-spooler, which does not", median(theirs.to_answer));
  add_row(figures, "One `fdatasync` alone", median(syncs), "", Figures::kUnmeasured);
  return {};
}

struct Queries {
  std::string home;
  std::vector<double> submits;
  std::vector<double> statuses;
};

// Leaves the queue as long as it was.
Status query_once(Queries& queries) {
  use_home(queries.home);
  queries.statuses.push_back(BOBBIN_TRY(timed({"bobbin", "status"})) * 1e3);
  BOBBIN_TRY(forget_output());
  queries.submits.push_back(BOBBIN_TRY(timed({"bobbin", "submit", "--", "true"})) * 1e3);
  BOBBIN_TRY(timed({"bobbin", "cancel", BOBBIN_TRY(printed_id())}));
  return {};
}

// Two servers take turns. The long queue is the workbench's own.
Status compare_lengths(Figures& figures) {
  Queries full{environment_value("BOBBIN_HOME")};
  Queries empty{full.home + "-empty"};
  am::Connection idle = BOBBIN_TRY(occupied_server(empty.home));
  const Fd lead = BOBBIN_TRY(leash(idle.server().pid));
  BOBBIN_TRY(occupied_server(full.home));
  BOBBIN_TRY(fill_queue());
  show_progress("submit and status, beside an empty queue");
  for (int round = 0; round < kQueryRounds; ++round) {
    BOBBIN_TRY(query_once(empty));
    BOBBIN_TRY(query_once(full));
  }
  BOBBIN_TRY(idle.call<control::Done>(control::Shutdown{.force = true}));
  BOBBIN_TRY(am::wait_for_exit(idle.server().pid));
  std::vector<double> recoveries;
  while (recoveries.size() < kCrashes) recoveries.push_back(BOBBIN_TRY(recovery_ms()));
  BOBBIN_TRY(check_queue());

  const std::string with = fmt::format(" with {} jobs queued", with_commas(kQueued));
  add_row(figures, "`submit`" + with, median(full.submits), "none queued", median(empty.submits));
  add_row(figures, "`status`" + with, median(full.statuses), "none queued", median(empty.statuses));
  add_row(figures, fmt::format("SIGKILL to an answer{}, worst of {}", with, kCrashes),
          std::ranges::max(recoveries), "", Figures::kUnmeasured);
  return {};
}

}  // namespace

Result<Figures> submitted_jobs(const Effort& /*effort*/) {
  Figures figures{"Submitted jobs, median in milliseconds",
                  {{"what", "What"},
                   {"bobbin_ms", "bobbin", 2},
                   {"peer", "Beside"},
                   {"peer_ms", "Its time", 2},
                   {"ratio", "Ratio", 2}}};
  BOBBIN_TRY(compare_starts(figures));
  BOBBIN_TRY(compare_lengths(figures));
  return figures;
}

}  // namespace bobbin::bench
