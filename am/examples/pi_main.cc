// A whole ApplicationMaster: it asks for containers, starts a task in each, and adds up what they
// print. Each task sums one slice of the integral of 4 / (1 + x^2) from 0 to 1, which is pi.
//
//     bobbin-example-am [SLICES]
#include <fmt/core.h>

#include <cstdlib>
#include <map>
#include <set>

#include "am/client/master.h"

namespace {

using namespace bobbin;

Launch slice(TaskKey key, std::uint64_t attempt, std::uint64_t slices) {
  const std::string program = fmt::format(
      "BEGIN {{ n = 10000; h = 1 / {} / n; for (i = 0; i < n; i++) {{"
      " x = ({} * n + i + 0.5) * h; s += 4 / (1 + x * x) * h }}; printf \"%.15f\", s }}",
      slices, key.value - 1);
  return {.task = {key, attempt}, .arguments = {"awk", program}};
}

Result<double> result_of(const am::Master& master, const am::Completed& done) {
  const Output& output = done.exit.output;  // a number is small, so it is in the joined file
  const Fd file = BOBBIN_TRY(open_file(master.output_dir() + "/" + kJoinedOutputFile, O_RDONLY));
  std::string text(output.out_bytes, '\0');
  if (::pread(file.get(), text.data(), text.size(), static_cast<off_t>(output.offset)) < 0) {
    return os_error("read a task's output");
  }
  return std::strtod(text.c_str(), nullptr);
}

Result<double> compute_pi(std::uint64_t slices) {
  const control::Submit job{.name = "pi", .context = BOBBIN_TRY(current_job_context())};
  am::Master master = BOBBIN_TRY(am::Master::register_job(BOBBIN_TRY(am::Connection::open()), job));

  std::set<TaskKey> waiting;
  for (std::uint64_t key = 1; key <= slices; ++key) waiting.insert({key});
  std::map<ContainerId, TaskKey> running;
  std::uint64_t starts = 0;  // serves as the try, which need only differ each time
  double pi = 0;
  while (!waiting.empty() || !running.empty()) {
    master.ask(AskId{0}, Request{Resource::of(64, kMilli)}, waiting.size());
    master.progress({.total = slices, .succeeded = slices - waiting.size() - running.size()});
    for (const am::FromServer& news : BOBBIN_TRY(master.allocate())) {
      if (const auto* granted = std::get_if<am::Granted>(&news)) {
        const TaskKey key = waiting.extract(waiting.begin()).value();
        running[granted->container] = key;
        master.start(granted->container, slice(key, ++starts, slices));
      } else if (const auto* done = std::get_if<am::Completed>(&news)) {
        const TaskKey key = running.extract(done->container).mapped();
        const EndReason reason = done->exit.reason;
        if (done->exit.succeeded()) {
          pi += BOBBIN_TRY(result_of(master, *done));
        } else if (done->exit.blameless() || reason == EndReason::kExpired) {
          waiting.insert(key);
        } else {
          return Error{fmt::format("slice {} failed: {}", key.value, name(reason)),
                       done->exit.detail};
        }
      } else if (const auto* refused = std::get_if<am::Refused>(&news)) {
        return Error{refused->why};
      } else if (const auto* ending = std::get_if<am::Ending>(&news)) {
        return Error{ending->why};
      }
    }
  }
  master.progress({.total = slices, .succeeded = slices});
  BOBBIN_TRY(master.finish(am::Outcome::kSucceeded));
  return pi;
}

}  // namespace

int main(int argc, char** argv) {
  const long slices = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 8;
  const Result<double> pi =
      slices > 0 ? compute_pi(slices) : Error{"SLICES is not a number above zero", "try 8"};
  if (!pi) {
    std::fprintf(stderr, "bobbin-example-am: %s\n", pi.error().text().c_str());
    return 1;
  }
  std::printf("%.9f\n", *pi);
  return 0;
}
