#include <nlohmann/json.hpp>

#include "tests/support/sandbox.h"

namespace bobbin::testing {
namespace {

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
           {"", "--script is missing"},
           {"s", "name a scenario with --script"},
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

}  // namespace
}  // namespace bobbin::testing
