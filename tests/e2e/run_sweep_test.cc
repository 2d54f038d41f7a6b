// `bobbin run` with items, as a user runs it: what reaches the tasks, and what comes back.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <csignal>

#include "core/base/affinity.h"
#include "tests/e2e/run_support.h"

namespace bobbin::testing {
namespace {

using namespace std::string_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;
using RunSweep = RunTest;

TEST_F(RunSweep, an_arrays_tasks_find_their_numbers_in_the_environment) {
  const Ran ran =
      shell("BOBBIN_ARRAY_INDEX=99 bobbin run -k --array 5,7 printenv BOBBIN_ARRAY_INDEX");
  EXPECT_EQ(ran.out, "5\n7\n") << ran;
}

TEST_F(RunSweep, a_shells_own_parameters_are_no_placeholders) {
  EXPECT_EQ(bobbin({"run", "sh", "-c", "echo ${1} ${#}", "sh", ":::", "HOME"}).out, "HOME 1\n");
}

TEST_F(RunSweep, what_could_not_work_as_typed_is_refused) {
  for (const auto& [line, cause] :
       {std::pair("bobbin run --shell 'echo start;' ::: uname", "would be run as a command"),
        {"bobbin run cat <(echo a)", "is open only in this command"}}) {
    const Ran ran = shell(line);
    EXPECT_EQ(ran.status, 125);
    EXPECT_EQ(ran.out, "");
    EXPECT_THAT(ran.err, HasSubstr(cause));
  }
}

TEST_F(RunSweep, tmpdir_leaves_room_for_a_sockets_name_however_long_the_home) {
  const Ran ran = shell("export BOBBIN_HOME=$PWD/" + std::string(100, 'h') +
                        "; bobbin run printenv TMPDIR; bobbin stop");
  EXPECT_TRUE(ran.out.starts_with('/') && ran.out.size() <= 70) << ran;
}

TEST_F(RunSweep, arguments_arrive_exactly_with_or_without_a_shell) {
  const std::vector<Words> commands{{"printf", "[%s]", "a b"},
                                    {"--shell", "printf", "[%s]", "a b"},
                                    {"--shell", "printf '[%s]' 'a b' {}"},
                                    {"--shell", "printf '[%s]' 'a b' '{}'"},
                                    {"--shell", "printf '[%s]' 'a b' \"{}\""}};
  for (Words words : commands) {
    words.insert(words.begin(), "-k");
    words.insert(words.end(), {":::", "5'UTR", "$(id)", "-n", "é ü"});
    EXPECT_EQ(output_of(words), "[a b][5'UTR][a b][$(id)][a b][-n][a b][é ü]") << words[2];
  }
}

TEST_F(RunSweep, braces_that_are_no_placeholder_stay) {
  work().write("table", "one two\n");
  EXPECT_EQ(output_of({"awk", "{print $1}", ":::", "table"}), "one\n");
  EXPECT_EQ(output_of({"--literal", "echo", "{}", "{7}", ":::", "a"}), "{} {7} a\n");
}

TEST_F(RunSweep, sources_multiply_and_pair) {
  work().write("left", "a.x\nd/b.y\n");
  work().write("right", "A\nB\n");
  EXPECT_EQ(output_of({"-k", "--array", "1-3:2", "echo", "{#}:{1}", "{2/.}{3}", "::::", "left",
                       "::::+", "right"}),
            "1:1 aA\n2:1 bB\n3:3 aA\n4:3 bB\n");
}

TEST_F(RunSweep, a_list_saved_on_windows_equals_a_clean_one) {
  const std::string list =
      "\xEF\xBB\xBF"
      "a b\r\n\r\nc\r\n\r\nd";
  work().write("list", list);
  EXPECT_EQ(output_of({"-k", "printf", "[%s]", "::::", "list"}), "[a b][c][d]");
  EXPECT_EQ(run({.arguments = {"bobbin", "run", "-k", "printf", "[%s]", "{}"}, .input = list}).out,
            "[a b][c][d]");
}

TEST_F(RunSweep, a_blank_at_the_end_of_a_saved_line_is_kept_and_pointed_out) {
  work().write("list", "a\nb \n");
  const Ran ran = bobbin({"run", "-k", "printf", "[%s]", "::::", "list"});
  EXPECT_EQ(ran.out, "[a][b ]");
  EXPECT_THAT(ran.err, HasSubstr("line 2 of list ends in a space"));
}

TEST_F(RunSweep, a_command_file_runs_each_line_in_bash_as_typed) {
  work().write("commands", "# two\r\necho {} | tr '{' '<'\r\nfalse | true\r\n");
  const Ran ran = bobbin({"run", "-f", "commands"});
  EXPECT_EQ(ran.out, "<}\n");
  EXPECT_THAT(ran.err, HasSubstr("1.2 (false | true): exit code 1"));
  EXPECT_EQ(run({.arguments = {"bobbin", "run", "-f", "-"}, .input = "echo a\n"}).out, "a\n");
}

TEST_F(RunSweep, a_slow_pipe_starts_tasks_as_lines_arrive_and_does_not_block_ctrl_c) {
  Process sweep = start({.arguments = {"bobbin", "run", "echo", "{}"}, .keep_input_open = true});
  for (const char* expected : {"x\n", "x\nx\n"}) {
    sweep.write_input("x\n");
    ASSERT_TRUE(wait_until([&] { return sweep.out() == expected; }));
  }
  sweep.signal(SIGINT);
  EXPECT_EQ(sweep.wait().status, 130);
}

TEST_F(RunSweep, a_pipe_that_turns_bad_is_reported_and_its_earlier_items_run) {
  Process sweep = start({.arguments = {"bobbin", "run", "echo", "{}"}, .keep_input_open = true});
  sweep.write_input("a\n");
  ASSERT_TRUE(wait_until([&] { return !sweep.out().empty(); }));
  sweep.write_input("b\nc\0\n"s);
  const Ran ran = sweep.wait();
  EXPECT_EQ(ran.status, 125);
  EXPECT_EQ(ran.out, "a\nb\n");
  EXPECT_THAT(ran.err, HasSubstr("line 3 of standard input holds a NUL"));
}

TEST_F(RunSweep, a_task_has_empty_input_even_while_ours_is_open) {
  const Ran ran = run({.arguments = {"bobbin", "run", "--array", "1-3", "cat"},
                       .input = "not for them\n",
                       .keep_input_open = true});
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_EQ(ran.out, "");
}

TEST_F(RunSweep, many_short_tasks_each_run_once_and_one_at_a_time_keeps_their_order) {
  const std::string numbers = shell("seq 1000").out;
  EXPECT_TRUE(output_of({"-k", "--array", "1-1000", "echo", "{}"}) == numbers);
  EXPECT_TRUE(output_of({"-j1", "--array", "1-1000", "echo", "{}"}) == numbers);
}

TEST_F(RunSweep, more_jobs_than_cores_do_run_at_once) {
  const std::size_t count = own_cpus().size() + 3;
  EXPECT_EQ(
      output_of(
          {"-j", std::to_string(count), "--array", fmt::format("1-{}", count), "--shell",
           fmt::format("touch {{}}; until [ $(ls | wc -l) = {} ]; do sleep 0.02; done", count)}),
      "");
}

TEST_F(RunSweep, keep_order_holds_back_a_later_task_that_ends_first) {
  EXPECT_EQ(output_of({"-k", "-c", "0.3", "--shell",
                       "[ {} != 1 ] || until [ -e 3 ]; do sleep 0.01; done; echo {}; touch {}",
                       ":::", "1", "2", "3"}),
            "1\n2\n3\n");
}

TEST_F(RunSweep, tag_starts_every_line_of_both_streams) {
  const Ran ran = bobbin({"run", "-k", "--tag", "--shell", "printf 'x\\n\\ny'; echo e >&2; : {}",
                          ":::", "a", "b\x1b"});
  EXPECT_EQ(ran.out, "a\tx\na\t\na\ty\nb\\x1b\tx\nb\\x1b\t\nb\\x1b\ty\n");
  EXPECT_EQ(ran.err, "a\te\nb\\x1b\te\n");
}

TEST_F(RunSweep, long_outputs_are_not_torn) {
  const Ran ran = shell(
      "bobbin run -j4 --shell 'head -200000 <(yes $(printf %0200d {}))' ::: 1 2 3 4 | uniq -c | "
      "awk '{print $1, length($2), $2 + 0}'");
  EXPECT_THAT(lines(ran.out),
              UnorderedElementsAre("200000 200 1", "200000 200 2", "200000 200 3", "200000 200 4"))
      << ran;
}

// The task's output file is sparse, so that the test needs no disk to speak of.
TEST_F(RunSweep, five_gigabytes_print_in_flat_memory_while_status_answers) {
  Process sweep = start({{"bash", "-c",
                          "(echo $BASHPID > pid; exec bobbin run --array 1 truncate -s 5G "
                          "/dev/stdout) | { head -c 4G > /dev/null; touch most; " +
                              until_exists("go") + "; wc -c; }"}});
  ASSERT_TRUE(appears("most"));
  EXPECT_EQ(bobbin({"status", "1"}).status, 0);
  const std::string status = contents(fmt::format("/proc/{}/status", pid_in("pid")));
  EXPECT_LT(std::stol(status.substr(status.find("VmHWM:") + 6)), 200'000) << "kB";
  work().write("go", "");
  EXPECT_EQ(sweep.wait().out, fmt::format("{}\n", 1 << 30));
}

TEST_F(RunSweep, nothing_new_starts_while_too_much_is_unprinted) {
  Process sweep = start({{"bash", "-c",
                          "bobbin run -j1 --array 1-4 --shell 'touch {}; [ {} != 1 ] || "
                          "truncate -s 1025M /dev/stdout' | { " +
                              until_exists("go") + "; wc -c; }"}});
  ASSERT_TRUE(appears("1"));
  // Each of these ends by leaving the machine to the sweep, if it wants it. The grant that came
  // with the first task's exit may still have started the second.
  for (int turn = 0; turn < 5; ++turn) EXPECT_EQ(output_of({"-c", "all", "true"}), "");
  EXPECT_FALSE(exists(work() / "3"));
  work().write("go", "");
  EXPECT_EQ(sweep.wait().out, fmt::format("{}\n", 1025 << 20));
  EXPECT_TRUE(exists(work() / "4"));
}

TEST_F(RunSweep, a_closed_output_cancels_the_run) {
  const Ran ran = shell(
      "bobbin run -j1 --shell 'echo {}; sleep {}' ::: 0 999 | head -1; echo ${PIPESTATUS[0]}");
  EXPECT_EQ(ran.out, "0\n1\n");
  EXPECT_THAT(ran.err, HasSubstr("standard output was closed"));
}

TEST_F(RunSweep, output_that_cannot_be_written_is_our_own_error) {
  const Ran ran = shell("bobbin run echo ::: a > /dev/full");
  EXPECT_EQ(ran.status, 125);
  EXPECT_THAT(ran.err, HasSubstr("write standard output: no space left"));
}

TEST_F(RunSweep, sizes_come_from_items_and_the_grant_reaches_the_command) {
  EXPECT_EQ(output_of({"-k", "-c", "{1}", "-m", "{2}M", "--shell",
                       "echo {1} {@cores} {@memory_mb} $BOBBIN_MEMORY_MB", ":::", "0.5", "1",
                       ":::+", "100", "200"}),
            "0.5 1 100 100\n1 1 200 200\n");
}

TEST_F(RunSweep, the_grant_sets_thread_counts_and_env_wins) {
  const Ran ran =
      run({.arguments = {"bobbin", "run", "--env", "MKL_NUM_THREADS=7", "--env", "A=b c=d",
                         "printenv", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "A", ":::", "KEPT"},
           .environment = {"OMP_NUM_THREADS=64", "KEPT=yes"}});
  EXPECT_EQ(ran.out, "1\n7\nb c=d\nyes\n") << ran;
}

TEST_F(RunSweep, the_summary_says_which_tasks_failed_and_why) {
  work().write("commands", "true\nexit 3\nkill -9 $$\nyes | head -1 # \x1b[2J\n");
  const Ran ran = bobbin({"run", "-f", "commands"});
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(
      lines(ran.err),
      ElementsAre(StartsWith("bobbin: job 1: 1 of 4 tasks succeeded, 3 failed, in "),
                  "  1.2 (exit 3): exit code 3", "  1.3 (kill -9 $$): killed by signal 9 (SIGKILL)",
                  AllOf(HasSubstr("\\x1b[2J): exit code 141"), HasSubstr("pipefail"))));
}

TEST_F(RunSweep, a_time_limit_is_named) {
  const Ran ran =
      bobbin({"run", "-t", "{2}", "sleep", "{1}", ":::", "999", "0", ":::+", "200ms", "1h"});
  EXPECT_THAT(ran.err, AllOf(HasSubstr("1 failed"), HasSubstr("time limit of 200ms reached")));
}

TEST_F(RunSweep, running_out_of_memory_fails_a_task_although_its_shell_exits_0) {
  const Ran ran = bobbin(
      {"run", "-m", "50M", "--array", "1", "sh", "-c", "head -c 1G /dev/zero | tail | wc -c"});
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.err, HasSubstr("out of memory (limit 50M, peak "));
}

TEST_F(RunSweep, a_retried_try_prints_only_its_errors) {
  const Ran ran =
      bobbin({"run", "--retries", "2", "--shell",
              "echo out $BOBBIN_TRY; echo err $BOBBIN_TRY >&2; [ $BOBBIN_TRY = {} ]", ":::", "3"});
  EXPECT_EQ(ran.status, 0);
  EXPECT_EQ(ran.out, "out 3\n");
  EXPECT_EQ(ran.err, "err 1\nerr 2\nerr 3\n");
  EXPECT_THAT(bobbin({"run", "--retries", "1", "false", ":::", "a"}).err,
              HasSubstr("exit code 1 on try 2"));
}

TEST_F(RunSweep, halt_starts_nothing_after_a_failure) {
  const Ran ran =
      bobbin({"run", "-j1", "--halt", "--array", "1-500", "--shell", "echo {}; [ {} != 100 ]"});
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(lines(ran.out).size(), 100);
  EXPECT_THAT(ran.err, AllOf(HasSubstr("halted"), HasSubstr("1 failed, 400 not run")));
}

TEST_F(RunSweep, halt_now_stops_the_running_tasks) {
  work().write("commands", "touch up; sleep 999\n" + until_exists("up") + "; false\n");
  const Ran ran = bobbin({"run", "-c", "0.5", "--halt=now", "-f", "commands"});
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.err, HasSubstr("1 failed, 1 stopped"));
}

TEST_F(RunSweep, a_dry_run_prints_commands_that_bash_can_run_and_starts_no_server) {
  EXPECT_EQ(output_of({"--dry-run", "-c", "all", "touch", "{}.x", ":::", "a", "it's b"}),
            "touch a.x\ntouch 'it'\\''s b.x'\n");
  EXPECT_EQ(shell("bobbin run --dry-run --shell 'echo \"<{}>\" | cat' ::: 'a  $b' | bash").out,
            "<a  $b>\n");
  EXPECT_EQ(server_pid(), 0);
  EXPECT_EQ(output_of({"--dry-run", "-c", "all", "echo", "{@cores}"}),
            "echo " + output_of({"-c", "all", "printenv", "OMP_NUM_THREADS"}));
}

TEST_F(RunSweep, with_no_items_nothing_runs_and_it_says_so) {
  for (const Words& words : {Words{"run", "touch", "x", ":::"}, Words{"run", "touch", "x", "{}"}}) {
    const Ran ran = bobbin(words);
    EXPECT_EQ(ran.status, 0);
    EXPECT_THAT(ran.err, HasSubstr("no items"));
  }
  EXPECT_FALSE(exists(work() / "x"));
}

TEST_F(RunSweep, bad_input_is_refused_with_cause_and_remedy_before_anything_runs) {
  work().write("plain", "#!/bin/sh\n");
  work().write("utf16",
               "\xFF\xFE"
               "a\0\n\0"s);
  work().write("folder/file", "");
  const std::vector<std::pair<Words, std::string>> cases{
      {{"-c", "100000", "touch", "ran"}, "can grant only"},
      {{"-m", "{}", "touch", "ran", ":::", "10M", "900T"}, "task 2 (900T): a task asks for"},
      {{"-m", "4", "touch", "ran"}, "write 4M or 4G"},
      {{"-t", "soon", "touch", "ran"}, "as in 90m"},
      {{"no-such-program", ":::", "a"}, "no program 'no-such-program' in PATH"},
      {{"--env", "PATH=/nowhere", "touch", "ran"}, "no program 'touch'"},
      {{"plain"}, "write ./plain"},
      {{"./plain"}, "chmod +x ./plain"},
      {{"./folder"}, "is a folder"},
      {{"A=1", "touch", "ran"}, "--env A=1"},
      {{"gzip {} > {}.gz", ":::", "a"}, "add --shell"},
      {{"touch ran"}, "add --shell"},
      {{"grep", "-E", "A{2}", "{1}", ":::", "a"}, "write {{2}}"},
      {{"touch", "ran", "::::", "missing"}, "open missing: no such file"},
      {{"touch", "ran", "::::", "folder"}, "write ::: folder/*"},
      {{"-f", "utf16"}, "utf16 is UTF-16"},
      {{"touch", "ran", ":::", "a", "b", ":::+", "c"}, "cannot be paired"},
      {{"--shell", "touch ran $(({}))", ":::", "1", "x"}, "not a whole number"},
      {{"-q", "nowhere", "touch", "ran"}, "nowhere"},
      {{"--conf", "missing", "touch", "ran"}, "missing"}};
  for (auto [words, part] : cases) {
    words.insert(words.begin(), "run");
    const Ran ran = bobbin(words);
    EXPECT_EQ(ran.status, 125) << part;
    EXPECT_THAT(lines(ran.err), ElementsAre(HasSubstr(part)));
  }
  EXPECT_THAT(shell("mkdir gone; cd gone; rmdir ../gone; bobbin run true").err,
              HasSubstr("change to a folder that exists"));
  EXPECT_FALSE(exists(work() / "ran"));
}

TEST_F(RunSweep, a_program_that_is_an_item_fails_alone) {
  work().write("dos.sh", "#!/bin/sh\r\necho hello\r\n", true);
  const Ran ran = bobbin({"run", "{}", ":::", "./missing", "true", "./dos.sh"});
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(lines(ran.err),
              ElementsAre(HasSubstr("2 failed"), HasSubstr("1.1 (./missing)"), HasSubstr("CRLF")));
}

TEST_F(RunSweep, status_shows_the_jobs_name_queue_priority_and_progress) {
  configure("[queues.lab]\n");
  Process sweep = start_bobbin({"run", "--name", "my sweep", "-q", "lab", "--priority", "-3", "-j1",
                                "sleep", ":::", "0", "oops", "999", "0"});
  ASSERT_TRUE(
      wait_until([&] { return compact_status().find(R"("failed":1)") != std::string::npos; }));
  EXPECT_THAT(compact_status(),
              AllOf(HasSubstr("mysweep"), HasSubstr("root.lab"), HasSubstr(R"("priority":-3)"),
                    HasSubstr(R"("total":4)"), HasSubstr(R"("succeeded":1)")));
}

TEST_F(RunSweep, help_leads_with_examples) {
  const std::string help = output_of({"--help"});
  EXPECT_LT(help.find("bobbin run gzip"), help.find("--cores"));
  EXPECT_THAT(help, AllOf(HasSubstr("--carve"), Not(HasSubstr("{soon}"))));
}

}  // namespace
}  // namespace bobbin::testing
