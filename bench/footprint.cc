// Memory and rate with a long queue, and memory and wake-ups with none.
#include <fmt/core.h>
#include <poll.h>
#include <sys/syscall.h>

#include <filesystem>
#include <map>
#include <sstream>
#include <thread>

#include "bench/comparisons.h"
#include "tools/bench/workbench.h"

namespace bobbin::bench {
namespace {

constexpr int kFew = 20'000;
constexpr int kMillion = 1'000'000;

// A number from a status file of /proc, or 0 if the process has gone.
double status_field(const std::string& folder, const std::string& field) {
  const auto text = read_file(folder + "/status");
  const std::size_t at = text ? text->find("\n" + field + ":") : std::string::npos;
  return at == std::string::npos ? 0 : std::strtod(&(*text)[at + field.size() + 2], nullptr);
}

std::string folder_of(pid_t pid) { return fmt::format("/proc/{}", pid); }

std::vector<std::string> threads_of(pid_t pid) {
  std::vector<std::string> threads;
  std::error_code gone;
  for (const auto& entry : std::filesystem::directory_iterator(folder_of(pid) + "/task", gone)) {
    threads.push_back(entry.path());
  }
  return threads;
}

// The server, the standby that is its parent, and the launchers that are its children.
std::vector<pid_t> processes_of(pid_t server) {
  std::vector<pid_t> pids{server, static_cast<pid_t>(status_field(folder_of(server), "PPid"))};
  for (const std::string& thread : threads_of(server)) {
    const auto text = read_file(thread + "/children");
    std::istringstream children(text ? *text : "");
    for (pid_t child = 0; children >> child;) pids.push_back(child);
  }
  return pids;
}

struct Swept {
  double rate = 0;
  double peak_mb = 0;  // the sum of each process's own peak, shared pages counted in each
};

Result<Swept> sweep(int tasks, pid_t server) {
  show_progress(fmt::format("a sweep of {} tasks", with_commas(tasks)));
  const Arguments command{"bobbin",    "run",  "--",
                          "/bin/true", "::::", BOBBIN_TRY(write_items(tasks))};
  const Instant start = now();
  const pid_t master = BOBBIN_TRY(spawn(command));
  const Fd exit(static_cast<int>(::syscall(SYS_pidfd_open, master, 0)));
  std::map<pid_t, double> peaks_kb;
  for (pollfd exited{exit.get(), POLLIN}; exit && ::poll(&exited, 1, 500) == 0;) {
    std::vector<pid_t> pids = processes_of(server);
    pids.push_back(master);
    for (const pid_t pid : pids) {
      peaks_kb[pid] = std::max(peaks_kb[pid], status_field(folder_of(pid), "VmHWM"));
    }
  }
  BOBBIN_TRY(await(master, "bobbin run"));
  Swept result{tasks / seconds(now() - start)};
  for (const auto& [pid, peak_kb] : peaks_kb) result.peak_mb += peak_kb / 1024;
  return result;
}

double context_switches(const std::vector<pid_t>& pids) {
  double switches = 0;
  for (const pid_t pid : pids) {
    for (const std::string& thread : threads_of(pid)) {
      switches += status_field(thread, "voluntary_ctxt_switches") +
                  status_field(thread, "nonvoluntary_ctxt_switches");
    }
  }
  return switches;
}

}  // namespace

Result<Figures> million_tasks(const Effort& /*effort*/) {
  const pid_t server = BOBBIN_TRY(fresh_server()).server().pid;
  std::vector<double> rates;
  double few_mb = 0;
  const auto run_few = [&]() -> Status {
    for (int round = 0; round < 3; ++round) {
      const Swept few = BOBBIN_TRY(sweep(kFew, server));
      rates.push_back(few.rate);
      if (few_mb == 0) few_mb = few.peak_mb;
    }
    return {};
  };
  BOBBIN_TRY(run_few());
  const Swept million = BOBBIN_TRY(sweep(kMillion, server));
  BOBBIN_TRY(run_few());

  return Figures{"A long queue, from a file of items, run to its end",
                 {{"tasks", "Tasks"},
                  {"tasks_per_s", "Tasks/s"},
                  {"ratio", "Ratio", 2},
                  {"peak_mb", "Peak MB: server, standby, launchers and AM", 1}},
                 {{"20,000 (median of three before and three after)", median(rates), 1.0, few_mb},
                  {"1,000,000", million.rate, million.rate / median(rates), million.peak_mb}}};
}

Result<Figures> idle_server(const Effort& /*effort*/) {
  constexpr std::chrono::seconds kSettle{1};
  constexpr std::chrono::seconds kWatch{20};
  const pid_t server = BOBBIN_TRY(fresh_server()).server().pid;
  BOBBIN_TRY(sweep(kFew, server));
  std::this_thread::sleep_for(kSettle);
  const std::vector<pid_t> pids = processes_of(server);
  const double before = context_switches(pids);
  std::this_thread::sleep_for(kWatch);
  const double wake_ups = context_switches(pids) - before;
  double resident_mb = 0;
  for (const pid_t pid : pids) resident_mb += status_field(folder_of(pid), "VmRSS") / 1024;
  if (resident_mb == 0) return Error{"the server has gone"};

  return Figures{"Idle, from a second after a sweep of 20,000",
                 {{"processes", "Processes"},
                  {"resident_mb", "Resident MB", 1},
                  {"wake_ups", fmt::format("Wake-ups in {} s", kWatch.count())}},
                 {{fmt::format("the server, its standby and {} launchers", pids.size() - 2),
                   resident_mb, wake_ups}}};
}

}  // namespace bobbin::bench
