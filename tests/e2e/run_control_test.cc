// Stopping a run, and the lone command that behaves like the bare one.
#include <gmock/gmock.h>

#include <csignal>

#include "tests/e2e/run_support.h"

namespace bobbin::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using RunStop = RunTest;
using RunLone = RunTest;

constexpr const char* kSavesOnTerm =
    "trap 'echo saved; exit' TERM; sleep 999 & echo $! > pid; wait";

TEST_F(RunStop, a_signal_stops_everything_and_prints_what_the_tasks_wrote) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    work().write("pid", "");
    Process sweep = start_bobbin({"run", "-j1", "--array", "1-9", "--shell", kSavesOnTerm});
    const pid_t child = pid_in("pid");
    sweep.signal(signal);
    const Ran ran = sweep.wait();
    EXPECT_EQ(ran.status, 130);
    EXPECT_EQ(ran.out, "saved\n");
    EXPECT_THAT(ran.err, HasSubstr("1 stopped, 8 not run"));
    EXPECT_FALSE(is_alive(child));
  }
  EXPECT_THAT(compact_status(), HasSubstr("cancelled"));
}

TEST_F(RunStop, the_server_is_not_stopped_under_output_that_is_still_to_be_printed) {
  Process sweep =
      start({{"bash", "-c",
              "bobbin run seq ::: 100000 100000 | { " + until_exists("go") + "; wc -l; }"}});
  ASSERT_TRUE(
      wait_until([&] { return bobbin({"status"}).out.find("succeeded") != std::string::npos; }));
  EXPECT_EQ(bobbin({"stop"}).status, 125);
  work().write("go", "");
  EXPECT_EQ(sweep.wait().out, "200000\n");
}

TEST_F(RunStop, a_second_ctrl_c_leaves_at_once) {
  configure("[isolation]\nkill_grace = \"1h\"\n");
  Process sweep = start_bobbin({"run", "--array", "1", "--shell",
                                "trap 'touch termed' TERM; touch up; " + until_exists("go")});
  ASSERT_TRUE(appears("up"));
  sweep.signal(SIGINT);
  ASSERT_TRUE(appears("termed"));
  EXPECT_TRUE(wait_until([&] {
    sweep.signal(SIGINT);
    return !sweep.running();
  }));
  work().write("go", "");
  EXPECT_EQ(sweep.wait().status, 130);
}

TEST_F(RunStop, ctrl_c_is_heard_while_the_output_is_stuck) {
  Process sweep =
      start({{"bash", "-c",
              "bobbin run --array 1 head -c 9M /dev/zero > >(head -c 1 > first; " +
                  until_exists("go") + ") & echo $! > pid; wait $!; echo $?; touch go"}});
  ASSERT_TRUE(wait_until([&] { return !contents(work() / "first").empty(); }));
  const pid_t pid = pid_in("pid");
  EXPECT_TRUE(wait_until([&] { return ::kill(pid, SIGINT) != 0 || !sweep.out().empty(); }));
  EXPECT_EQ(sweep.wait().out, "130\n");
}

TEST_F(RunStop, under_nohup_a_hang_up_changes_nothing) {
  Process sweep = start(
      {{"nohup", "bobbin", "run", "--array", "1", "--shell", "touch up; " + until_exists("go")}});
  ASSERT_TRUE(appears("up"));
  sweep.signal(SIGHUP);
  work().write("go", "");
  EXPECT_EQ(sweep.wait().status, 0);
}

TEST_F(RunStop, cancel_gives_a_task_time_to_save_and_the_run_says_why_it_ended) {
  Process sweep = start_bobbin({"run", "--array", "1", "--shell", kSavesOnTerm});
  ASSERT_NE(pid_in("pid"), 0);
  EXPECT_EQ(bobbin({"cancel", "1"}).status, 0);
  const Ran ran = sweep.wait();
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(ran.out, "saved\n");
  EXPECT_THAT(ran.err, AllOf(HasSubstr("job 1 was ended"), HasSubstr("cancel")));
}

TEST_F(RunStop, nothing_of_a_cancelled_task_is_left_when_its_cores_are_granted_again) {
  Process first = start_bobbin(
      {"run", "-c", "all", "--array", "1", "sh", "-c", "setsid sleep 999 & echo $! > pid; wait"});
  const std::string stray = std::to_string(pid_in("pid"));
  Process next =
      start_bobbin({"run", "sh", "-c", "! grep -qs '^State:.[^Z]' /proc/" + stray + "/status"});
  ASSERT_TRUE(wait_until([&] { return bobbin({"status", "2"}).status == 0; }));
  EXPECT_EQ(bobbin({"cancel", "1"}).status, 0);
  EXPECT_EQ(next.wait().status, 0);
  EXPECT_EQ(first.wait().status, 1);
}

TEST_F(RunStop, a_forced_stop_of_the_server_is_reported_with_the_output_so_far) {
  Process sweep = start_bobbin({"run", "--array", "1", "--shell", kSavesOnTerm});
  ASSERT_NE(pid_in("pid"), 0);
  EXPECT_EQ(bobbin({"stop", "--force"}).status, 0);
  const Ran ran = sweep.wait();
  EXPECT_EQ(ran.status, 1) << ran;
  EXPECT_EQ(ran.out, "saved\n");
  EXPECT_THAT(ran.err, HasSubstr("job 1 was ended"));
}

TEST_F(RunStop, a_lost_server_that_none_can_follow_is_our_own_error) {
  allow_server_crash();
  Process sweep =
      start_bobbin({"run", "--array", "1", "--shell", "touch up; " + until_exists("go")});
  ASSERT_TRUE(appears("up"));
  const pid_t server = server_pid();
  ASSERT_GT(server, 0);
  configure("[machine\n");
  ::kill(server, SIGKILL);
  const Ran ran = sweep.wait();
  work().write("go", "");
  EXPECT_EQ(ran.status, 125);
  EXPECT_THAT(ran.err, HasSubstr("bobbin.toml"));
  configure("");
  EXPECT_EQ(bobbin({"wait", "1"}).status, 1);
}

TEST_F(RunStop, a_suspended_run_gets_nothing_new_and_goes_on_when_continued) {
  configure("[scheduler]\ncontainer_expiry = \"200ms\"\n");
  Process sweep = start_bobbin({"run", "-c", "all", "--array", "1-3", "--shell",
                                "touch {}; " + until_exists("go") + "; echo {}"});
  ASSERT_TRUE(appears("1"));
  sweep.signal(SIGSTOP);
  work().write("go", "");
  EXPECT_EQ(output_of({"-c", "all", "ls"}), "1\ngo\n");
  sweep.signal(SIGCONT);
  EXPECT_EQ(sweep.wait().out, "1\n2\n3\n");
}

TEST_F(RunLone, passes_on_its_status_and_adds_nothing) {
  const Ran ran = bobbin({"run", "sh", "-c", "printf out; printf err >&2; exit 42"});
  EXPECT_EQ(ran.status, 42);
  EXPECT_EQ(ran.out, "out");
  EXPECT_EQ(ran.err, "err");
  EXPECT_EQ(shell("bobbin run yes | head -1; echo ${PIPESTATUS[0]}").out, "y\n141\n");
}

TEST_F(RunLone, has_live_input_and_output) {
  Process cat = start({.arguments = {"bobbin", "run", "cat"}, .keep_input_open = true});
  cat.write_input("one");
  EXPECT_TRUE(wait_until([&] { return cat.out() == "one"; }));
  cat.close_input();
  EXPECT_EQ(cat.wait().status, 0);
}

TEST_F(RunLone, is_told_why_it_died) {
  const Ran killed = bobbin({"run", "sh", "-c", "kill -9 $$"});
  EXPECT_EQ(killed.status, 137);
  EXPECT_THAT(killed.err, HasSubstr("SIGKILL"));
  const Ran late =
      bobbin({"run", "-t", "500ms", "--shell", "trap 'exit 0' TERM; sleep 999 & wait"});
  EXPECT_NE(late.status, 0);
  EXPECT_THAT(late.err, HasSubstr("time limit"));
  const Ran large = bobbin({"run", "-m", "50M", "sh", "-c", "head -c 1G /dev/zero | tail | wc -c"});
  EXPECT_NE(large.status, 0);
  EXPECT_THAT(large.err, HasSubstr("out of memory"));
  EXPECT_THAT(bobbin({"run", "--shell", "yes | head -1"}).err, HasSubstr("pipefail"));
}

TEST_F(RunLone, a_script_with_a_crlf_first_line_is_refused_by_name) {
  work().write("dos.sh", "#!/bin/sh\r\necho hello\r\n", true);
  const Ran ran = bobbin({"run", "./dos.sh"});
  EXPECT_EQ(ran.status, 125);
  EXPECT_THAT(ran.err, HasSubstr("CRLF"));
}

TEST_F(RunLone, gets_the_signal_that_we_get) {
  for (const auto& [signal, name] :
       {std::pair(SIGINT, "INT"), {SIGTERM, "TERM"}, {SIGHUP, "HUP"}}) {
    Process lone =
        start_bobbin({"run", "--retries", "3", "sh", "-c",
                      "trap 'echo $0; exit 7' $0; echo up; while :; do sleep 0.01; done", name});
    ASSERT_TRUE(wait_until([&] { return lone.out() == "up\n"; }));
    lone.signal(signal);
    const Ran ran = lone.wait();
    EXPECT_EQ(ran.status, 7);
    EXPECT_EQ(ran.out, "up\n" + std::string(name) + "\n");
  }
}

TEST_F(RunLone, outlives_a_signal_that_it_handles) {
  configure("[isolation]\nkill_grace = \"1ms\"\n");
  Process lone =
      start_bobbin({"run", "--shell", "trap 'echo handled' USR1; echo up; " + until_exists("go")});
  std::string expected = "up\n";
  for (int i = 0; i < 5; ++i, expected += "handled\n") {
    ASSERT_TRUE(wait_until([&] { return lone.out() == expected; }));
    lone.signal(SIGUSR1);
  }
  work().write("go", "");
  EXPECT_EQ(lone.wait().status, 0);
}

TEST_F(RunLone, that_is_lost_runs_again_only_if_it_had_no_input_to_use_up) {
  const std::string lost_once =
      "bobbin run -- sh -c '[ $BOBBIN_TRY = 2 ] || { cat; kill -9 $PPID; sleep 999; }'";
  const Ran fed = shell("echo a | " + lost_once);
  EXPECT_EQ(fed.status, 125) << fed;
  EXPECT_THAT(fed.err, HasSubstr("lost"));
  const Ran unfed = shell(lost_once + " </dev/null");
  EXPECT_EQ(unfed.status, 0) << unfed;
  EXPECT_THAT(unfed.err, HasSubstr("so it runs again"));
}

TEST_F(RunLone, that_still_waits_is_withdrawn_by_ctrl_c) {
  const Process holder = start_bobbin({"run", "-c", "all", "sh", "-c", "touch up; sleep 999"});
  ASSERT_TRUE(appears("up"));
  Process waiting = start_bobbin({"run", "touch", "ran"});
  ASSERT_TRUE(wait_until([&] { return bobbin({"status", "2"}).status == 0; }));
  waiting.signal(SIGINT);
  EXPECT_EQ(waiting.wait().status, 130);
  EXPECT_FALSE(exists(work() / "ran"));
}

}  // namespace
}  // namespace bobbin::testing
