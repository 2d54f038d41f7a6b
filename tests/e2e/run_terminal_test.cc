// `bobbin run` on a real pseudo-terminal, under a shell with job control.
#include <gmock/gmock.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <array>
#include <cstdlib>

#include "core/base/fd.h"
#include "tests/e2e/run_support.h"

namespace bobbin::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

class RunOnTerminal : public RunTest {
 protected:
  RunOnTerminal() : master_(::posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)) {
    BOBBIN_CHECK(master_ && ::unlockpt(master_.get()) == 0);
    slave_ = *open_file(::ptsname(master_.get()), O_RDWR | O_NOCTTY);
    resize(24, 100);
  }

  void start_script(const std::string& script) {
    shell_.emplace(start({.arguments = {"bash", "-c", "set -m; " + script + "\necho finished=$?"},
                          .environment = {"TERM=xterm"},
                          .before_exec = [terminal = slave_.get()] {
                            ::ioctl(terminal, TIOCSCTTY, 0);
                            for (const int fd : {0, 1, 2}) ::dup2(terminal, fd);
                          }}));
  }

  void resize(unsigned short rows, unsigned short columns) const {
    const winsize size{.ws_row = rows, .ws_col = columns};
    ::ioctl(master_.get(), TIOCSWINSZ, &size);
  }

  void type(std::string_view keys) const { ASSERT_TRUE(write_all(master_.get(), keys, "keys")); }

  ::testing::AssertionResult shows(std::string_view text) {
    const bool shown = wait_until([&] {
      std::array<char, 4096> block{};
      for (ssize_t count = 0; (count = ::read(master_.get(), block.data(), block.size())) > 0;) {
        written_.append(block.data(), count);
      }
      return written_.find(text) != std::string::npos;
    });
    return shown ? ::testing::AssertionSuccess() : ::testing::AssertionFailure() << written_;
  }

  [[nodiscard]] bool is_raw() const {
    termios modes{};
    return ::tcgetattr(slave_.get(), &modes) == 0 && (modes.c_lflag & (ICANON | ECHO)) == 0;
  }

  [[nodiscard]] bool turns_raw() const {
    return wait_until([&] { return is_raw(); });
  }

  // The lines as a terminal would have left them.
  [[nodiscard]] Words screen() const {
    constexpr std::string_view kEraseToEnd = "\x1b[K";
    Words rows(1);
    std::size_t column = 0;
    for (std::string_view rest = written_; !rest.empty(); rest.remove_prefix(1)) {
      if (rest.starts_with(kEraseToEnd)) {
        rows.back().resize(column);
        rest.remove_prefix(kEraseToEnd.size() - 1);
      } else if (rest[0] == '\r') {
        column = 0;
      } else if (rest[0] == '\n') {
        rows.emplace_back(column, ' ');
      } else {
        rows.back().replace(column++, 1, 1, rest[0]);
      }
    }
    if (rows.back().empty()) rows.pop_back();
    return rows;
  }

  std::string written_;

 private:
  Fd master_;
  Fd slave_;
  std::optional<Process> shell_;
};

TEST_F(RunOnTerminal, a_sweep_states_its_grant_shows_progress_and_leaves_only_output_and_summary) {
  start_script("bobbin run -j1 -m 100M --shell 'printf \"out {}\\nno newline\"; " +
               until_exists("{}") + "' ::: a b");
  ASSERT_TRUE(shows("0/2 done, 1 running"));
  work().write("a", "");
  ASSERT_TRUE(shows("1/2 done, 1 running, "));
  ASSERT_TRUE(shows("s left"));
  work().write("b", "");
  ASSERT_TRUE(shows("finished=0\r\n"));
  EXPECT_THAT(screen(),
              ElementsAre("bobbin: job 1: 2 tasks, 1 at once, 1 core and 100M each", "out a",
                          "no newline", "out b", "no newline",
                          StartsWith("bobbin: job 1: 2 tasks succeeded, in "), "finished=0"));
}

TEST_F(RunOnTerminal, the_progress_line_never_wraps) {
  resize(24, 10);
  start_script("bobbin run --array 1 --shell '" + until_exists("go") + "'");
  EXPECT_TRUE(shows("\r0/1 done,\x1b[K"));
}

TEST_F(RunOnTerminal, ctrl_c_stops_a_sweep) {
  start_script("set +m; trap : INT; bobbin run -j1 sleep ::: 999 999");
  ASSERT_TRUE(shows("1 running"));
  type("\x03");
  ASSERT_TRUE(shows("finished=130"));
  EXPECT_THAT(screen(), Contains(HasSubstr("1 stopped, 1 not run")));
}

TEST_F(RunOnTerminal, ctrl_c_ends_the_script_that_runs_a_sweep) {
  start_script("set +m; trap : INT; bash -c 'bobbin run -j1 sleep ::: 999; touch went-on'");
  ASSERT_TRUE(shows("1 running"));
  type("\x03");
  ASSERT_TRUE(shows("finished=130"));
  EXPECT_FALSE(exists(work() / "went-on"));
}

TEST_F(RunOnTerminal, ctrl_c_ends_the_script_that_runs_a_lone_command) {
  start_script(
      "set +m; trap : INT; bash -c 'bobbin run sh -c \"echo up; exec sleep 999\"; touch went-on'");
  ASSERT_TRUE(shows("up") && turns_raw());
  type("\x03");
  ASSERT_TRUE(shows("finished=130"));
  EXPECT_FALSE(exists(work() / "went-on"));
}

TEST_F(RunOnTerminal, overlapping_lone_commands_leave_the_terminal_as_it_was) {
  work().write("first",
               "bobbin run -c 0.1 sh -c '" + until_exists("second-up") + "'; touch first-gone");
  work().write("second", until_exists("go") + "; bobbin run -c 0.1 sh -c 'touch second-up; " +
                             until_exists("first-gone") + "'");
  start_script("sh -c 'sh first </dev/tty & sh second; wait'");
  ASSERT_TRUE(turns_raw());
  work().write("go", "");
  ASSERT_TRUE(shows("finished=0"));
  EXPECT_FALSE(is_raw());
}

TEST_F(RunOnTerminal, a_run_that_waits_for_another_in_its_pipeline_says_so) {
  start_script("bobbin run -c all yes | { read; bobbin run true; }");
  ASSERT_TRUE(shows("Runs in one pipeline must all fit the machine at once"));
  type("\x03");
}

TEST_F(RunOnTerminal, a_placeholder_does_not_wait_for_typed_items) {
  start_script("bobbin run echo {}");
  ASSERT_TRUE(shows("finished=125"));
  EXPECT_THAT(written_, AllOf(HasSubstr("no items for {}"), HasSubstr("{{}}")));
}

TEST_F(RunOnTerminal, a_lone_command_has_a_terminal_of_the_same_size_and_gets_the_keys) {
  start_script("bobbin run sh -c 'stty size; read a < /dev/tty; stty size; echo got $a; exit 3'");
  ASSERT_TRUE(shows("24 100"));
  ASSERT_TRUE(turns_raw());
  resize(30, 90);
  type("hi\r");
  ASSERT_TRUE(shows("finished=3\r\n"));
  EXPECT_THAT(screen(), ElementsAre("bobbin: job 1: 1 core", "24 100", "hi", "30 90", "got hi",
                                    "finished=3"));
  EXPECT_FALSE(is_raw());
}

TEST_F(RunOnTerminal, only_descriptors_that_are_terminals_go_through_the_relay) {
  start_script(
      "echo in | bobbin run sh -c 'cat; for n in 0 1 2; do [ -t $n ] && echo $n >&2; done' > file");
  ASSERT_TRUE(shows("finished=0\r\n"));
  EXPECT_EQ(contents(work() / "file"), "in\n");
  EXPECT_THAT(screen(), ElementsAre(StartsWith("bobbin"), "2", "finished=0"));
}

TEST_F(RunOnTerminal, in_a_pipeline_the_terminal_keeps_its_modes_and_lines_still_arrive) {
  start_script("bobbin run sh -c 'echo up; cat' | sed -u 's/^/got /'");
  ASSERT_TRUE(shows("got up"));
  type("text\r");
  ASSERT_TRUE(shows("got text"));
  EXPECT_FALSE(is_raw());
  type("\x04");
  ASSERT_TRUE(shows("finished=0\r\n"));
  EXPECT_THAT(screen(),
              ElementsAre(StartsWith("bobbin"), "got up", "text", "got text", "finished=0"));
}

TEST_F(RunOnTerminal, ctrl_c_is_the_lone_commands_own_to_handle) {
  start_script("bobbin run sh -c 'trap \"echo caught\" INT; echo up; until read a; do :; done'");
  ASSERT_TRUE(shows("up"));
  ASSERT_TRUE(turns_raw());
  type("\x03");
  ASSERT_TRUE(shows("caught"));
  type("\r");
  EXPECT_TRUE(shows("finished=0"));
}

TEST_F(RunOnTerminal, ctrl_z_gives_the_terminal_back_and_fg_takes_it_again) {
  start_script("bobbin run sh -c 'read a; echo got $a'\necho suspended; read; fg");
  ASSERT_TRUE(turns_raw());
  type("\x1a");
  ASSERT_TRUE(shows("suspended"));
  EXPECT_FALSE(is_raw());
  type("\r");
  ASSERT_TRUE(turns_raw());
  type("more\r");
  EXPECT_TRUE(shows("got more"));
  EXPECT_TRUE(shows("finished=0"));
  EXPECT_FALSE(is_raw());
}

TEST_F(RunOnTerminal, in_the_background_it_leaves_the_terminal_alone_until_fg) {
  start_script(
      "bobbin run sh -c 'echo up; read a; echo got $a' &\nread b; echo shell $b; jobs; fg");
  ASSERT_TRUE(shows("up"));
  EXPECT_FALSE(is_raw());
  type("first\r");
  ASSERT_TRUE(shows("shell first"));
  ASSERT_TRUE(turns_raw());
  type("second\r");
  EXPECT_TRUE(shows("got second"));
  EXPECT_THAT(written_, Not(HasSubstr("Stopped")));
}

TEST_F(RunOnTerminal, the_terminal_is_restored_when_the_job_is_cancelled) {
  start_script("bobbin run sleep 999");
  ASSERT_TRUE(turns_raw());
  EXPECT_EQ(bobbin({"cancel", "1"}).status, 0);
  EXPECT_TRUE(shows("finished=1"));
  EXPECT_FALSE(is_raw());
}

}  // namespace
}  // namespace bobbin::testing
