#include "tools/cli/cluster/slurm.h"

#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "core/base/clock.h"
#include "core/base/fd.h"
#include "core/base/number.h"
#include "core/config/paths.h"
#include "tools/cli/print.h"

namespace bobbin::cli::cluster {
namespace {

constexpr std::uint32_t kDefaultMaxArraySize = 1001;
// After an interrupt, for a command that may already have changed something.
constexpr Duration kLastChance = std::chrono::seconds(5);

struct Reply {
  bool succeeded = false;
  std::string out;
  std::string err;  // on one line
};

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

std::string on_one_line(std::string_view text) {
  std::string joined;
  while (!text.empty()) {
    const std::string_view line = take_until(text, '\n');
    if (!line.empty()) joined.append(joined.empty() ? "" : "; ").append(line);
  }
  return joined;
}

// In a process group of its own, so that Ctrl-C cannot end sbatch between submitting and saying so.
Result<pid_t> spawn_client(std::vector<std::string>& arguments, int out, int err) {
  std::vector<char*> argv(arguments.size() + 1);
  std::ranges::transform(arguments, argv.begin(), [](std::string& word) { return word.data(); });
  std::vector<char*> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;  // these are filters, and could hide our job
    if (!setting.starts_with("SQUEUE_") && !setting.starts_with("SCANCEL_")) {
      environment.push_back(*entry);
    }
  }
  environment.push_back(nullptr);

  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_adddup2(&files, out, STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, err, STDERR_FILENO);
  posix_spawnattr_t how;
  ::posix_spawnattr_init(&how);
  sigset_t none;
  ::sigemptyset(&none);
  ::posix_spawnattr_setsigmask(&how, &none);
  ::posix_spawnattr_setflags(&how, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
  pid_t pid = 0;
  const int failure = ::posix_spawnp(&pid, argv[0], &files, &how, argv.data(), environment.data());
  ::posix_spawnattr_destroy(&how);
  ::posix_spawn_file_actions_destroy(&files);
  if (failure != 0) return os_error("run", arguments[0], failure);
  return pid;
}

// False if it is still open `patience` after `interrupt` has turned readable.
bool read_to_end(const Fd& pipe, int interrupt, Duration patience, std::string& text) {
  std::array<pollfd, 2> fds{
      {{.fd = pipe.get(), .events = POLLIN}, {.fd = interrupt, .events = POLLIN}}};
  for (int timeout_ms = -1; ::poll(fds.data(), fds.size(), timeout_ms) != 0;) {
    if (fds[1].revents != 0) {
      fds[1] = {.fd = -1};
      timeout_ms = static_cast<int>(patience / std::chrono::milliseconds(1));
    }
    if (std::exchange(fds[0].revents, 0) == 0) continue;
    std::array<char, 4096> block;
    const ssize_t count = ::read(pipe.get(), block.data(), block.size());
    if (count <= 0) return true;
    text.append(block.data(), count);
  }
  return false;
}

Result<Reply> run_client(std::vector<std::string> arguments, int interrupt, Duration patience) {
  std::signal(SIGCHLD, SIG_DFL);  // if our caller ignores it, there is no status to wait for
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return os_error("make a pipe");
  const Fd out(ends[0]);
  Fd theirs(ends[1]);
  const Fd err(::memfd_create("stderr", MFD_CLOEXEC));
  if (!err) return os_error("run", arguments[0]);
  const pid_t pid = BOBBIN_TRY(spawn_client(arguments, theirs.get(), err.get()));
  theirs = Fd();

  Reply reply;
  const bool in_time = read_to_end(out, interrupt, patience, reply.out);
  if (!in_time) ::kill(-pid, SIGKILL);
  int status = -1;
  ::waitpid(pid, &status, 0);
  if (!in_time) return Error{arguments[0] + " was interrupted before it answered", {}, EINTR};
  reply.succeeded = status == 0;
  reply.err = on_one_line(BOBBIN_TRY(read_file(fmt::format("/proc/self/fd/{}", err.get()))));
  if (!reply.succeeded && reply.err.empty()) reply.err = arguments[0] + " failed without a word";
  return reply;
}

bool has_forgotten(const Reply& reply) {
  return reply.err.find("Invalid job id") != std::string::npos;
}

// The number after `key` and any blanks and equals signs.
std::optional<std::uint32_t> setting_in(std::string_view text, std::string_view key) {
  const std::size_t at = text.find(key);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(std::min(text.find_first_not_of(" =", at + key.size()), text.size()));
  return as_whole_number<std::uint32_t>(text.substr(0, text.find_first_not_of("0123456789")));
}

}  // namespace

bool Sighting::ended() const {
  constexpr auto kEnds = std::to_array<std::string_view>(
      {"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY",
       "PREEMPTED", "TIMEOUT", "UNKNOWN"});
  return std::ranges::count(kEnds, state) > 0;
}

Survey Survey::parse(std::string_view text) {
  Survey survey;
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    const auto index = as_whole_number<std::uint32_t>(take_until(line, '|'));
    if (line.empty()) continue;
    Sighting seen;
    for (std::string* field : {&seen.state, &seen.reason, &seen.node}) {
      *field = take_until(line, '|');
    }
    // Elements that have never started share one record, which may be shown as a range.
    if (index) {
      survey.elements[*index] = std::move(seen);
    } else if (survey.others.ended()) {
      survey.others = std::move(seen);
    }
  }
  return survey;
}

const Sighting& Survey::of(std::uint32_t element) const {
  const auto found = elements.find(element);
  return found == elements.end() ? others : found->second;
}

Result<Survey> SlurmJob::survey(int interrupt) const {
  std::vector<std::string> command{
      "squeue",       "--noheader",           "--array",
      "--states=all", "--format=%K|%T|%r|%N", fmt::format("--jobs={}", id)};
  if (!cluster.empty()) command.push_back("--clusters=" + cluster);
  const Reply reply = BOBBIN_TRY(run_client(std::move(command), interrupt, {}));
  if (!reply.succeeded && !has_forgotten(reply)) return Error{reply.err};
  return Survey::parse(reply.out);
}

Status SlurmJob::cancel(bool only_waiting, int interrupt) const {
  std::vector<std::string> command{"scancel"};
  if (only_waiting) command.emplace_back("--state=PENDING");
  if (!cluster.empty()) command.push_back("--clusters=" + cluster);
  command.push_back(std::to_string(id));
  const Reply reply = BOBBIN_TRY(run_client(std::move(command), interrupt, kLastChance));
  return reply.succeeded || has_forgotten(reply) ? Status() : Error{reply.err};
}

Status find_slurm() {
  const std::string path = environment_value("PATH");
  for (const char* program : {"sbatch", "squeue", "scancel"}) {
    bool found = false;
    for (std::string_view rest = path; !found && !rest.empty();) {
      found = ::access(fmt::format("{}/{}", take_until(rest, ':'), program).c_str(), X_OK) == 0;
    }
    if (found) continue;
    return Error{fmt::format("--on slurm needs {}, which is not on PATH", program),
                 "run this on the cluster's login node, or leave --on out to run here"};
  }
  return {};
}

std::uint32_t max_array_size(std::string_view configuration) {
  const auto size = setting_in(configuration, "MaxArraySize").value_or(kDefaultMaxArraySize);
  // Zero forbids arrays, which sbatch then says.
  return std::max(std::min(size, setting_in(configuration, "max_array_tasks").value_or(size)), 1U);
}

std::uint32_t ask_max_array_size() {
  const auto reply = run_client({"scontrol", "show", "config"}, -1, {});
  return max_array_size(reply ? reply->out : "");
}

Result<SlurmJob> submit_array(std::vector<std::string> arguments, int interrupt) {
  arguments.insert(arguments.begin(), {"sbatch", "--parsable"});
  const Reply reply = BOBBIN_TRY(run_client(std::move(arguments), interrupt, kLastChance));
  if (!reply.succeeded) {
    return Error{"Slurm refused the job: " + reply.err,
                 "change -c, -m, -t, --elements or --slurm-option; --dry-run shows what is asked"};
  }
  if (!reply.err.empty()) remark("warning: " + reply.err);
  // A site's wrapper may have things of its own to say.
  for (std::string_view rest = reply.out; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    if (const auto id = as_whole_number<std::uint64_t>(take_until(line, ';'))) {
      return SlurmJob{*id, std::string(line)};
    }
  }
  return Error{fmt::format("sbatch gave no job id, but '{}'", on_one_line(reply.out)),
               "see with squeue whether it submitted one, and scancel that"};
}

}  // namespace bobbin::cli::cluster
