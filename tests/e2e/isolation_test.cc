// Isolation through the real programs, at the two levels that need no controllers. tests/guest has
// the third.

#include <csignal>

#include "core/base/affinity.h"
#include "tests/support/sandbox.h"
#include "tests/support/seccomp.h"

namespace bobbin::testing {
namespace {

bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

// The first try records its launcher and a stray, and hangs. A later one says whether the stray
// still lives, and where it runs itself.
constexpr const char* kHangOnce = R"(
  if [ -s stray ]; then
    grep -qs 'State:.[RS]' /proc/$(cat stray)/status && echo two copies
    echo again on $BOBBIN_NODE
    exit
  fi
  echo $BOBBIN_NODE > node; echo $PPID > launcher; echo $TMPDIR > tmpdir
  (setsid sh -c 'echo $$ > stray; exec sleep 999' &)
  sleep 999)";

class Isolation : public EndToEnd, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    set();
    const Ran doctor = bobbin({"doctor", "--json"});
    if (GetParam() == "tracked" && has(doctor.err, "is not available")) GTEST_SKIP() << doctor.err;
    ASSERT_TRUE(has(doctor.out, "\"isolation\": \"" + GetParam() + "\"")) << doctor;
    ASSERT_EQ(bobbin({"stop"}).status, 0);
  }

  // `more` starts among the keys of [isolation].
  void set(const std::string& more = "") const {
    configure("[isolation]\nlevel = '" + GetParam() + "'\n" + more);
  }

  [[nodiscard]] std::string await_line(const std::string& name) const {
    if (!wait_until([&] { return contents(work() / name).ends_with('\n'); })) {
      throw std::runtime_error("no task wrote " + name);
    }
    return lines(contents(work() / name)).front();
  }
  [[nodiscard]] pid_t await_pid(const std::string& name) const {
    return std::stoi(await_line(name));
  }
  [[nodiscard]] Process hang_once() const {
    return start_bobbin({"run", "--", "sh", "-c", kHangOnce, ":::", "item"});
  }
};

INSTANTIATE_TEST_SUITE_P(Levels, Isolation, ::testing::Values("tracked", "process"),
                         [](const auto& level) { return level.param; });

TEST_P(Isolation, two_real_nodes_run_disjoint_tasks) {
  const Ran nodes = bobbin({"nodes", "--nodes", "2"});
  if (has(nodes.err, "need a core each")) GTEST_SKIP() << "needs two cores";
  // Until both nodes have a task, each task holds its core, so a large node fills up.
  const char* script =
      "grep Cpus_allowed_list /proc/self/status > $BOBBIN_NODE;"
      "until [ -s node0 -a -s node1 ]; do sleep 0.01; done";
  const Ran ran = bobbin(
      {"run", "--array", "1-" + std::to_string(own_cpus().size()), "--", "sh", "-c", script});
  ASSERT_EQ(ran.status, 0) << ran;
  EXPECT_NE(await_line("node0"), await_line("node1"));
}

TEST_P(Isolation, a_silenced_node_is_lost_and_its_task_runs_again_elsewhere) {
  set("report_interval = '50ms'\nnode_retry = '1h'\n[scheduler]\nnode_timeout = '2s'\n"
      "[machine]\ntopology = 'numa:2 core:1 pu:1'\n");
  Process job = hang_once();
  const pid_t stray = await_pid("stray");
  ASSERT_EQ(::kill(await_pid("launcher"), SIGSTOP), 0);
  const Ran ran = job.wait();
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_EQ(ran.out, await_line("node") == "node0" ? "again on node1\n" : "again on node0\n");
  EXPECT_FALSE(is_alive(stray));
  const std::string nodes = bobbin({"nodes"}).out;
  EXPECT_TRUE(has(nodes, "LOST") && has(nodes, "RUNNING")) << nodes;
}

TEST_P(Isolation, a_stream_of_short_tasks_keeps_its_node_alive) {
  set("report_interval = '200ms'\n[scheduler]\nnode_timeout = '1s'\n");
  const Ran ran = bobbin({"run", "-j", "1", "--array", "1-30", "--", "sleep", "0.05"});
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_FALSE(has(bobbin({"nodes"}).out, "LOST"));
}

TEST_P(Isolation, a_killed_launchers_task_is_killed_and_only_then_run_again) {
  Process job = hang_once();
  ASSERT_TRUE(is_alive(await_pid("stray")));
  ASSERT_EQ(::kill(await_pid("launcher"), SIGKILL), 0);
  const Ran ran = job.wait();
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_TRUE(ran.out.starts_with("again on")) << ran;
}

TEST_P(Isolation, a_task_that_a_new_server_has_adopted_is_still_killed_whole) {
  allow_server_crash();
  Process job = hang_once();
  const pid_t stray = await_pid("stray");
  const pid_t launcher = await_pid("launcher");
  const pid_t server = server_pid();
  ASSERT_GT(server, 0);
  ASSERT_EQ(::kill(server, SIGKILL), 0);
  EXPECT_TRUE(has(bobbin({"status", "1"}).out, "1 running"));
  EXPECT_TRUE(is_alive(stray));
  EXPECT_EQ(bobbin({"cancel", "1"}).status, 0);
  EXPECT_FALSE(is_alive(stray));
  EXPECT_NE(job.wait().status, 0);
  EXPECT_TRUE(wait_until([&] { return !is_alive(launcher) && !exists(await_line("tmpdir")); }));
}

TEST_P(Isolation, a_new_server_ends_what_a_dead_one_and_its_launchers_left) {
  allow_server_crash();
  Process job = hang_once();
  const pid_t stray = await_pid("stray");
  const pid_t server = server_pid();
  ASSERT_GT(server, 0);
  // Suspended first, so that it cannot clean up after the launcher.
  ASSERT_EQ(::kill(server, SIGSTOP), 0);
  ASSERT_EQ(::kill(await_pid("launcher"), SIGKILL), 0);
  ASSERT_TRUE(is_alive(stray));
  ASSERT_EQ(::kill(server, SIGKILL), 0);
  const Ran ran = job.wait();
  EXPECT_TRUE(ran.out.starts_with("again on")) << ran;
  EXPECT_FALSE(exists(await_line("tmpdir")));
}

TEST_P(Isolation, memory_is_limited_and_strays_are_killed_where_clone3_is_refused) {
  const char* script =
      "grep Seccomp: /proc/self/status; setsid sleep 999 & echo $! > stray;"
      "head -c 1G /dev/zero | tail | wc -c";
  const Ran ran = run({.arguments = {"bobbin", "run", "-m", "50M", "--", "sh", "-c", script},
                       // Keeps systemd from starting the server outside the filter.
                       .environment = {"DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"},
                       .before_exec = refuse_clone3});
  EXPECT_TRUE(ran.out.starts_with("Seccomp:\t2\n")) << ran;
  EXPECT_TRUE(has(ran.err, "out of memory")) << ran;
  EXPECT_FALSE(is_alive(await_pid("stray")));
}

TEST_P(Isolation, a_server_inside_a_task_stays_within_it) {
  const Ran ran = bobbin({"run", "-m", "400M", "--", "env", "XDG_CONFIG_HOME=/nonexistent",
                          "bobbin", "doctor", "--json"});
  for (const char* part : {R"("isolation": "process")", R"("cores": 1,)", R"("memory_mb": 300,)"}) {
    EXPECT_TRUE(has(ran.out, part)) << ran;
  }
}

TEST_P(Isolation, a_level_that_cannot_be_had_is_refused_with_the_cause) {
  const Ran ran = bobbin({"run", "--", "bobbin", "doctor", "--isolation", "cgroup"});
  EXPECT_EQ(ran.status, 125);
  EXPECT_TRUE(has(ran.err, "'cgroup' is not available: this server runs inside a bobbin task"))
      << ran;
}

}  // namespace
}  // namespace bobbin::testing
