#include "core/config/settings.h"

#include <gmock/gmock.h>

#include "core/config/flags.h"
#include "core/config/paths.h"
#include "tests/support/sandbox.h"

namespace bobbin {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

class Config : public testing::EndToEnd {
 protected:
  Config() { enter(); }

  Settings load(std::string_view toml, const control::ServerFlags& flags = {}) {
    configure(toml);
    const auto settings = load_settings(flags);
    EXPECT_TRUE(settings) << settings.error().text();
    return settings ? *settings : Settings();
  }

  std::string refusal(std::string_view toml, const control::ServerFlags& flags = {}) {
    configure(toml);
    const auto settings = load_settings(flags);
    if (settings) return "accepted";
    EXPECT_NE(settings.error().remedy, "") << settings.error().what;
    return settings.error().text();
  }
};

TEST_F(Config, every_key_reaches_its_setting) {
  const Settings settings = load(R"(
    [machine]
    carve = "L3"
    topology = "numa:2 core:4 pu:1"
    memory = "1.5G"
    node_memory = "2G"
    node_cores = 7
    [resources]
    network-mbit = 10_000
    licences = 4
    [isolation]
    level = "process"
    max_processes = 99
    kill_grace = "2s"
    report_interval = "3s"
    node_retry = "4m"
    scratch = "/scratch/a b"
    [scheduler]
    policy = "fifo"
    node_timeout = "0:05:00"
    container_expiry = "6s"
    stall_timeout = "70ms"
    [server]
    idle_exit = "8h"
  )");
  EXPECT_THAT(settings.machine,
              FieldsAre(Carve::kL3, 0, "numa:2 core:4 pu:1", 1536,
                        ElementsAre(FieldsAre("licences", 4), FieldsAre("network-mbit", 10000)),
                        2048, 7, false, false, 0, ElementsAre(), std::nullopt, ElementsAre(), ""));
  EXPECT_THAT(settings.isolation,
              FieldsAre(IsolationLevel::kProcess, 99, 2s, 3s, 4min, "/scratch/a b"));
  EXPECT_THAT(settings.scheduler, FieldsAre("fifo", ::testing::HasSubstr("scheduler.policy"),
                                            IsEmpty(), IsEmpty(), 5min, 6s, 70ms));
  EXPECT_EQ(settings.idle_exit, 8h);
  EXPECT_THAT(settings.flags, FieldsAre(*real_path(conf()), "l3", "", "numa:2 core:4 pu:1",
                                        "process", "2048M", "7"));
  EXPECT_THAT(settings.warnings, IsEmpty());
}

TEST_F(Config, queues_nest_with_or_without_the_root) {
  const Settings settings = load(R"(
    [queues.lab]
    weight = 3
    [queues.lab.urgent]
    weight = 0.5
    [queues.root.batch.night]
  )");
  EXPECT_THAT(settings.scheduler.queues,
              ElementsAre(FieldsAre("root.lab", 3), FieldsAre("root.lab.urgent", 0.5),
                          FieldsAre("root.batch", 1), FieldsAre("root.batch.night", 1)));
  EXPECT_THAT(settings.warnings, IsEmpty());
}

TEST_F(Config, every_change_but_to_queues_needs_a_restart) {
  const Settings before = load("");
  const std::pair<std::string, const char*> changes[] = {
      {"machine.carve", "= 'l3'"},
      {"machine.nodes", "= 2"},
      {"machine.topology", "= 'core:2'"},
      {"machine.memory", "= '1G'"},
      {"resources", ".a = 1"},
      {"isolation.level", "= 'process'"},
      {"isolation.max_processes", "= 9"},
      {"isolation.kill_grace", "= '7s'"},
      {"isolation.report_interval", "= '7s'"},
      {"isolation.node_retry", "= '7s'"},
      {"isolation.scratch", "= '/a'"},
      {"scheduler.policy", "= 'fifo'"},
      {"scheduler.node_timeout", "= '7s'"},
      {"scheduler.container_expiry", "= '7s'"},
      {"scheduler.stall_timeout", "= '7s'"},
      {"labels", ".a.nodes = [0]"},
      {"server.idle_exit", "= '7s'"},
  };
  for (const auto& [key, rest] : changes) {
    EXPECT_THAT(changes_needing_restart(before, load(key + rest)), ElementsAre(key));
  }
  EXPECT_THAT(changes_needing_restart(before, load("[queues.a]")), IsEmpty());
}

TEST_F(Config, a_file_saved_on_windows_reads_as_a_clean_one) {
  const Settings settings = load("\xEF\xBB\xBF[machine]\r\nnodes = 3 \r\n\r\nmemory = '2G'");
  EXPECT_EQ(settings.machine.nodes, 3U);
  EXPECT_EQ(settings.machine.memory_mb, 2048);
}

TEST_F(Config, a_bad_value_is_refused_with_its_line_and_a_remedy) {
  const std::pair<const char*, const char*> cases[] = {
      {"[machine]\nmemory = 4G", "in straight quotes"},
      {"[machine]\nmemory = 4096", "machine.memory: the size '4096' has no unit; write 4096M"},
      {"[machine]\ncarve = 'socket'", "use numa, l3, core or machine"},
      {"[machine]\ncarve = ['l3']", "expected text"},
      {"[machine]\nnodes = -1", "not a usable number of nodes"},
      {"[machine]\nnodes = 2\ncarve = 'l3'", "keep only one"},
      {"[machine]\ntopology = 'absent.xml'", "open absent.xml: no such file"},
      {"\nisolation = 'cgroup'", "write [isolation]"},
      {"[isolation]\nmax_processes = 1.5", "a whole number from 1"},
      {"[isolation]\nmax_processes = true", "a whole number from 1"},
      {"[isolation]\nscratch = '~/tmp'", "not an absolute path"},
      {"[isolation]\nreport_interval = '2m'", "would be lost after 1m"},
      {"[scheduler]\nnode_timeout = '1s'", "would be lost after 1s"},
      {"[server]\nidle_exit = 30", "has no unit"},
      {"[resources]\nmemory = 4", "bobbin counts this itself"},
      {"[resources]\nz = 1\na = 1\nb = 1\nc = 1\nd = 1\ne = 1\nf = 1", "more than 6"},
      {"[queues]\nlab = 3", "write [queues.lab]"},
      {"[queues.a]\nweight = 0", "from 0.001"},
      {"[queues.a]\nweight = nan", "from 0.001"},
      {"[queues.a]\nweight = '2'", "without quotes"},
      {"\n[queues.'a.b']", "not a usable name"},
      {"[queues.a]\n[queues.root.a]", "described twice"},
      {"\n[labels.gpu]", "this label has no nodes"},
      {"[labels.gpu]\nnodes = 'node1'", "not a list of names"},
      {"[labels.gpu]\nnodes = [1.5]", "not a list of names"},
      {"[labels.gpu]\nexclusive = 'no'", "write true or false"},
      {"labels.a.nodes = [1]\nlabels.b.nodes = ['node1']", "node1 also has the label a"},
  };
  for (const auto& [toml, words] : cases) {
    EXPECT_THAT(refusal(toml), AllOf(HasSubstr("bobbin.toml:2: "), HasSubstr(words))) << toml;
  }
  EXPECT_THAT(refusal(std::string_view("\xFF\xFE[\0a\0]\0", 8)), HasSubstr("UTF-8"));
}

TEST_F(Config, an_unknown_key_warns_with_the_nearest_known_one) {
  const Settings settings = load(
      "policy = 'fifo'\n[machine]\nmemroy = '1G'\nnodes = 2\n[sheduler]\n"
      "[queues.a]\nwieght = 2\n[server]\ncolour = 1");
  const auto warning = [](const char* where, const char* advice) {
    return AllOf(HasSubstr(where), HasSubstr(advice));
  };
  EXPECT_THAT(settings.warnings,
              UnorderedElementsAre(warning(":1: policy:", "did you mean scheduler.policy?"),
                                   warning(":3: machine.memroy:", "did you mean machine.memory?"),
                                   warning(":5: sheduler:", "did you mean scheduler?"),
                                   warning(":7: queues.a.wieght:", "mean queues.a.weight?"),
                                   warning(":9: server.colour:", "configuration.md")));
  EXPECT_EQ(settings.machine.nodes, 2U);
}

TEST_F(Config, flags_override_the_file) {
  const Settings carved = load("machine.nodes = 4\nisolation.level = 'cgroup'",
                               {.carve = "core", .isolation = "tracked"});
  EXPECT_EQ(carved.machine.carve, Carve::kCore);
  EXPECT_EQ(carved.machine.nodes, 0U);
  EXPECT_EQ(carved.isolation.level, IsolationLevel::kTracked);
  EXPECT_THAT(load("machine.carve = 'l3'", {.nodes = "02"}).flags,
              FieldsAre(*real_path(conf()), "", "2", "", "", "", ""));
}

TEST_F(Config, conf_names_another_folder_and_its_topology_lies_beside_it) {
  const std::string xml = work().write("other/machine.xml", "<topology/>");
  const std::string file = work().write("other/bobbin.toml", "machine.topology = 'machine.xml'");
  const Settings settings = load("machine.nodes = 4", {.conf = work() / "other/"});
  EXPECT_EQ(settings.machine.topology, *real_path(xml));
  EXPECT_EQ(settings.machine.nodes, 0U);
  EXPECT_EQ(load("machine.nodes = 4", {.conf = work().path()}).machine.nodes, 0U);
  EXPECT_THAT(refusal("", {.conf = file}), HasSubstr("not a directory; name the folder"));
}

TEST_F(Config, a_bad_flag_is_refused_by_name) {
  EXPECT_THAT(refusal("", {.conf = work() / "absent"}), HasSubstr("--conf: "));
  EXPECT_THAT(refusal("", {.carve = "ring"}), HasSubstr("--carve: 'ring'"));
  EXPECT_THAT(refusal("", {.nodes = "0"}), HasSubstr("--nodes: '0'"));
  EXPECT_THAT(refusal("", {.nodes = "2x"}), HasSubstr("--nodes: '2x'"));
  EXPECT_THAT(refusal("", {.topology = "a/b"}), HasSubstr("--topology: open a/b"));
  EXPECT_THAT(refusal("", {.isolation = "none"}), HasSubstr("--isolation: 'none'"));
  EXPECT_THAT(refusal("", {.carve = "l3", .nodes = "2"}), HasSubstr("give only one"));
}

TEST(ServerFlags, only_those_given_must_match_the_running_server) {
  const control::ServerInfo server{.flags = {.conf = "/c", .carve = "numa"},
                                   .isolation = IsolationLevel::kTracked};
  EXPECT_TRUE(check_server_has({}, server));
  EXPECT_TRUE(check_server_has({.carve = "numa", .isolation = "tracked"}, server));
  EXPECT_THAT(check_server_has({.carve = "l3"}, server).error().what,
              HasSubstr("has --carve numa"));
  EXPECT_THAT(check_server_has({.nodes = "2"}, server).error().what, HasSubstr("has no --nodes"));
  EXPECT_FALSE(check_server_has({.conf = "/d"}, server));
  EXPECT_FALSE(check_server_has({.isolation = "cgroup"}, server));
}

}  // namespace
}  // namespace bobbin
