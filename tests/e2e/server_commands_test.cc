// status, cancel, nodes, doctor and stop, as a user or a script meets them.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/sandbox.h"

namespace bobbin::testing {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::AnyOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class ServerCommands : public EndToEnd {
 protected:
  json ask(std::vector<std::string> arguments) {
    arguments.emplace_back("--json");
    const Ran ran = bobbin(std::move(arguments));
    EXPECT_EQ(ran.status, 0) << ran;
    return json::parse(ran.out);
  }

  // A job whose one task takes every core and runs until it is stopped.
  Process start_hog(const std::string& work = "exec sleep infinity") {
    Process hog = start_bobbin({"run", "-c", "all", "-m", "200M", "--name", "hog", "--", "sh", "-c",
                                "echo $$ >pid; " + work});
    EXPECT_TRUE(wait_until([&] { return hog_task() != 0 || !hog.running(); }));
    return hog;
  }
  pid_t hog_task() { return static_cast<pid_t>(std::atol(contents(work() / "pid").c_str())); }
};

TEST_F(ServerCommands, help_version_and_slips_need_no_server) {
  EXPECT_THAT(bobbin({"--version"}).out, StartsWith("bobbin " BOBBIN_VERSION));
  EXPECT_THAT(bobbin({"--help"}).out, ContainsRegex("Examples:.*bobbin run.*Commands:"));
  for (const char* command :
       {"run", "status", "cancel", "nodes", "doctor", "serve", "stop", "why", "queues", "admin"}) {
    const Ran ran = bobbin({"help", command});
    EXPECT_EQ(ran.status, 0) << ran;
    EXPECT_THAT(ran.out, HasSubstr(std::string("bobbin ") + command));
  }
  const std::pair<std::vector<std::string>, const char*> slips[] = {
      {{}, "Commands:"},
      {{"stauts"}, "did you mean 'status'?"},
      {{"gzip\x1b", "a"}, "'gzip\\x1b' is not a command; put 'run --' before a program"},
      {{"status", "--jsno"}, "see 'bobbin status --help'"},
      {{"status", "1", "2"}, "see 'bobbin status --help'"},
      {{"status", "12.7"}, "name its job, 12"},
      {{"cancel"}, "no job is named"},
      {{"cancel", "all"}, "'all' is not a job's id"},
      {{"cancel", "0"}, "'0' is not a job's id"},
      {{"nodes", "--carve", "ring"}, "use numa, l3, core or machine"},
      {{"serve", "--craze"}, "see 'bobbin serve --help'"},
  };
  for (const auto& [words, remedy] : slips) {
    const Ran ran = bobbin(words);
    EXPECT_EQ(ran.status, 125) << ran;
    EXPECT_EQ(ran.out, "");
    EXPECT_THAT(ran.err, HasSubstr(remedy));
  }
  EXPECT_FALSE(exists(home()));
}

TEST_F(ServerCommands, status_cancel_and_stop_start_no_server) {
  EXPECT_EQ(ask({"status"}), json::array());
  EXPECT_EQ(ask({"stop"})["stopped"], false);
  for (const char* command : {"status", "cancel"}) {
    const Ran ran = bobbin({command, "3"});
    EXPECT_EQ(ran.status, 125);
    EXPECT_THAT(ran.err, HasSubstr("there is no job 3"));
  }
  EXPECT_FALSE(exists(home()));
}

TEST_F(ServerCommands, status_counts_a_jobs_tasks) {
  ASSERT_EQ(bobbin({"run", "--name", "caf\xe9\x1b[2J", "--", "test", "{}", "=", "a", ":::", "a",
                    "b", "a"})
                .status,
            1);
  json job = ask({"status", "1"});
  EXPECT_EQ(job["id"], 1);
  EXPECT_EQ(job["state"], "failed");
  EXPECT_EQ(
      job["tasks"],
      json({{"total", 3}, {"succeeded", 2}, {"failed", 1}, {"cancelled", 0}, {"running", 0}}));
  EXPECT_EQ(ask({"status"}).size(), 1U);
  EXPECT_THAT(bobbin({"status"}).out, AllOf(ContainsRegex("1 +failed +root.default +3/3 +1 +0"),
                                            HasSubstr("caf\\xe9\\x1b[2J")));
  EXPECT_EQ(bobbin({"status", "2"}).status, 125);
  EXPECT_EQ(bobbin({"cancel", "1"}).out, "job 1 had already failed\n");
  EXPECT_THAT(shell("bobbin status >/dev/full").err, HasSubstr("no space left"));
}

TEST_F(ServerCommands, status_says_why_a_job_waits_and_cancel_makes_room) {
  Process hog = start_hog();
  Process next = start_bobbin({"run", "--", "echo", "my turn"});
  ASSERT_TRUE(wait_until([&] { return !ask({"status"})[1]["waits"].is_null(); }));
  EXPECT_EQ(ask({"status", "2"})["state"], "waiting");
  EXPECT_THAT(bobbin({"status"}).out, ContainsRegex("2 +waiting.*\n +waits: .*cores"));

  const Ran cancelled = bobbin({"cancel", "99", "1"});
  EXPECT_EQ(cancelled.status, 125) << "one id is unknown";
  EXPECT_THAT(cancelled.err, HasSubstr("99"));
  EXPECT_EQ(cancelled.out, "job 1 is cancelled\n");
  EXPECT_FALSE(is_alive(hog_task()));
  EXPECT_NE(hog.wait().status, 0);
  EXPECT_EQ(next.wait().out, "my turn\n");
  EXPECT_EQ(ask({"cancel", "1"})[0]["state"], "cancelled");
}

TEST_F(ServerCommands, nodes_lists_a_carved_machine) {
  json nodes = ask({"nodes", "--topology", "package:2 numa:1 core:2 pu:1"});
  ASSERT_EQ(nodes.size(), 2U);
  EXPECT_EQ(nodes[1]["name"], "node1");
  EXPECT_EQ(nodes[1]["cpus"], json({2, 3}));
  EXPECT_EQ(nodes[1]["numa"], json::array({1}));
  EXPECT_GT(nodes[1]["memory_mb"], 0);
  EXPECT_THAT(bobbin({"nodes"}).out, ContainsRegex("node1 +RUNNING +2-3 +1 +0 +0.0 / 0 / 2"));
}

TEST_F(ServerCommands, nodes_shows_what_is_used_against_what_is_granted) {
  configure("machine.carve = 'machine'\nisolation.report_interval = '50ms'");
  const Process hog = start_hog("while :; do :; done");
  json node;
  EXPECT_TRUE(wait_until([&] {
    node = ask({"nodes"})[0];
    return node["used"]["cores"] > 0;
  }));
  EXPECT_EQ(node["tasks"], 1);
  EXPECT_EQ(node["granted"], json({{"cores", node["cores"]}, {"memory_mb", 200}}));
  EXPECT_LT(node["used"]["memory_mb"], 200);
}

TEST_F(ServerCommands, doctor_names_the_level_the_server_and_what_is_wrong_with_the_settings) {
  configure("[machine]\ncarv = 'core'");
  const std::string slip =
      "bobbin.toml:2: machine.carv: unknown key, ignored; did you mean machine.carve?";
  EXPECT_THAT(bobbin({"nodes"}).err, HasSubstr(slip)) << "whoever starts the server is told";
  EXPECT_EQ(bobbin({"nodes"}).err, "");
  json report = ask({"doctor"});
  EXPECT_THAT(report["isolation"].get<std::string>(), AnyOf("cgroup", "tracked", "process"));
  EXPECT_EQ(report["server_pid"], server_pid());
  EXPECT_EQ(report["warnings"].size(), 1U);
  EXPECT_THAT(bobbin({"doctor"}).out, HasSubstr(slip));
  EXPECT_TRUE(wait_until([&] {  // file times move in ticks of some milliseconds
    configure("");
    return bobbin({"doctor"}).out.find("has changed since") != std::string::npos;
  }));
}

TEST_F(ServerCommands, stop_refuses_while_a_job_runs_unless_forced) {
  Process hog = start_hog();
  const pid_t server = server_pid();
  const Ran refused = bobbin({"stop"});
  EXPECT_EQ(refused.status, 125);
  EXPECT_THAT(refused.err, HasSubstr("--force"));
  EXPECT_TRUE(is_alive(hog_task()));

  EXPECT_EQ(ask({"stop", "--force"}), json({{"stopped", true}, {"server_pid", server}}));
  EXPECT_FALSE(is_alive(server));
  EXPECT_FALSE(is_alive(hog_task()));
  EXPECT_NE(hog.wait().status, 0);
}

}  // namespace
}  // namespace bobbin::testing
