#include "tools/cli/yarn/throwaway.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "am/client/start_server.h"
#include "core/config/flags.h"
#include "core/config/paths.h"
#include "tools/cli/print.h"

namespace bobbin::cli {
namespace {

// In a session of its own, so that Ctrl-C reaches the command and leaves it a cluster to tell.
[[noreturn]] void become_server(std::vector<std::string>& arguments, const Fd& report,
                                pid_t parent) {
  ::setsid();
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (::getppid() != parent) ::_exit(kExitOwnError);
  ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  ::dup2(report.get(), STDOUT_FILENO);
  ::close_range(STDERR_FILENO + 1, ~0U, 0);
  (void)write_all(STDOUT_FILENO,
                  fmt::format("{}\n{}\n", become(arguments).what, am::kKeepProgramsTogether),
                  "the report");
  ::_exit(kExitOwnError);
}

}  // namespace

Error become(std::vector<std::string>& words) {
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  ::execvp(argv[0], argv.data());
  return os_error("run", argv[0]);
}

Status Throwaway::start(const YarnArguments& arguments) {
  const std::string temporary = environment_value("TMPDIR");
  std::string folder = (temporary.empty() ? "/tmp" : temporary) + "/bobbin-yarn-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) {
    return Error{os_error("make a folder like", folder).what,
                 "set TMPDIR to one that you can write to"};
  }
  folder_ = BOBBIN_TRY(real_path(folder));
  BOBBIN_TRY(open_file(fmt::format("{}/{}", folder_, kThrowawayMark), O_WRONLY | O_CREAT));
  ::setenv("BOBBIN_HOME", folder_.c_str(), 1);
  BOBBIN_TRY(start_server(arguments));
  BOBBIN_TRY(reconnect());
  for (const char* name : {"HADOOP_CONF_DIR", "YARN_CONF_DIR"}) {
    ::setenv(name, connection_->server().hadoop_conf.c_str(), 1);
  }
  keeps_logs_ = arguments.keep;
  return {};
}

Status Throwaway::reconnect() {
  connection_ = BOBBIN_TRY(am::Connection::open({.start_server = false}));
  return {};
}

Status Throwaway::start_server(const YarnArguments& arguments) {
  control::ServerFlags flags = BOBBIN_TRY(normalize(arguments.flags));
  if (flags.conf.empty()) {  // not the user's own, which is for their batch jobs
    flags.conf = folder_ + "/conf";
    if (::mkdir(flags.conf.c_str(), 0700) != 0) return os_error("make", flags.conf);
  }
  std::vector<std::string> words = to_arguments(flags);
  words.insert(words.begin(), {am::server_program(), "--yarn", "--throwaway=" + folder_});
  if (!arguments.keep) words.emplace_back("--leave-nothing");
  for (const auto& [key, value] : arguments.overrides) {
    words.insert(words.end(), {"-D", fmt::format("{}={}", key, value)});
  }
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return os_error("make a socket");
  }
  const Fd ours(ends[0]);
  Fd theirs(ends[1]);
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) return os_error("start the server");
  if (child == 0) become_server(words, theirs, parent);
  server_ = child;
  theirs = Fd();
  return am::await_ready(ours);
}

Throwaway::~Throwaway() {
  if (server_ != 0) {
    ::kill(server_, SIGTERM);
    while (::waitpid(server_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
  if (folder_.empty()) return;
  // The server has removed all that is hard to, unless it crashed.
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, failure)) {
    if (!keeps_logs_ || entry.path() != logs()) std::filesystem::remove_all(entry, failure);
  }
  ::rmdir(folder_.c_str());
}

}  // namespace bobbin::cli
