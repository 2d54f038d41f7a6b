// From an AM's ask to its grant, through the real channel and the real server.
#include <fmt/core.h>
#include <sys/socket.h>

#include "am/client/master.h"
#include "bench/benchmarks.h"
#include "bench/workbench.h"
#include "core/base/affinity.h"

namespace bobbin::bench {
namespace {

constexpr int kRounds = 10;

using Samples = std::vector<double>;  // microseconds

Result<am::Master> new_master(const std::string& name) {
  const control::Submit job{.name = name, .context = BOBBIN_TRY(current_job_context())};
  return am::Master::register_job(BOBBIN_TRY(am::Connection::open()), job);
}

template <class Message>
Result<Message> next(am::Master& master) {
  const auto news = BOBBIN_TRY(master.allocate());
  const auto* message = news.size() == 1 ? std::get_if<Message>(news.data()) : nullptr;
  if (message == nullptr) return Error{"the server sent an unexpected message"};
  return *message;
}

Status time_asks(am::Master& master, int count, Samples& samples) {
  for (int i = 0; i < count; ++i) {
    const Instant start = now();
    master.ask({}, Request{Resource::of(0, 1)}, 1);
    const auto granted = BOBBIN_TRY(next<am::Granted>(master));
    samples.push_back(seconds(now() - start) * 1e6);
    master.release(granted.container);
    BOBBIN_TRY(next<am::Completed>(master));
  }
  return {};
}

// 64 bytes to a process on `echo_cpus` that only sends them back.
Status time_socket(int count, const std::vector<std::uint32_t>& echo_cpus, Samples& samples) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return os_error("create a socket pair");
  }
  Fd near(ends[0]);
  const Fd far(ends[1]);
  std::array<char, 64> bytes{};
  const pid_t echo = ::fork();
  if (echo < 0) return os_error("fork");
  if (echo == 0) {
    near = Fd();
    pin(0, echo_cpus);
    while (::read(far.get(), bytes.data(), bytes.size()) > 0) {
      if (::write(far.get(), bytes.data(), bytes.size()) < 0) break;
    }
    ::_exit(0);
  }
  for (int i = 0; i < count; ++i) {
    const Instant start = now();
    if (::write(near.get(), bytes.data(), bytes.size()) < 0 ||
        ::read(near.get(), bytes.data(), bytes.size()) <= 0) {
      return os_error("echo over a socket");
    }
    samples.push_back(seconds(now() - start) * 1e6);
  }
  near = Fd();
  return await(echo, {"the echo"});
}

Status compare(const std::string& condition, am::Master& master, int count,
               const std::vector<std::uint32_t>& echo_cpus) {
  Samples channel;
  Samples socket;
  for (int round = 0; round < kRounds; ++round) {
    BOBBIN_TRY(time_asks(master, count / kRounds, channel));
    BOBBIN_TRY(time_socket(count / kRounds, echo_cpus, socket));
  }
  const auto both = [](const Samples& samples) {
    return fmt::format("{:.1f} ({:.1f})", median(samples), quantile(samples, 0.99));
  };
  print_row({condition, both(channel), both(socket),
             fmt::format("{:.2f}", median(channel) / median(socket))});
  return {};
}

// A spinning task on every core. They leave a sliver ungranted, for the asks that are timed.
Result<am::Master> occupy_every_core() {
  am::Master hog = BOBBIN_TRY(new_master("load"));
  const auto cores = static_cast<std::uint64_t>(hog.server().capacity.millicores() / kMilli);
  for (std::uint64_t key = 1; key <= cores; ++key) {
    hog.enqueue({}, {.task = {{key}}, .arguments = {"sh", "-c", "while :; do :; done"}});
  }
  hog.ask({}, Request{Resource::of(0, kMilli - 1), /*elastic=*/true}, cores);
  for (std::uint64_t started = 0; started < cores;) started += BOBBIN_TRY(hog.allocate()).size();
  return hog;
}

}  // namespace

Status ask_to_grant() {
  const std::vector<std::uint32_t> cpus = own_cpus();
  if (cpus.size() < 2) return Error{"both sides cannot be awake on one CPU"};
  const Workbench workbench;
  am::Master master = BOBBIN_TRY(new_master("asks"));
  print_head("Round trips in microseconds: median (99th percentile)",
             {"Condition", "Ask to grant", "Unix socket", "Ratio"});

  pin(0, {cpus[0]});
  pin(master.server().pid, {cpus[1]});
  const Status awake = compare("both awake, each on a core", master, 100'000, {cpus[1]});
  pin(0, cpus);
  pin(master.server().pid, cpus);
  BOBBIN_TRY(awake);

  am::Master hog = BOBBIN_TRY(occupy_every_core());
  BOBBIN_TRY(compare("both asleep, every core busy", master, 10'000, cpus));
  BOBBIN_TRY(hog.finish(am::Outcome::kSucceeded));
  return master.finish(am::Outcome::kSucceeded);
}

}  // namespace bobbin::bench
