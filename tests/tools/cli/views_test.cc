#include "tools/cli/views.h"

#include <gtest/gtest.h>

#include <array>

#include "core/base/text.h"

namespace bobbin::cli {
namespace {

using namespace std::chrono_literals;
using control::JobInfo;
using control::JobState;

bool has(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

JobInfo job(std::uint64_t id, JobState state, std::string name = "true") {
  return {.id = {id}, .name = std::move(name), .queue = "root.default", .state = state};
}

TEST(Printable, escapes_what_could_steer_a_terminal_and_nothing_else) {
  EXPECT_EQ(printable("5'UTR $(id) é 日本 \\n"), "5'UTR $(id) é 日本 \\n");
  EXPECT_EQ(printable("a\nb\r\t\x1b[2J\x7f"), "a\\nb\\r\\t\\x1b[2J\\x7f");
  EXPECT_EQ(printable(std::string_view("\0", 1)), "\\x00");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");  // CSI as one character
  EXPECT_EQ(printable("caf\xe9 \xe6\x97"), "caf\\xe9 \\xe6\\x97");
}

TEST(NearestWord, finds_a_slip_but_not_another_word) {
  const std::array<std::string_view, 4> words{"run", "status", "stop", "nodes"};
  EXPECT_EQ(nearest_word("stauts", words), "status");
  EXPECT_EQ(nearest_word("rnu", words), "run");
  EXPECT_EQ(nearest_word("NODE", words), "nodes");
  EXPECT_EQ(nearest_word("gzip", words), "");
  EXPECT_EQ(nearest_word("", words), "");
}

TEST(Views, the_job_list_says_why_a_job_waits) {
  JobInfo running = job(9, JobState::kRunning, "gzip -9 {}");
  running.tasks = {.total = 120, .succeeded = 40, .failed = 2};
  running.running = 8;
  running.waiting = WaitReason::kNoRoom;
  running.elapsed = 95s;
  JobInfo waiting = job(10, JobState::kWaiting, "a\x1b[2J");
  waiting.tasks.total = 1;
  waiting.waiting = WaitReason::kNoRoom;
  EXPECT_EQ(jobs_text({{running, waiting}}, false),
            "JOB  STATE    QUEUE           DONE  FAILED  RUNNING   TIME  NAME\n"
            "  9  running  root.default  42/120       2        8  1m35s  gzip -9 {}\n"
            " 10  waiting  root.default     0/1       0        0    0ms  a\\x1b[2J\n"
            "     waits: running tasks hold the cores or memory that it needs\n");
  EXPECT_TRUE(has(job_text(running), "waits      running tasks hold"));
}

TEST(Views, the_job_list_counts_what_it_leaves_out) {
  const std::vector<JobInfo> jobs{job(1, JobState::kRunning)};
  EXPECT_FALSE(has(jobs_text({jobs}, false), "more"));
  EXPECT_TRUE(has(jobs_text({jobs, 0, 1}, false), "(1 more with --all)"));
  EXPECT_TRUE(has(jobs_text({jobs, 5, 2}, false), "(7 more with --all, of which 5 wait)"));
}

TEST(Views, a_long_name_is_cut_between_characters) {
  std::string name;
  for (int i = 0; i < 100; ++i) name += "é";
  const std::string text = jobs_text({{job(1, JobState::kRunning, name)}}, false);
  EXPECT_TRUE(text.ends_with("  " + name.substr(0, 120) + "...\n")) << text;
}

TEST(Views, nodes_show_used_against_granted) {
  std::array<control::NodeStatus, 2> nodes;
  nodes[0] = {
      .info = {.name = "node0", .cpus = {8, 0, 1, 2}, .numa = {0}, .capacity = {{8192, 4000, 3}}},
      .state = NodeState::kRunning,
      .containers = 2,
      .granted = {{4096, 2250, 1}},
      .used = {.memory_bytes = 300 * kMegabyte, .millicores = 1940}};
  nodes[1] = {.info = {.name = "node1", .cpus = {4}, .numa = {1}, .capacity = {{2048, 1000}}},
              .state = NodeState::kLost};
  const std::array<std::string, 1> names{"seats"};
  EXPECT_EQ(
      nodes_text(nodes, names),
      R"(NODE   STATE    CPUS   NUMA  TASKS  CORES used/granted/all  MEMORY used/granted/all  seats granted/all
node0  RUNNING  0-2,8  0         2          1.9 / 2.25 / 4           300M / 4G / 8G              1 / 3
node1  LOST     4      1         0             0.0 / 0 / 1               0 / 0 / 2G              0 / 0
total                                       1.9 / 2.25 / 5          300M / 4G / 10G              1 / 3
)");
  const std::string json = nodes_json(nodes, names);
  EXPECT_TRUE(has(json, "\"cores\": 2.25,") && has(json, "\"seats\": 3")) << json;
}

TEST(Views, json_takes_a_name_that_is_not_utf8) {
  const std::string json = job_json(job(1, JobState::kRunning, "caf\xe9 \xc2\x9b"));
  EXPECT_TRUE(has(json, R"("name": "caf\ufffd \u009b")")) << json;
}

TEST(Views, doctor_gives_warnings_and_advice) {
  const std::string text = doctor_text({.server = {.pid = 42,
                                                   .isolation = IsolationLevel::kTracked,
                                                   .advice = {"Delegate a cgroup."},
                                                   .warnings = {"an unknown key"}},
                                        .confinement = Confinement::kSlurmJob});
  for (const char* part : {"isolation  tracked: ", "pid 42, private to this Slurm job",
                           "- Delegate a cgroup.\n", "- an unknown key\n", "(absent"}) {
    EXPECT_TRUE(has(text, part)) << part << " is not in:\n" << text;
  }
}

}  // namespace
}  // namespace bobbin::cli
