// `bobbin bench` as a user runs it. These look at counts and shapes, and never at speed.
#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "tests/support/sandbox.h"

namespace bobbin::testing {
namespace {

using nlohmann::json;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class BenchCommand : public EndToEnd {
 protected:
  // Its scratch folders go in the working folder, where a leftover shows.
  [[nodiscard]] Process start_bench(const std::string& words) const {
    return start({{"bash", "-c", "exec bobbin bench " + words}, {"TMPDIR=" + work().path()}});
  }
  [[nodiscard]] Ran bench(const std::string& words) const { return start_bench(words).wait(); }

  [[nodiscard]] json figures(const std::string& words) const {
    const Ran ran = bench(words + " --json --seconds 0.02");
    EXPECT_EQ(ran.status, 0) << ran;
    return json::parse(ran.out);
  }

  void TearDown() override {
    EXPECT_TRUE(std::filesystem::is_empty(work().path()));
    EXPECT_EQ(server_pid(), 0) << "the user's own server plays no part";
  }
};

void expect_percentiles(const json& row) {
  EXPECT_GT(row.at("p50_us"), 0) << row;
  EXPECT_LE(row.at("p50_us"), row.at("p99_us")) << row;
}

TEST_F(BenchCommand, one_policy_on_one_workload_is_one_object_about_a_full_cluster) {
  const json row = figures("decisions --policy FIFO --workload medium");
  EXPECT_EQ(row.at("policy"), "fifo");
  EXPECT_EQ(row.at("threads"), 1);
  EXPECT_GT(row.at("decisions_per_s"), 0);
  EXPECT_GE(row.at("mean_grant_mb"), 1024);
  EXPECT_LE(row.at("mean_grant_mb"), 8192);
  EXPECT_GT(row.at("memory_used"), 0.8);
  EXPECT_LE(row.at("memory_used"), 1);
  EXPECT_GT(row.at("vcores_used"), 0);
  expect_percentiles(row);
}

TEST_F(BenchCommand, a_table_has_a_row_for_each_policy) {
  const Ran ran = bench("decisions --workload small --threads 2 --seconds 0.01");
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_THAT(ran.out, ContainsRegex("Policy +Workload +Threads +Decisions/s.*\n"
                                     "fifo +small +2 +[1-9][0-9,]* .*\n"
                                     "capacity +small +2 +[1-9][0-9,]* .*\n"
                                     "fair +small +2 +[1-9][0-9,]* .*\n$"));
}

// Each benchmark fails if its own counts do not add up.
TEST_F(BenchCommand, without_a_name_it_runs_them_all) {
  configure("this is not TOML, and is not read");
  const json all = figures("--policy capacity --workload small");
  ASSERT_EQ(all.size(), 4) << all;
  EXPECT_EQ(all.at("decisions").size(), 1);

  EXPECT_EQ(all.at("channel").back().at("condition"), "both asleep, every core busy");
  for (const json& row : all.at("channel")) expect_percentiles(row);

  ASSERT_EQ(all.at("masters").size(), 1);
  EXPECT_GT(all.at("masters")[0].at("in_process_per_s"), 0);
  EXPECT_GT(all.at("masters")[0].at("decisions_per_s"), 0);
  expect_percentiles(all.at("masters")[0]);

  ASSERT_EQ(all.at("launch").size(), 2);
  EXPECT_EQ(all.at("launch")[0].at("ratio"), 1);
  EXPECT_EQ(all.at("launch")[1].at("runner"), "bobbin run");
  EXPECT_GT(all.at("launch")[1].at("tasks_per_s"), 0);
}

TEST_F(BenchCommand, masters_run_under_fair_whatever_the_users_name) {
  const json row = figures("masters --policy fair");
  EXPECT_EQ(row.at("policy"), "fair");
  EXPECT_GT(row.at("in_process_per_s"), 0);
}

TEST_F(BenchCommand, an_interrupt_leaves_no_server_and_no_folder) {
  Process running = start_bench("channel --seconds 600");
  ASSERT_TRUE(wait_until([&] { return running.err().find("round trips") != std::string::npos; }));
  const auto servers = [&] { return run({{"pgrep", "-f", "bobbind .*" + work().path()}}).out; };
  EXPECT_EQ(lines(servers()).size(), 2);  // with its standby
  running.signal(SIGINT);
  EXPECT_EQ(running.wait().status, 130);
  EXPECT_EQ(servers(), "");
}

TEST_F(BenchCommand, misuse_is_explained) {
  for (const auto& [words, cause] : std::vector<std::pair<std::string, std::string>>{
           {"decision", "'decision' is not one of decisions, channel, masters, launch"},
           {"--policy drf", "--policy: 'drf' is not one of fifo, capacity, fair"},
           {"--workload Huge", "'Huge' is not one of small, medium, large"},
           {"--threads 0", "--threads: '0' is not a number from 1 to 255"},
           {"--seconds 1m", "--seconds: '1m' is not a number"},
           {"--seconds nan", "--seconds: 'nan' is not a number"},
           {"launch --policy fair", "--policy is only for decisions and masters"},
           {"masters --threads 2", "--threads is only for decisions"},
           {"launch channel", "channel"},
       }) {
    const Ran ran = bench(words);
    EXPECT_EQ(ran.status, 125) << words << ran;
    EXPECT_EQ(ran.out, "");
    EXPECT_THAT(ran.err, HasSubstr(cause));
  }
  EXPECT_THAT(shell("TMPDIR=$PWD/absent bobbin bench").err, HasSubstr("set TMPDIR"));
  EXPECT_THAT(bench("--help").out, HasSubstr("--workload NAME"));
}

}  // namespace
}  // namespace bobbin::testing
