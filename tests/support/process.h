// Running real programs from a test.
#pragma once

#include <sys/types.h>

#include <functional>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/clock.h"

namespace bobbin::testing {

// Only a hang takes this long, even under a sanitizer on a busy machine.
inline constexpr Duration kPatience = std::chrono::seconds(60);

struct Command {
  std::vector<std::string> arguments;    // the first is looked up in the command's own PATH
  std::vector<std::string> environment;  // over the test's: NAME=VALUE sets and NAME removes
  std::string directory;
  std::string input;  // standard input, a pipe that then ends unless `keep_input_open`
  bool keep_input_open = false;
  Duration timeout = kPatience;
  std::function<void()> before_exec;  // in the child: set a limit, a user or a filter
};

struct Ran {
  int status = -1;  // as a shell gives it: 128 + n after signal n
  std::string out;
  std::string err;
};
// For failure messages: EXPECT_EQ(ran.status, 0) << ran;
std::ostream& operator<<(std::ostream& stream, const Ran& ran);

// A program in the background, leading a session of its own, with default signal handling. Its
// output is collected all the while. If it outlives this object, its process group is killed.
class Process {
 public:
  explicit Process(const Command& command);
  Process(Process&&) noexcept;
  ~Process();

  [[nodiscard]] pid_t pid() const;
  [[nodiscard]] bool running() const;
  [[nodiscard]] std::string out() const;  // so far
  [[nodiscard]] std::string err() const;

  void signal(int number) const;
  void write_input(std::string_view text);
  void close_input();
  // Waits for its exit and for the end of its output, as $(...) does. Past the command's timeout,
  // kills it and fails the test.
  Ran wait();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

inline Ran run(const Command& command) { return Process(command).wait(); }

// Applies one entry of Command::environment to this process.
void apply_setting(const std::string& setting);

// Asks again and again; false if `condition` has not come true in time.
[[nodiscard]] bool wait_until(const std::function<bool()>& condition, Duration timeout = kPatience);

// Whether the process exists and is no zombie.
bool is_alive(pid_t pid);
bool exists(const std::string& path);
// Empty if it cannot be read.
std::string contents(const std::string& path);
std::vector<std::string> lines(std::string_view text);

bool has_tool(const std::string& name);
bool under_ci();

}  // namespace bobbin::testing

// Skips the test without the program `name` on PATH. With CI=true, fails it.
#define BOBBIN_REQUIRE_TOOL(name)                                               \
  do {                                                                          \
    if (::bobbin::testing::has_tool(name)) break;                               \
    if (::bobbin::testing::under_ci()) FAIL() << (name) << " is not installed"; \
    GTEST_SKIP() << (name) << " is not installed";                              \
  } while (false)
