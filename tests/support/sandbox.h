// A place to use the real programs as a user would: its own BOBBIN_HOME, configuration and working
// folder, with the programs just built first on PATH. Its end stops its servers, and fails the test
// if one crashed or a sanitizer reported in any process.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace bobbin::testing {

class Sandbox {
 public:
  Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  // Where commands run. Starts empty.
  [[nodiscard]] const TempDir& work() const { return work_; }
  // BOBBIN_HOME, which the first server makes.
  [[nodiscard]] std::string home() const { return state_ / "home"; }
  [[nodiscard]] std::string conf() const { return state_ / "config/bobbin"; }
  // Writes bobbin.toml, for the next server that starts.
  void configure(std::string_view toml) const { state_.write("config/bobbin/bobbin.toml", toml); }
  // What commands get over the test's own environment, in the form of Command::environment.
  [[nodiscard]] std::vector<std::string> environment() const;
  // Gives the test's own process that environment until the sandbox ends, for am::Connection.
  void enter();

  // The command's own environment and directory win over the sandbox's.
  [[nodiscard]] Process start(Command command) const;
  Ran run(Command command) const { return start(std::move(command)).wait(); }
  // bobbin({"run", "--", "true"})
  Ran bobbin(std::vector<std::string> arguments) const;
  [[nodiscard]] Process start_bobbin(std::vector<std::string> arguments) const;
  // Runs a line of bash.
  Ran shell(const std::string& script) const { return run({{"bash", "-c", script}}); }

  // The running server of home(), or 0. Starts none.
  [[nodiscard]] pid_t server_pid() const;
  // Every server that runs with a home in this sandbox, private ones included.
  [[nodiscard]] std::vector<pid_t> server_pids() const;
  [[nodiscard]] std::string server_log() const { return contents(home() + "/server.log"); }
  // For a test that kills a server on purpose.
  void allow_server_crash() { crash_allowed_ = true; }

 private:
  // Every file in the sandbox whose name starts with `name`.
  [[nodiscard]] std::vector<std::string> find(std::string_view name) const;
  void stop_servers() const;
  void check_for_crashes() const;

  TempDir state_;
  TempDir work_;
  std::vector<std::string> outer_environment_;  // what enter() replaced
  bool crash_allowed_ = false;
};

// TEST_F(Sweep, prints_in_order) { const Ran ran = bobbin({"run", ...}); }, after
// using Sweep = EndToEnd;
class EndToEnd : public ::testing::Test, public Sandbox {};

}  // namespace bobbin::testing
