// Tasks a second, for tasks that do nothing.
#include <fmt/core.h>
#include <sys/wait.h>

#include <functional>

#include "am/client/connection.h"
#include "bench/benchmarks.h"
#include "bench/workbench.h"
#include "core/base/affinity.h"

namespace bobbin::bench {
namespace {

constexpr int kTasks = 20'000;

struct Runner {
  std::string name;
  std::function<Result<double>()> seconds;
};

bool vfork_true() {
  std::array<char*, 3> argv{const_cast<char*>("/bin/true"), const_cast<char*>("1"), nullptr};
  const pid_t pid = ::vfork();  // NOLINT(bugprone-unsafe-functions): it is what is measured
  if (pid == 0) {
    ::execve(argv[0], argv.data(), environ);
    ::_exit(127);
  }
  int status = -1;
  return pid > 0 && ::waitpid(pid, &status, 0) == pid && status == 0;
}

// The least that any runner could do: one pinned loop of vfork, execve and waitpid for each slot.
Result<double> bare_loops(int slots) {
  const std::vector<std::uint32_t> cpus = own_cpus();
  const Instant start = now();
  std::vector<pid_t> loops;
  for (int slot = 0; slot < slots; ++slot) {
    const pid_t pid = ::fork();
    if (pid < 0) return os_error("fork");
    if (pid == 0) {
      pin(0, {cpus[slot % cpus.size()]});
      for (int task = slot; task < kTasks; task += slots) {
        if (!vfork_true()) ::_exit(1);
      }
      ::_exit(0);
    }
    loops.push_back(pid);
  }
  for (const pid_t pid : loops) BOBBIN_TRY(await(pid, {"a vfork loop"}));
  return seconds(now() - start);
}

Result<double> hyperqueue(int slots) {
  const char* python = std::getenv("BOBBIN_BENCH_PYTHON");
  if (python == nullptr) return Error{"HyperQueue is not set up", "run 'tools/dev bench'"};
  // Its server listens on every address, so it gets a network that has only loopback.
  const std::string enter =
      R"(hostname localhost && PATH=$PATH:/usr/sbin ip link set lo up && exec "$@")";
  const std::string script = BOBBIN_BENCH_DIR "/hyperqueue_sweep.py";
  BOBBIN_TRY(timed({"unshare", "--map-root-user", "--net", "--uts", "sh", "-c", enter, "sh", python,
                    script, std::to_string(kTasks), std::to_string(slots)}));
  return std::strtod(BOBBIN_TRY(last_output()).c_str(), nullptr);
}

// Takes turns, so that a change in the machine's mood falls on all alike. xargs goes first.
Status compare(int rounds, const std::function<std::vector<Runner>(int, std::string)>& others) {
  const Workbench workbench;
  const auto connection = BOBBIN_TRY(am::Connection::open());  // which keeps the server up
  const auto slots = static_cast<int>(connection.server().capacity.millicores() / kMilli);
  const std::string items = BOBBIN_TRY(write_items(kTasks));
  const std::string width = fmt::format("-P{}", slots);
  std::vector<Runner> runners{
      {fmt::format("`xargs {} -n1`", width),
       [&] { return timed({"xargs", width, "-n1", "/bin/true"}, items); }},
      {"`bobbin run`", [&] { return timed({"bobbin", "run", "--", "/bin/true", "::::", items}); }},
  };
  for (Runner& runner : others(slots, items)) runners.push_back(std::move(runner));

  std::vector<std::vector<double>> rates(runners.size());
  std::vector<std::vector<double>> ratios(runners.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < runners.size(); ++i) {
      rates[i].push_back(kTasks / BOBBIN_TRY(runners[i].seconds()));
      ratios[i].push_back(rates[i].back() / rates[0].back());
    }
  }
  print_head(fmt::format("{} tasks of /bin/true, {} at once, isolation level {}; median of {}",
                         kTasks, slots, name(connection.server().isolation), rounds),
             {"Runner", "Tasks/s", "x xargs", "Lowest and highest round"});
  for (std::size_t i = 0; i < runners.size(); ++i) {
    print_row({runners[i].name, fmt::format("{:.0f}", median(rates[i])),
               fmt::format("{:.2f}", median(ratios[i])),
               fmt::format("{:.2f}, {:.2f}", quantile(ratios[i], 0), quantile(ratios[i], 1))});
  }
  return {};
}

}  // namespace

Status launch_rate() {
  return compare(5, [](int slots, const std::string&) {
    return std::vector<Runner>{{"bare `vfork` loops", [=] { return bare_loops(slots); }}};
  });
}

// Apart from launch_rate(), and in one round, because they take minutes.
Status other_runners() {
  return compare(1, [](int slots, const std::string& items) {
    const Arguments parallel{"parallel", "--will-cite", fmt::format("-j{}", slots), "/bin/true"};
    return std::vector<Runner>{{"GNU parallel", [=] { return timed(parallel, items); }},
                               {"HyperQueue", [=] { return hyperqueue(slots); }}};
  });
}

}  // namespace bobbin::bench
