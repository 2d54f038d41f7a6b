// Submitted jobs as their user meets them. recovery_test.cc has what befalls their server.
#include <csignal>

#include "tests/e2e/queue_support.h"
#include "tests/support/built.h"

namespace bobbin::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using Submit = QueueTest;
using Logs = QueueTest;
using Steer = QueueTest;
using After = QueueTest;
using Resume = QueueTest;
using History = QueueTest;

// Notes its item in `ran`, and fails while there is a file bad.ITEM.
const std::string kStep = " sh -c 'echo $0 >> ran; test ! -e bad.$0' ";
const std::string kUntilGo = until_exists("go");

// Shell text that lets a user run only so many jobs at once.
std::string allow_jobs(int most, const std::string& conf) {
  return "echo '<allocations><userMaxAppsDefault>" + std::to_string(most) +
         R"(</userMaxAppsDefault><queuePlacementPolicy><rule name="default"/>)" +
         "</queuePlacementPolicy></allocations>' > " + conf + "/fair-scheduler.xml";
}

TEST_F(Submit, prints_only_the_id_and_runs_in_its_submitters_surroundings) {
  EXPECT_EQ(sh("mkdir sub; cd sub; umask 027; WORD='a b' bobbin submit sh -c "
               "'echo \"$WORD\" ${PWD##*/} $(umask); cat' 2>&1 | grep -v 'log out'"),
            "1\n");
  EXPECT_EQ(sh("bobbin wait 1 && bobbin logs 1"), "a b sub 0027\n");
}

TEST_F(Submit, runs_the_script_as_it_was_unless_told_not_to_copy) {
  work().write("job.sh", "#!/bin/sh\necho old $1\n", true);
  sh("bobbin submit --hold ./job.sh && bobbin submit --hold sh job.sh ::: a b && "
     "bobbin submit --hold --no-copy ./job.sh");
  work().write("job.sh", "#!/bin/sh\necho new\n", true);
  sh("bobbin stop; bobbin release --all && bobbin wait 1 2 3");
  EXPECT_EQ(sh("bobbin logs 1; bobbin logs 2; bobbin logs 3"), "old\nold a\nold b\nnew\n");
}

TEST_F(Submit, a_copied_python_script_finds_its_neighbours_and_the_given_path) {
  BOBBIN_REQUIRE_TOOL("python3");
  work().write("src/main.py", "import near, far\nprint(near.x + far.x)\n");
  work().write("src/near.py", "x = 1\n");
  work().write("lib/far.py", "x = 2\n");
  EXPECT_EQ(sh("bobbin submit --env PYTHONPATH=$PWD/lib python3 src/main.py >&2 && "
               "bobbin wait 1 && bobbin logs 1"),
            "3\n");
}

TEST_F(Submit, keeps_the_list_as_it_was) {
  sh("seq 2 > list; bobbin submit --hold echo :::: list && seq 3 4 | bobbin submit --hold echo {}");
  sh("rm list; bobbin release 1 2 && bobbin wait 1 2");
  EXPECT_EQ(sh("bobbin logs 1; bobbin logs 2"), "1\n2\n3\n4\n");
}

TEST_F(Submit, fails_if_its_folder_has_gone_and_runs_nowhere_else) {
  const std::string touch = "bobbin submit --hold touch '" + work() / "ran" + "'";
  sh("mkdir gone; cd gone; " + touch + " && " + touch + " ::: a b; cd ..; rmdir gone");
  sh("bobbin release 1 2");
  EXPECT_THAT(complaint("bobbin wait 1 2", 1), HasSubstr("job 1 failed"));
  EXPECT_EQ(states(), "failed failed");
  EXPECT_THAT(sh("bobbin status 1 --failed 2>&1"), HasSubstr("/gone"));
  EXPECT_THAT(sh("bobbin status 2 --failed 2>&1"), HasSubstr("/gone"));
  EXPECT_FALSE(exists(work() / "ran"));
}

TEST_F(Submit, that_is_refused_leaves_nothing) {
  sh("bobbin submit --hold true");
  for (const char* option : {"--after 77", "--after 1,77", "--after-any 77", "--after-each 77"}) {
    EXPECT_THAT(complaint(std::string("bobbin submit ") + option + " true"), HasSubstr("job 77"));
  }
  EXPECT_THAT(complaint("bobbin submit --after one true"), HasSubstr("'one'"));
  EXPECT_THAT(complaint("bobbin submit --after '' true"), HasSubstr("not a job's id"));
  EXPECT_THAT(complaint("bobbin submit ./absent"), HasSubstr("absent"));
  EXPECT_THAT(complaint("bobbin submit -c 99 true"), HasSubstr("99"));
  EXPECT_EQ(states(), "held");
}

TEST_F(Submit, from_inside_a_task_reaches_the_same_queue) {
  sh("bobbin submit bobbin submit echo inner && bobbin wait 1 && bobbin wait 2");
  EXPECT_EQ(sh("bobbin logs 2"), "inner\n");
}

TEST_F(Submit, status_tells_of_each_failed_task) {
  sh("bobbin submit --retries 1 sh -c 'seq 100; echo why $0 >&2; exit $0' ::: 0 3 0");
  EXPECT_THAT(complaint("bobbin wait 1", 1), HasSubstr("1 of 3 tasks failed"));
  const Json failed = query("status 1 --failed");
  ASSERT_EQ(failed.size(), 1U) << failed;
  EXPECT_EQ(failed[0]["task"], "1.2");
  EXPECT_EQ(failed[0]["item"], "3");
  EXPECT_EQ(failed[0]["exit_code"], 3);
  EXPECT_EQ(failed[0]["try"], 2);
  EXPECT_GT(failed[0]["peak_memory_mb"], 0);
  EXPECT_THAT(sh("bobbin status --failed"), AllOf(HasSubstr("1.2 (3): "), HasSubstr("peak memory"),
                                                  HasSubstr("| why 3"), Not(HasSubstr("| 1\n"))));
}

TEST_F(Submit, a_service_is_restarted_by_its_policy) {
  sh("bobbin submit --restart on-failure sh -c 'test $BOBBIN_TRY = 3'");
  sh("bobbin submit --restart always sh -c 'test $BOBBIN_TRY != 3 || { touch up; sleep 999; }'");
  sh("bobbin wait 1");
  EXPECT_EQ(column("history 1", "exit_code"), "1 1 0");
  ASSERT_TRUE(appears("up"));
  sh("bobbin cancel 2");
  EXPECT_EQ(column("history 2", "exit_code"), "0 0 143");
  EXPECT_EQ(states(), "succeeded cancelled");
}

TEST_F(Submit, status_shows_what_a_task_reports) {
  sh("bobbin submit sh -c 'bobbin progress 1/5 epoch one; bobbin progress 40%; touch up; " +
     kUntilGo + "' ::: a");
  ASSERT_TRUE(appears("up"));
  EXPECT_EQ(query("status 1")["progress"],
            Json::parse(R"([{"task": "1.1", "fraction": 0.4, "status": "epoch one"}])"));
  EXPECT_THAT(sh("bobbin status 1"), AllOf(HasSubstr("40%"), HasSubstr("epoch one")));
  sh("touch go; bobbin wait 1");
  EXPECT_THAT(complaint("bobbin progress 40%"), HasSubstr("only a task"));
}

TEST_F(Logs, come_in_order_for_the_job_one_task_or_the_failed) {
  sh("bobbin submit sh -c 'echo out $0; echo err $0 >&2; test $0 != b' ::: a b c; ! bobbin wait 1");
  const Ran all = bobbin({"logs", "1"});
  EXPECT_EQ(all.out, "out a\nout b\nout c\n");
  EXPECT_EQ(all.err, "err a\nerr b\nerr c\n");
  EXPECT_EQ(sh("bobbin logs 1.3"), "out c\n");
  EXPECT_EQ(sh("bobbin logs 1 --failed --tag"), "b\tout b\n");
  EXPECT_THAT(complaint("bobbin logs 1.4"), HasSubstr("no task 4"));
  EXPECT_THAT(complaint("bobbin logs 2"), HasSubstr("no job 2"));
}

TEST_F(Logs, of_earlier_tries_are_shown_on_request) {
  sh("bobbin submit --retries 2 sh -c 'echo $BOBBIN_TRY; test $BOBBIN_TRY = 3' && bobbin wait 1");
  EXPECT_EQ(sh("bobbin logs 1; bobbin logs --all 1"), "3\n1\n2\n3\n");
}

TEST_F(Logs, are_followed_until_the_job_ends) {
  sh("bobbin submit sh -c 'echo early; " + kUntilGo + "; seq 100000'");
  sh("bobbin submit -j1 sh -c '[ $0 = a ] || " + kUntilGo + "; echo $0' ::: a b");
  Process one = start_bobbin({"logs", "-f", "1"});
  Process sweep = start_bobbin({"logs", "-f", "2"});
  ASSERT_TRUE(wait_until([&] { return one.out() == "early\n" && sweep.out() == "a\n"; }));
  work().write("go", "");
  EXPECT_TRUE(one.wait().out == sh("echo early; seq 100000"));
  EXPECT_EQ(sweep.wait().out, "a\nb\n");
}

TEST_F(Logs, of_quiet_or_brief_tasks_are_not_a_file_each) {
  sh("bobbin submit --array 1-300 true && bobbin submit --array 1-300 echo {} && bobbin wait 1 2");
  EXPECT_EQ(sh("bobbin logs 2"), sh("seq 300"));
  sh("bobbin stop");
  EXPECT_EQ(sh("find $BOBBIN_HOME -path '*/logs/1/*'"), "");
  EXPECT_LT(std::stoi(sh("find $BOBBIN_HOME | wc -l")), 30);
}

TEST_F(Steer, cancel_ends_a_running_job_gently_and_a_waiting_one_unrun) {
  sh("bobbin submit -c all --shell \"trap 'echo saved; exit' TERM; sleep 999 & echo \\$! > pid; "
     "wait\" && bobbin submit -c all touch ::: ran");
  const pid_t child = pid_in("pid");
  Process waiting = start_bobbin({"wait", "1"});
  EXPECT_EQ(sh("bobbin cancel 1 2"), "job 1 is cancelled\njob 2 is cancelled\n");
  EXPECT_FALSE(is_alive(child));
  EXPECT_EQ(waiting.wait().status, 1);
  EXPECT_EQ(sh("bobbin logs 1"), "saved\n");
  EXPECT_FALSE(exists(work() / "ran"));
}

TEST_F(Steer, cancel_all_spares_what_has_ended) {
  sh("bobbin submit true && bobbin wait 1 && bobbin submit sleep ::: 999 999 && "
     "bobbin submit --hold true && bobbin submit --after-any 2 true && bobbin cancel --all");
  EXPECT_EQ(states(), "succeeded cancelled cancelled cancelled");
  EXPECT_THAT(complaint("bobbin cancel"), HasSubstr("--all"));
}

TEST_F(Steer, a_held_job_ends_its_running_task_and_starts_no_other) {
  sh("bobbin submit -c all sh -c 'touch $0; " + kUntilGo + "' ::: a b c");
  ASSERT_TRUE(appears("a"));
  sh("bobbin hold 1; touch go");
  EXPECT_EQ(sh("bobbin run -c all ls"), "a\ngo\n");
  EXPECT_EQ(query("status 1")["state"], "held");
  EXPECT_EQ(sh("bobbin release 1 >&2 && bobbin wait 1 && ls"), "a\nb\nc\ngo\n");
  EXPECT_THAT(complaint("bobbin hold 1"), HasSubstr("has ended"));
}

TEST_F(Steer, a_held_job_does_not_count_against_its_users_limit_on_jobs) {
  sh(allow_jobs(1, conf()));
  sh("bobbin submit -j1 sh -c 'echo $0 >> ran; touch up; " + kUntilGo + "' ::: a b");
  ASSERT_TRUE(appears("up"));
  sh("bobbin submit" + kStep + "other && bobbin hold 1 && touch go && bobbin wait 2");
  sh("bobbin release 1 && bobbin wait 1");
  EXPECT_EQ(file("ran"), "a\nother\nb\n");
}

TEST_F(Steer, rerun_runs_only_what_failed_with_its_retries_anew) {
  sh("touch bad.b; bobbin submit -j1 --retries 1" + kStep + "::: a b c; ! bobbin wait 1");
  EXPECT_EQ(sh("sort ran; rm ran"), "a\nb\nb\nc\n");
  sh("bobbin rerun 1 && ! bobbin wait 1 && rm bad.b && bobbin rerun 1 && bobbin wait 1");
  EXPECT_EQ(file("ran"), "b\nb\nb\n");
  EXPECT_EQ(query("status 1")["tasks"]["succeeded"], 3);
  EXPECT_EQ(query("status 1 --failed"), Json::array());
  EXPECT_THAT(sh("bobbin rerun 1"), HasSubstr("nothing is run again"));
}

TEST_F(After, a_failure_cancels_down_the_chain_and_rerun_revives_it) {
  sh("touch bad.first; bobbin submit --hold" + kStep + "first");
  sh("bobbin submit --after 1" + kStep + "second && bobbin submit --after 2" + kStep + "::: third");
  sh("bobbin submit --after-any 1" + kStep + "anyhow");
  EXPECT_EQ(states(), "held waiting waiting waiting");
  sh("bobbin release 1 && bobbin wait 4");
  EXPECT_THAT(complaint("bobbin wait 2 3", 1),
              AllOf(HasSubstr("job 1, which failed"), HasSubstr("job 2, which was cancelled")));
  EXPECT_THAT(complaint("bobbin rerun 2"), HasSubstr("bobbin rerun 1"));
  sh("rm bad.first; bobbin rerun 1 && bobbin wait 1 2 3");
  EXPECT_EQ(file("ran"), "first\nanyhow\nfirst\nsecond\nthird\n");
}

TEST_F(After, a_job_that_its_user_cancelled_is_not_revived) {
  sh("touch bad.a; bobbin submit --hold" + kStep + "a && bobbin submit --after 1 true");
  sh("bobbin cancel 2 && bobbin release 1 && ! bobbin wait 1");
  sh("rm bad.a; bobbin rerun 1 && bobbin wait 1");
  EXPECT_EQ(states(), "succeeded cancelled");
}

TEST_F(After, a_job_waits_for_all_its_parents) {
  sh("bobbin submit true && bobbin submit --hold touch made && bobbin submit --after 1,2 cat made");
  sh("bobbin wait 1 && bobbin run -c all true");
  EXPECT_EQ(states(), "succeeded held waiting succeeded");
  sh("bobbin release 2 && bobbin wait 3");
}

TEST_F(After, two_bad_items_of_eight_stop_only_their_own_next_step) {
  sh("touch bad.3 bad.6; bobbin submit" + kStep + "::: $(seq 8)");
  sh("bobbin submit --after-each 1 sh -c 'echo $0 >> second' {} && bobbin submit --after 2 true");
  EXPECT_THAT(complaint("bobbin wait 1 2 3", 1), HasSubstr("2 of its tasks did not run"));
  EXPECT_EQ(sh("sort second | xargs; rm second"), "1 2 4 5 7 8\n");
  EXPECT_EQ(column("status 2 --failed", "item"), "3 6");
  sh("rm bad.*; bobbin rerun 1 && bobbin wait 1 2 3");
  EXPECT_EQ(sh("sort second | xargs"), "3 6\n");
  EXPECT_EQ(query("status 2")["tasks"]["succeeded"], 8);
}

TEST_F(After, an_item_goes_on_while_another_is_still_at_its_first_step) {
  sh("bobbin submit sh -c '[ $0 = quick ] || " + kUntilGo + "' ::: slow quick");
  sh("bobbin submit --after-each 1 touch {}");
  ASSERT_TRUE(appears("quick"));
  EXPECT_FALSE(exists(work() / "slow"));
  sh("touch go; bobbin wait 2 && test -e slow");
}

TEST_F(After, a_follower_ends_though_its_parents_success_was_undone_by_a_later_try) {
  sh("bobbin submit --restart always sh -c 'test $BOBBIN_TRY = 1 || { touch up; sleep 999; }' "
     "::: a && bobbin submit --hold --after-each 1 touch {}");
  ASSERT_TRUE(appears("up"));
  sh("bobbin cancel 1 && bobbin release --all && ! bobbin wait 2");
  EXPECT_FALSE(exists(work() / "a"));
}

TEST_F(After, a_revived_follower_takes_no_room_until_its_parent_has_more) {
  sh(allow_jobs(2, conf()));
  sh("touch bad.b go; bobbin submit sh -c '" + kUntilGo + "; test ! -e bad.$0' ::: a b");
  sh("bobbin submit --after-each 1" + kStep + "{}; ! bobbin wait 1 2");
  sh("rm bad.b go; bobbin rerun 1 && bobbin submit true && bobbin wait 3");
  sh("touch go; bobbin wait 1 2");
  EXPECT_EQ(file("ran"), "a\nb\n");
}

TEST_F(After, a_jobs_files_are_checked_when_it_starts) {
  sh("bobbin submit --hold sh -c 'seq 2 > list; cp /bin/echo tool'");
  sh("bobbin submit --after 1 ./tool :::: list && bobbin submit --after 1 echo :::: no-list && "
     "bobbin submit --after 1 ./no-tool && bobbin release 1");
  EXPECT_EQ(sh("bobbin wait 2 && bobbin logs 2"), "1\n2\n");
  EXPECT_THAT(complaint("bobbin wait 3", 1), HasSubstr("no-list"));
  EXPECT_THAT(sh("! bobbin wait 4 && bobbin status 4 --failed"), HasSubstr("no-tool"));
}

TEST_F(Resume, goes_by_the_item_and_not_by_its_place_or_size) {
  sh("bobbin run -j1" + kStep + "::: b c");
  EXPECT_THAT(complaint("bobbin run --resume -t 1h" + kStep + "::: a b c", 0),
              HasSubstr("skipped 2 tasks"));
  sh("bobbin wait $(bobbin submit --resume" + kStep + "::: d c b a)");
  EXPECT_EQ(file("ran"), "b\nc\na\nd\n");
  EXPECT_EQ(sh("mkdir other; cd other; bobbin run --resume" + kStep + "::: a; cat ran"), "a\n");
}

TEST_F(Resume, runs_a_task_whose_latest_try_died) {
  const std::string task = " sh -c 'echo $0 >> ran; [ ! -e die ] || kill -9 $$' ::: a";
  sh("bobbin run" + task + " && touch die && ! bobbin run" + task + " && rm die ran");
  sh("bobbin run --resume" + task + " && bobbin run --resume" + task);
  EXPECT_EQ(file("ran"), "a\n");
}

TEST_F(Resume, continues_a_run_that_lost_its_terminal) {
  const std::string task =
      " -j1 sh -c 'echo $0 >> ran; [ $0 = a ] || { touch up; " + kUntilGo + "; }' ::: a b c";
  Process first = start({{"bash", "-c", "exec bobbin run" + task}});
  ASSERT_TRUE(appears("up"));
  first.signal(SIGHUP);
  EXPECT_EQ(first.wait().status, 130);
  EXPECT_EQ(states(), "cancelled");
  sh("bobbin stop; touch go; bobbin run --resume" + task);
  EXPECT_EQ(file("ran"), "a\nb\nb\nc\n");
}

TEST_F(History, sets_use_against_the_request) {
  sh("bobbin run --name big -c 2 -m 200M sh -c 'head -c 30M /dev/zero | tail | wc -c'");
  sh("bobbin submit --name mixed sh -c 'exit $0' ::: 0 4; ! bobbin wait 2; bobbin stop");
  const Json big = query("history").at(0);
  EXPECT_EQ(big["cores"], 2);
  EXPECT_EQ(big["memory_mb"], 200);
  EXPECT_GE(big["peak_memory_mb"], 30);
  EXPECT_GT(big["cpu_s"], 0);
  EXPECT_GT(big["run_s"], 0);
  EXPECT_TRUE(big["wait_s"].is_number());
  EXPECT_THAT(sh("bobbin history --since 1h"),
              ContainsRegex("WAIT +RUN +CPU.*PEAK +ASKED.*succeeded.*200M +big.*failed.*mixed"));
  EXPECT_EQ(column("history 2", "exit_code"), "0 4");
  EXPECT_EQ(query("history --since 1ms"), Json::array());
}

TEST_F(History, keeps_hostile_names_as_text) {
  const std::string name = "=1+1,\"x\"\n\033[2J";
  ASSERT_EQ(bobbin({"submit", "--name", name, "true", ":::", name}).status, 0);
  sh("bobbin wait 1");
  EXPECT_EQ(column("history", "name"), name);
  EXPECT_EQ(column("history 1", "item"), name);
  for (const std::string words : {"history", "history 1"}) {
    const std::string table = sh("bobbin " + words);
    const std::string csv = sh("bobbin " + words + " --csv");
    EXPECT_THAT(table + csv, Not(HasSubstr("\033")));
    EXPECT_EQ(lines(table).size(), 2U) << table;
    EXPECT_EQ(lines(csv).size(), 2U) << csv;
    EXPECT_THAT(csv, HasSubstr(R"(,"'=1+1,""x"")"));
  }
}

TEST_F(History, is_forgotten_in_time_but_no_id_is_used_again) {
  sh("bobbin submit --hold true && bobbin submit echo words && bobbin wait 2 && bobbin stop");
  ASSERT_TRUE(exists(home() + "/logs/2"));
  set("server.keep_history = '1ms'");
  EXPECT_TRUE(wait_until([&] { return states() == "held" && !exists(home() + "/logs/2"); }));
  sh("bobbin stop");
  EXPECT_GT(std::stoi(sh("bobbin submit --hold true")), 2);
}

}  // namespace
}  // namespace bobbin::testing
