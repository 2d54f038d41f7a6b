// Submitted jobs while their server, its store or its disk is in trouble. tests/faults kills at
// many more moments.
#include <algorithm>
#include <csignal>
#include <filesystem>

#include "am/client/connection.h"
#include "core/protocol/queue.h"
#include "tests/e2e/queue_support.h"
#include "tests/support/built.h"

namespace bobbin::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using Recovery = QueueTest;
using StoreFile = QueueTest;

// Three tasks in turn. The second notes its pid, and waits for the file `go`.
const std::string kSweep = " -j1 sh -c 'echo $0 >> ran; echo $0; [ $0 != b ] || { echo $$ > pid; " +
                           until_exists("go") + "; }' ::: a b c";

TEST_F(Recovery, a_killed_servers_task_is_adopted_with_its_cores) {
  allow_server_crash();
  sh("bobbin submit -c all sh -c 'echo $$ >> pid; exec sleep 999'");
  const pid_t task = pid_in("pid");
  sh("bobbin submit touch ran");
  const pid_t server = server_pid();
  ASSERT_GT(server, 0);
  ASSERT_EQ(::kill(server, SIGKILL), 0);
  EXPECT_TRUE(wait_until([&] { return states() == "running waiting"; }));
  EXPECT_NE(server_pid(), server);
  EXPECT_TRUE(is_alive(task));
  EXPECT_FALSE(exists(work() / "ran"));
  sh("bobbin cancel 1 && bobbin wait 2");
  EXPECT_FALSE(is_alive(task));
  EXPECT_EQ(file("pid"), std::to_string(task) + "\n");
}

TEST_F(Recovery, a_cancellation_outlasts_the_server_that_began_it) {
  allow_server_crash();
  sh("bobbin submit -j1 sh -c 'trap \"touch told\" TERM; touch $0; " + until_exists("go") +
     "' ::: a b");
  ASSERT_TRUE(appears("a"));
  Process cancel = start_bobbin({"cancel", "1"});
  ASSERT_TRUE(appears("told"));
  cancel.signal(SIGKILL);  // or it would ask the next server again
  cancel.wait();
  sh("bobbin history 1");  // which the store answers after what it had to write
  const pid_t server = server_pid();
  ASSERT_GT(server, 0);
  ASSERT_EQ(::kill(server, SIGKILL), 0);
  EXPECT_THAT(complaint("touch go; bobbin wait 1", 1), HasSubstr("cancelled"));
  EXPECT_FALSE(exists(work() / "b"));
}

TEST_F(Recovery, a_woken_server_has_the_last_ones_flags_while_jobs_are_left) {
  sh("bobbin submit --nodes 2 --hold true && bobbin stop");
  EXPECT_EQ(query("nodes").size(), 2U);
  sh("bobbin release 1 && bobbin wait 1 && bobbin stop");
  EXPECT_EQ(query("nodes").size(), 1U);
}

TEST_F(Recovery, a_sweep_outlasts_more_killed_ams_than_may_fail) {
  sh("bobbin submit" + kSweep);
  ASSERT_GT(pid_in("pid"), 0);
  const std::string find = "pgrep -P " + std::to_string(server_pid()) + " -fx 'bobbin am 1'";
  std::string last;
  for (int round = 0; round < 6; ++round) {
    std::string master;
    ASSERT_TRUE(wait_until([&] {
      master = shell(find).out;
      return !master.empty() && master != last;
    }));
    last = master;
    ASSERT_EQ(::kill(std::stoi(master), SIGKILL), 0);
  }
  sh("touch go; bobbin wait 1");
  EXPECT_EQ(file("ran"), "a\nb\nc\n");
}

TEST_F(Recovery, an_upgrade_in_place_ends_no_task) {
  const std::string install =
      "mkdir -p bin; cp --remove-destination " + bin_dir() + "/bobbin{,d,-launcher,-standby} bin";
  sh(install + " && bin/bobbin submit" + kSweep);
  const pid_t task = pid_in("pid");
  Process waiting = start_bobbin({"wait", "1"});
  const auto program = [&] {
    return std::filesystem::read_symlink("/proc/" + std::to_string(server_pid()) + "/exe").string();
  };
  sh(install);
  ASSERT_THAT(program(), HasSubstr("(deleted)"));
  sh("bin/bobbin admin restart");
  EXPECT_TRUE(program().ends_with("/bin/bobbind")) << program();
  EXPECT_TRUE(is_alive(task));
  work().write("go", "");
  EXPECT_EQ(waiting.wait().status, 0);
  EXPECT_EQ(file("ran"), "a\nb\nc\n");
  EXPECT_EQ(sh("bobbin logs 1"), "a\nb\nc\n");
}

TEST_F(Recovery, a_restart_into_a_broken_configuration_is_refused) {
  sh("bobbin submit" + kSweep);
  const pid_t server = server_pid();
  set("isolation.kill_grace = 'soon'");
  EXPECT_THAT(complaint("bobbin admin restart"), HasSubstr("kill_grace"));
  EXPECT_EQ(server_pid(), server);
  sh("touch go; bobbin wait 1");
}

TEST_F(Recovery, after_a_shutdown_only_unfinished_tasks_run_again) {
  sh("bobbin submit" + kSweep + " && bobbin submit --after 1 true && bobbin submit --hold true");
  const pid_t task = pid_in("pid");
  const pid_t server = server_pid();
  ASSERT_GT(server, 0);
  ASSERT_EQ(::kill(server, SIGTERM), 0);
  ASSERT_TRUE(wait_until([&] { return !is_alive(server); }));
  EXPECT_FALSE(is_alive(task));
  sh("touch go; bobbin wait 1 2");
  EXPECT_EQ(file("ran"), "a\nb\nb\nc\n");
  EXPECT_EQ(states(), "succeeded succeeded held");
}

TEST_F(StoreFile, on_a_full_disk_refuses_submissions_while_tasks_go_on) {
  if (run({{"unshare", "-m", "true"}}).status != 0) GTEST_SKIP() << "only root can mount";
  const std::string script = R"(
    set -e
    mount -t tmpfs -o size=4m none $BOBBIN_HOME
    touch $BOBBIN_HOME/throwaway
    trap 'bobbin stop --force >&2' EXIT
    bobbin submit -j1 sh -c 'touch $0; )" +
                             until_exists("go") + R"(' ::: a b c
    )" + until_exists("a") + R"(
    cat /dev/zero > $BOBBIN_HOME/filling 2> /dev/null || true
    bobbin submit touch refused 2> complaint || echo status $?
    touch go
    bobbin wait 1
    rm $BOBBIN_HOME/filling
    bobbin wait $(bobbin submit true)
    bobbin stop >&2
    bobbin history --csv | cut -d, -f3,6)";
  const Ran ran = run({{"unshare", "-m", "sh", "-c", script}});
  EXPECT_EQ(ran.out, "1\nstatus 125\nstate,tasks\nsucceeded,3\nsucceeded,1\n") << ran;
  EXPECT_THAT(file("complaint"), AllOf(HasSubstr("is full"), HasSubstr(home())));
  EXPECT_TRUE(exists(work() / "c"));
  EXPECT_FALSE(exists(work() / "refused"));
}

TEST_F(StoreFile, of_a_newer_version_is_refused_untouched) {
  sh("bobbin submit --hold true && bobbin stop");
  // SQLite keeps the format's number in bytes 60 to 63.
  sh(R"(printf '\0\0\1\0' | dd of=$BOBBIN_HOME/store.db bs=1 seek=60 conv=notrunc)");
  const std::string before = contents(home() + "/store.db");
  for (const char* command : {"bobbin status", "bobbin submit true", "bobbin run true"}) {
    EXPECT_THAT(complaint(command), AllOf(HasSubstr("newer bobbin"), HasSubstr("store.db")));
  }
  EXPECT_TRUE(contents(home() + "/store.db") == before);
}

TEST_F(StoreFile, with_8_KB_zeroed_is_kept_and_the_server_says_what_was_lost) {
  sh("for i in 1 2 3; do bobbin submit --hold true; done; bobbin stop");
  sh("dd if=/dev/zero of=$BOBBIN_HOME/store.db bs=4096 seek=1 count=2 conv=notrunc");
  const std::string damaged = contents(home() + "/store.db");
  const Ran status = bobbin({"status"});
  EXPECT_EQ(status.status, 0) << status;
  EXPECT_THAT(status.err, AllOf(HasSubstr("store.db.damaged-1"), ContainsRegex("Lost.*jobs 1-3")));
  EXPECT_TRUE(contents(home() + "/store.db.damaged-1") == damaged);
  EXPECT_GT(std::stoi(sh("id=$(bobbin submit true) && bobbin wait $id && echo $id")), 3);
}

// stores/write made it. No later version may fail this, and the file is never written anew.
TEST_F(StoreFile, of_format_1_is_opened_and_its_jobs_go_on) {
  BOBBIN_REQUIRE_TOOL("python3");
  set("server.keep_history = '11000d'");
  sh("tar -xzf " + bin_dir() + "/../tests/stores/1.tar.gz --no-same-owner -C $BOBBIN_HOME");
  sh("python3 -c \"import sqlite3; sqlite3.connect('$BOBBIN_HOME/store.db')"
     ".executescript('UPDATE jobs SET user = $(id -u)')\"");  // as if we had submitted them
  EXPECT_EQ(column("history", "name"), "done broken doomed held follower last front");
  EXPECT_EQ(states(), "succeeded failed cancelled held waiting waiting succeeded");
  EXPECT_EQ(sh("bobbin logs 1"), "hello\n");
  EXPECT_EQ(column("history 2", "exit_code"), "0 3 3");
  EXPECT_EQ(column("status 2 --failed", "log"), "try 2 of 3\n");
  EXPECT_THAT(complaint("bobbin wait 3", 1), HasSubstr("job 2, which failed"));
  sh("bobbin release 4 && bobbin wait 4 5 6");
  EXPECT_EQ(sh("bobbin logs 4; bobbin logs 5; bobbin logs 6"),
            "kept a\nkept b c\nthen a\nthen b c\nlast\n");
  sh("bobbin rerun 2 && bobbin wait 2 3");
  EXPECT_EQ(column("history 2", "exit_code"), "0 3 3 0");
  EXPECT_GT(std::stoi(sh("bobbin submit --hold true")), 7);
}

// Time is for bench/. What would make it grow is work or state for each job that is queued already.
TEST_F(StoreFile, costs_as_much_for_the_fifth_500_held_jobs_as_for_the_first) {
  enter();
  auto connection = am::Connection::open();
  ASSERT_TRUE(connection);
  const std::string process = "/proc/" + std::to_string(server_pid());
  const auto traffic = [&] {
    return std::stoll(sh("set -- $(cat " + process + "/io); echo $(($2 + $4))"));
  };
  std::vector<std::int64_t> bytes;
  std::vector<std::size_t> status_lines;
  for (int batch = 0; batch < 5; ++batch) {
    const std::int64_t before = traffic();
    for (int job = 0; job < 500; ++job) {
      const control::Deposit deposit{.job = {.context = {.directory = "/"}}, .held = true};
      ASSERT_TRUE(connection->call<control::Accepted>(deposit));
    }
    bytes.push_back(traffic() - before);
    status_lines.push_back(lines(sh("bobbin status")).size());
  }
  EXPECT_LT(bytes.back(), bytes.front() * 3 / 2);
  EXPECT_EQ(status_lines.back(), status_lines.front());
  EXPECT_EQ(sh("cat " + process + "/task/*/children; find $BOBBIN_HOME -path '*/logs/*'"), "");
  EXPECT_EQ(lines(sh("bobbin history --csv")).size(), 2501U);
}

}  // namespace
}  // namespace bobbin::testing
