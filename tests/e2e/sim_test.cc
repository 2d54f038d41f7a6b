#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "am/client/connection.h"
#include "tests/support/sandbox.h"

namespace bobbin::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

using SimCommand = EndToEnd;

constexpr std::string_view kScript = "submit x u1 default 0\nask x 1 3 1024 1\nsettle\nwhere x\n";

TEST_F(SimCommand, prints_rows_or_json_and_writes_a_replay_without_a_server) {
  work().write("s", kScript);
  work().write("conf/yarn-site.xml",
               "<configuration><property name='yarn.scheduler.x' value='1'/></configuration>");
  const Ran ran = shell("bobbin sim --script s --conf conf --cluster 2G,8 --replay r");
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_EQ(ran.out, "1\tx\troot.default\tu1\t2\t2048\t2\t1\t0\t0\nwhere\tx\t0\t0\n");
  EXPECT_NE(ran.err.find("yarn-site.xml:1: yarn.scheduler.x is ignored"), std::string::npos) << ran;

  const Ran again = shell("cat r | bobbin sim --script - --conf=conf --json");
  ASSERT_EQ(again.status, 0) << again;
  EXPECT_EQ(nlohmann::json::parse(again.out), nlohmann::json::parse(R"([
      {"type": "holds", "print": 1, "app": "x", "queue": "root.default", "user": "u1",
       "containers": 2, "memory_mb": 2048, "vcores": 2, "outstanding": 1, "reservations": 0,
       "preempted": 0},
      {"type": "where", "app": "x", "nodes": [0, 0]}])"));
  EXPECT_EQ(server_pid(), 0);
}

TEST_F(SimCommand, misuse_is_explained_and_loses_nothing) {
  work().write("s", kScript);
  work().write("own", "nodes 1 1024 1\n");
  for (const auto& [words, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "name a trace, or a scenario with --script"},
           {"s --script s", "'s' follows no option"},
           {"--script s --policy fair", "--policy is for a trace"},
           {"--script", "--script needs a value"},
           {"--script s --jsno", "there is no option --jsno"},
           {"--script absent", "open absent"},
           {"--script s --conf absent", "absent"},
           {"--script s --cluster 4G", "as in 102400M,100"},
           {"--script s --cluster 4G,0.5", "whole"},
           {"--script own --cluster 4G,4", "own:1: the scenario has nodes of its own"},
           {"--script s --replay ./s", "would overwrite the scenario"},
       }) {
    const Ran ran = shell("bobbin sim " + words);
    EXPECT_EQ(ran.status, 125) << words << ran;
    EXPECT_EQ(ran.out, "");
    EXPECT_NE(ran.err.find(cause), std::string::npos) << ran;
  }
  EXPECT_EQ(contents(work() / "s"), kScript);
}

// On 4 processors. Job 1 has them all for 100 s, so job 2 waits 90 s and job 3 waits 80 s. Job 4
// needs more than there are, and job 5 never ran.
constexpr std::string_view kLog = R"(; MaxProcs: 4
1  0 -1 100 4 -1 -1 4 100 -1 1 1 1 -1 1 -1 -1 -1
2 10 -1  50 2 -1 -1 2  50 -1 1 2 1 -1 2 -1 -1 -1
3 20 -1  20 2 -1 -1 2  20 -1 1 2 1 -1 2 -1 -1 -1
4 30 -1  10 8 -1 -1 8  10 -1 1 1 1 -1 1 -1 -1 -1
5 40 -1  -1 1 -1 -1 1  10 -1 5 1 1 -1 1 -1 -1 -1
)";

class SimTrace : public EndToEnd {
 protected:
  SimTrace() { work().write("t.swf", kLog); }

  [[nodiscard]] nlohmann::json json_of(const std::string& words) const {
    const Ran ran = shell("bobbin sim --json " + words);
    EXPECT_EQ(ran.status, 0) << words << ran;
    return nlohmann::json::parse(ran.out, nullptr, /*allow_exceptions=*/false);
  }
  [[nodiscard]] std::string file(const std::string& name) const { return contents(work() / name); }
};

TEST_F(SimTrace, backfill_is_compared_like_any_other_choice) {
  const nlohmann::json runs = json_of("t.swf --backfill off --backfill exact");
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[1]["run"], "backfill exact");
  EXPECT_EQ(runs[1]["promises_broken"], 0);
}

TEST_F(SimTrace, one_run_is_an_object_with_the_figures_worked_out_by_hand) {
  const nlohmann::json run = json_of("t.swf --policy fifo");
  EXPECT_EQ(run["jobs"], 3);
  EXPECT_EQ(run["skipped"], 2);
  EXPECT_EQ(run["core_seconds"], 540);
  EXPECT_EQ(run["makespan_s"], 150);
  EXPECT_EQ(run["mean_wait_s"], 56.666667);
  EXPECT_EQ(run["core_utilisation"], 0.9);
  EXPECT_EQ(run["queues"].size(), 2);
  EXPECT_EQ(run["skips"].size(), 2);
  EXPECT_EQ(server_pid(), 0);
}

TEST_F(SimTrace, every_combination_runs_and_is_named_by_what_varies) {
  const nlohmann::json runs = json_of("t.swf --policy fifo --policy fair --load 1 --load 2");
  ASSERT_EQ(runs.size(), 4);
  EXPECT_EQ(runs[1]["run"], "fifo, load 2");
  EXPECT_EQ(runs[1]["mean_wait_s"], 61.666667);
  EXPECT_EQ(runs[2]["policy"], "fair");

  work().write("a/bobbin.toml", "scheduler.policy = 'fifo'");
  work().write("b/fair-scheduler.xml", "<allocations/>");
  const Ran ran = shell("bobbin sim t.swf --conf $PWD/a --conf $PWD/b/");
  EXPECT_THAT(ran.out, HasSubstr("1 node of 4 cores and 4G, from the trace"));
  EXPECT_THAT(ran.out, ContainsRegex(" a +b\nPolicy +fifo +fair\nJobs +finished +3 +3\n"));
  EXPECT_THAT(ran.err, HasSubstr("skipped job 5 (line 6)"));
}

TEST_F(SimTrace, comparing_policies_warns_only_of_a_file_that_none_reads) {
  work().write("c/fair-scheduler.xml", "<allocations/>");
  work().write("c/yarn-site.xml", R"(<configuration><property
      name='yarn.resourcemanager.scheduler.class'
      value='org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler'/>
      </configuration>)");
  const std::string compare = "bobbin sim t.swf --conf c --policy fifo --policy ";
  const Ran with_fair = shell(compare + "fair");
  EXPECT_EQ(with_fair.status, 0) << with_fair;
  EXPECT_THAT(with_fair.err, Not(HasSubstr("ignored")));
  EXPECT_THAT(
      shell(compare + "capacity").err,
      ::testing::AllOf(HasSubstr("fair-scheduler.xml: this file is ignored, since no --policy"),
                       Not(HasSubstr("bobbin.toml"))));
}

TEST_F(SimTrace, the_cluster_is_what_the_options_say) {
  work().write("nodes.json", R"({"rack": "a", "nodes": [{"node": "x"}]}
                                {"rack": "b", "nodes": [{"node": "y"}, {"node": "z"}]})");
  work().write("conf/sls-runner.xml",
               "<configuration><property name='yarn.sls.nm.vcores' value='7'/></configuration>");
  using Shape = std::array<int, 3>;  // nodes, racks, cores
  for (const auto& [words, shape] : std::vector<std::pair<std::string, Shape>>{
           {"--cluster 100G,10", {1, 1, 10}},
           {"--cluster 100G,10 --nodes 4", {4, 1, 10}},
           {"--node-size 100G,10 --nodes 4", {4, 1, 40}},
           {"--nodes 2", {2, 1, 4}},
           {"--nodes 50000", {50'000, 1, 50'000}},
           {"--nodes nodes.json --node-size 8G,2", {3, 2, 6}},
           {"--nodes nodes.json --conf conf", {3, 2, 21}},
           {"--topology 'pack:2 numa:2 core:3 pu:1'", {4, 2, 12}},
           {"--topology 'pack:2 numa:2 core:3 pu:1' --carve core", {12, 2, 12}},
       }) {
    const nlohmann::json cluster = json_of("t.swf " + words)["cluster"];
    EXPECT_EQ((Shape{cluster["nodes"], cluster["racks"], cluster["cores"]}), shape) << words;
  }
}

TEST_F(SimTrace, every_output_has_the_same_bytes_each_time) {
  const Ran ran = shell(R"(for to in a b; do mkdir $to; seq 99999 > $to/r.csv
      bobbin sim - --policy fifo --policy fair --seed 7 --html $to/r.html --csv $to/r.csv \
        --jobs-csv $to/j.csv --queues-csv $to/q.csv --log $to/log.tsv < t.swf > $to/table || exit
      done; diff -r a b && ls a | LC_ALL=C sort && wc -l < a/r.csv && wc -l < a/j.csv)");
  EXPECT_EQ(ran.out, "j.csv\nlog.1.tsv\nlog.2.tsv\nq.csv\nr.csv\nr.html\ntable\n3\n11\n") << ran;
  EXPECT_THAT(file("a/j.csv"),
              ContainsRegex("\nfifo,2,3,[^,]+,[^,]+,finished,10,100,150,90,2.8,100,0,\n"));
  EXPECT_THAT(file("a/r.html"), HasSubstr("Simulated time (seconds)"));
  EXPECT_THAT(file("a/r.html"), Not(ContainsRegex("https?:|<script|src=|[\",( >-](nan|inf)")));
}

TEST_F(SimTrace, the_seed_draws_the_jobs_of_synth) {
  work().write("s.json", R"({"num_jobs": 5, "num_nodes": 2, "rand_seed": 3, "workloads": [{
      "workload_weight": 1, "queue_name": "q",
      "time_distribution": [{"time": 0, "weight": 1}, {"time": 60, "weight": 0}],
      "job_classes": [{"class_weight": 1, "tasks": [{"type": "map", "count": 2,
          "time": {"val": 9000, "std": 3000}, "max_memory": 1024, "max_vcores": 1}]}]}]})");
  const nlohmann::json own = json_of("s.json")["core_seconds"];
  EXPECT_EQ(json_of("s.json --seed 3")["core_seconds"], own);
  EXPECT_NE(json_of("s.json --seed 4")["core_seconds"], own);
}

TEST_F(SimTrace, a_run_that_finishes_no_job_still_reports) {
  const Ran ran = shell("bobbin sim t.swf --cluster 1G,1 --html -");
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_THAT(ran.err, HasSubstr("skipped 4 jobs, such as job 1 (line 2)"));
  EXPECT_THAT(ran.out, HasSubstr("skipped 4 jobs"));
}

TEST_F(SimTrace, misuse_is_explained_and_costs_no_file) {
  work().write("old.html", "earlier");
  work().write("conf/bobbin.toml", "# mine");
  for (const auto& [words, cause] : std::vector<std::pair<std::string, std::string>>{
           {"absent --html old.html --csv new", "absent"},
           {"t.swf --html old.html --policy fiar", "--policy: "},
           {"t.swf --polcy fair", "did you mean --policy?"},
           {"t.swf --policy fifo fair", "'fair' follows no option"},
           {"t.swf --load 0", "--load: '0' is not a number from"},
           {"t.swf --load nan", "--load: 'nan'"},
           {"t.swf --json=yes", "--json takes no value"},
           {"t.swf --nodes 1e3", "--nodes: open 1e3"},
           {"t.swf --seed -1", "--seed: '-1'"},
           {"t.swf --seed 1 --seed 2", "--seed is given twice"},
           {"t.swf --nodes 50001", "from 1 to 50000"},
           {"t.swf --nodes 9 --cluster 8G,8", "give the size of each with --node-size"},
           {"t.swf --node-size 8G", "--node-size: '8G'"},
           {"t.swf --cluster 8G,8 --carve core", "leave out --cluster"},
           {"t.swf --replay new", "--replay is for --script"},
           {"t.swf --csv --json", "--csv needs a value"},
           {"t.swf --csv - --json", "both want standard output"},
           {"t.swf --csv new --html ./t.swf", "would overwrite the input t.swf"},
           {"- --log t.swf < t.swf", "would overwrite standard input"},
           {"t.swf --conf conf --csv conf/bobbin.toml", "would overwrite the input"},
           {"t.swf --csv new --html ./new", "would overwrite the file of --csv"},
           {"absent --html no/such.html", "--html: open no/such.html"},
           {"t.swf --csv - > /dev/full", "no space left"},
           {"t.swf --html /dev/full > /dev/null", "--html: write /dev/full"},
           {"t.swf --log /dev/full > /dev/null", "--log: write /dev/full"},
       }) {
    const Ran ran = shell("bobbin sim " + words);
    EXPECT_EQ(ran.status, 125) << words << ran;
    EXPECT_EQ(ran.out, "") << words;
    EXPECT_THAT(ran.err, HasSubstr(cause)) << words;
  }
  EXPECT_EQ(shell("ls").out, "conf\nold.html\nt.swf\n");
  EXPECT_EQ(file("t.swf"), kLog);
  EXPECT_EQ(file("old.html"), "earlier");
}

// Of each job, from the tries that the server recorded.
struct Recorded {
  std::vector<double> walls_s;
  double core_seconds = 0;

  [[nodiscard]] double sum_s() const {
    return std::accumulate(walls_s.begin(), walls_s.end(), 0.0);
  }
};

Recorded recorded(std::uint64_t job) {
  Recorded all;
  auto server = am::Connection::open({.start_server = false});
  const auto tries = server->call<control::Tries>(
      control::ListTries{.job = {job}, .which = control::ListTries::Which::kAll});
  for (const control::TryRecord& each : tries->ended) {
    all.walls_s.push_back(std::chrono::duration<double>(each.exit.wall_time).count());
    all.core_seconds += all.walls_s.back() * static_cast<double>(each.size.millicores()) / kMilli;
  }
  return all;
}

TEST_F(SimTrace, history_is_played_with_its_sizes_limits_and_dependencies) {
  EXPECT_THAT(shell("bobbin sim --history 7d").err, HasSubstr("there is no history yet"));
  const Ran ran = shell(R"(set -e
      bobbin submit --hold -c 0.25 -j 1 -- sleep ::: 0.03 0.01 0.02
      bobbin submit --after 1 -c 0.5 --retries 1 -- sh -c 'sleep 0.01; mkdir tried && exit 1; :'
      bobbin submit --hold -- true
      bobbin release 1
      bobbin wait 2)");
  ASSERT_EQ(ran.status, 0) << ran;
  enter();
  const Recorded sweep = recorded(1);
  const Recorded retried = recorded(2);
  ASSERT_EQ(sweep.walls_s.size(), 3);
  ASSERT_EQ(retried.walls_s.size(), 2);

  // The load takes away the time between the submissions.
  const nlohmann::json run = json_of("--history 1h --load 1e9");
  EXPECT_EQ(run["jobs"], 2);
  EXPECT_EQ(run["tasks"], 4);
  EXPECT_EQ(run["skipped"], 1);
  EXPECT_NEAR(run["makespan_s"].get<double>(), sweep.sum_s() + retried.sum_s(), 1e-5);
  EXPECT_NEAR(run["core_seconds"].get<double>(), sweep.core_seconds + retried.core_seconds, 1e-5);

  const Ran table = shell("bobbin sim --history all");
  EXPECT_THAT(table.out, HasSubstr("from the server"));
  EXPECT_THAT(table.err, HasSubstr("skipped job 3: it has run no task"));
  EXPECT_THAT(shell("bobbin sim --history 7").err, HasSubstr("'7' has no unit"));
  EXPECT_THAT(shell("bobbin sim --history 7d t.swf").err, HasSubstr("'t.swf' follows no option"));
}

}  // namespace
}  // namespace bobbin::testing
