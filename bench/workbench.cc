#include "bench/workbench.h"

#include <fmt/core.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <filesystem>

#include "core/base/fd.h"

namespace bobbin::bench {
namespace {

constexpr const char* kOutput = "stdout";
constexpr const char* kErrors = "stderr";

}  // namespace

// Not /tmp, which is often memory: the tasks' output is to go to a disk.
Workbench::Workbench() : folder_("/var/tmp/bobbin-bench-XXXXXX") {
  BOBBIN_CHECK(::mkdtemp(folder_.data()) != nullptr && ::chdir(folder_.c_str()) == 0);
  const std::string programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const char* path = std::getenv("PATH");
  ::setenv("PATH", fmt::format("{}:{}", programs, path != nullptr ? path : "").c_str(), 1);
  ::setenv("BOBBIN_HOME", (folder_ + "/home").c_str(), 1);
  ::setenv("XDG_CONFIG_HOME", folder_.c_str(), 1);
  ::setenv("PARALLEL_HOME", folder_.c_str(), 1);
}

Workbench::~Workbench() {
  static_cast<void>(timed({"bobbin", "stop", "--force"}));
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

Result<pid_t> spawn(const Arguments& command, const std::string& input) {
  std::vector<char*> argv;
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_addopen(&files, 0, input.c_str(), O_RDONLY, 0);
  // Appending: ext4 flushes a file that was truncated when it is closed, on the command's time.
  ::posix_spawn_file_actions_addopen(&files, 1, kOutput, O_WRONLY | O_CREAT | O_APPEND, 0600);
  ::posix_spawn_file_actions_addopen(&files, 2, kErrors, O_WRONLY | O_CREAT | O_APPEND, 0600);
  pid_t pid = 0;
  const int failure = ::posix_spawnp(&pid, argv[0], &files, nullptr, argv.data(), environ);
  ::posix_spawn_file_actions_destroy(&files);
  if (failure != 0) return os_error("run", command[0], failure);
  return pid;
}

Status await(pid_t pid, const Arguments& command) {
  int status = 0;
  if (::waitpid(pid, &status, 0) == pid && status == 0) return {};
  return Error{fmt::format("{} failed: {}", command[0], BOBBIN_TRY(read_file(kErrors)))};
}

Result<double> timed(const Arguments& command, const std::string& input) {
  const Instant start = now();
  BOBBIN_TRY(await(BOBBIN_TRY(spawn(command, input)), command));
  return seconds(now() - start);
}

Result<std::string> last_output() {
  std::string text = BOBBIN_TRY(read_file(kOutput));
  while (text.ends_with('\n')) text.pop_back();
  return text.substr(text.rfind('\n') + 1);
}

Result<std::string> write_items(int count) {
  std::string text;
  for (int i = 1; i <= count; ++i) text.append(std::to_string(i)).push_back('\n');
  std::string name = fmt::format("items-{}", count);
  const Fd file = BOBBIN_TRY(open_file(name, O_WRONLY | O_CREAT | O_TRUNC));
  BOBBIN_TRY(write_all(file.get(), text, name));
  return name;
}

void pin(pid_t pid, const std::vector<std::uint32_t>& cpus) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const std::uint32_t cpu : cpus) CPU_SET(cpu, &set);
  BOBBIN_CHECK(::sched_setaffinity(pid, sizeof set, &set) == 0);
}

double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  const auto index = static_cast<std::size_t>(fraction * static_cast<double>(values.size()));
  return values.at(std::min(index, values.size() - 1));
}

void print_head(const std::string& title, const std::vector<std::string>& columns) {
  std::printf("\n%s\n\n", title.c_str());
  print_row(columns);
  print_row(std::vector<std::string>(columns.size(), "---"));
}

void print_row(const std::vector<std::string>& cells) {
  for (const std::string& cell : cells) std::printf("| %s ", cell.c_str());
  std::printf("|\n");
  std::fflush(stdout);
}

}  // namespace bobbin::bench
