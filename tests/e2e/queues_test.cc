// Hadoop's files in a real server: the tree, admission, shares, preemption, labels and `why`.
#include "tests/e2e/queues_support.h"

namespace bobbin::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;
using Queues = SiteTest;

TEST_F(Queues, a_folder_is_checked_without_a_server) {
  work().write("etc/capacity-scheduler.xml",
               properties("yarn.scheduler.capacity.",
                          {"root.queues=prod,dev", "root.prod.capacity=40", "root.dev.capacity=60",
                           "root.dev.maximum-capacity=75", "root.dev.queues=eng,sci",
                           "root.dev.eng.capacity=33.333", "root.dev.sci.capacity=66.667",
                           "root.prod.maximum-capacty=50"}));
  const Words check{"queues", "--conf", "etc", "--cluster", "102400M,100"};
  const json all = ask(check);
  Words paths;
  for (const json& queue : all) paths.push_back(queue["path"]);
  ASSERT_EQ(paths, (Words{"root", "root.prod", "root.dev", "root.dev.eng", "root.dev.sci"}));
  EXPECT_EQ(all[2]["leaf"], false);
  EXPECT_EQ(all[3]["leaf"], true);
  EXPECT_NEAR(all[3]["guaranteed_pct"], 19.9998, 0.00002);
  EXPECT_NEAR(all[3]["max_pct"], 75, 0.00002);
  EXPECT_EQ(all[1]["guaranteed"]["memory_mb"], 40960);

  const Ran ran = bobbin(check);
  EXPECT_THAT(ran.out, AllOf(StartsWith("capacity policy: 100 cores and 100G\n"),
                             ContainsRegex("\n  dev +60% +60c +60G +75% +100c +75G")));
  EXPECT_THAT(ran.err, ContainsRegex("capacity-scheduler.xml:9: .*maximum-capacity"));

  work().write("etc/bobbin.toml", "machine.topology = 'core:5 pu:1'\nmachine.memory = '500M'");
  EXPECT_THAT(answer({"queues", "--conf", "etc"}), ContainsRegex("prod +40% +2c +200M"));
  EXPECT_FALSE(exists(home()));
  answer({"nodes"});
  EXPECT_THAT(answer({"queues", "--conf", "etc"}), HasSubstr("prod")) << "whatever server runs";
}

TEST_F(Queues, a_rejected_file_is_named_by_the_check_and_to_whoever_starts_the_server) {
  capacity({"root.queues=a,b", "root.a.capacity=50", "root.b.capacity=half"});
  for (const Words& words :
       {Words{"queues", "--conf", conf(), "--cluster", "8G,8"}, Words{"queues", "--conf", conf()},
        Words{"queues"}, Words{"run", "-q", "a", "--", "touch", "ran"}}) {
    EXPECT_THAT(refusal(words), AllOf(HasSubstr("capacity-scheduler.xml:4: "), HasSubstr("root.b"),
                                      HasSubstr("half")));
  }
  EXPECT_FALSE(exists(work() / "ran"));
}

TEST_F(Queues, slips_get_their_remedy) {
  const std::pair<Words, const char*> slips[] = {
      {{"queues", "--cluster", "100G"}, "as in 102400M,100"},
      {{"queues", "--cluster", "102400,100"}, "has no unit"},
      {{"queues", "--cluster", "1G,0"}, "--cluster: "},
      {{"queues", "--conf", "absent"}, "absent: no such file"},
      {{"queues", "root"}, "see 'bobbin queues --help'"},
      {{"why"}, "ID is required"},
      {{"why", "7"}, "there is no job 7: no server is running"},
      {{"admin"}, "choose reload, restart, drain, restore, move, priority, lose"},
      {{"admin", "drian"}, "did you mean 'drain'?"},
      {{"admin", "drain"}, "NODE is required"},
      {{"admin", "move", "1"}, "QUEUE is required"},
      {{"admin", "priority", "1", "high"}, "write a whole number"},
  };
  for (const auto& [words, remedy] : slips) EXPECT_THAT(refusal(words), HasSubstr(remedy));
  EXPECT_THAT(answer({"help", "admin", "drain"}), HasSubstr("--wait"));
  EXPECT_FALSE(exists(home()));
}

TEST_F(Queues, many_warnings_take_three_lines_of_a_run_and_doctor_has_them_all) {
  Words settings{"root.queues=default", "root.default.capacity=100"};
  for (const char* key : {"colour", "flavour", "odour", "texture", "timbre"}) {
    settings.push_back(std::string("root.default.") + key + "=1");
  }
  capacity(settings);
  const Ran first = bobbin({"run", "--", "true"});
  EXPECT_EQ(first.status, 0);
  EXPECT_EQ(lines(first.err).size(), 3U) << first;
  EXPECT_THAT(first.err, EndsWith("3 more warnings; 'bobbin doctor' lists them\n"));
  EXPECT_EQ(bobbin({"run", "--", "true"}).err, "");
  const json report = ask({"doctor"});
  EXPECT_EQ(report["policy"], "capacity");
  EXPECT_EQ(report["warnings"].size(), 5U);
}

TEST_F(Queues, both_files_name_resources_in_one_list) {
  set("[resources]\n'example.org/licences' = 6");
  fair("");
  write("resource-types.xml", properties("yarn.", {"resource-types=fpga,example.org/licences"}));
  const json report = ask({"doctor"});
  EXPECT_EQ(report["resources"], json({{"example.org/licences", 6}, {"fpga", 0}}));
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("fpga, and this machine has none"));
}

TEST_F(Queues, the_rules_place_or_refuse_a_job_before_anything_starts) {
  const std::string group = lines(shell("id -gn \"$(id -un)\"").out).at(0);
  capacity({"root.queues=default,ours,shut,closed", "root.default.capacity=1w",
            "root.ours.capacity=1w", "root.shut.capacity=1w", "root.closed.capacity=1w",
            "root.ours.maximum-applications=1", "root.shut.state=STOPPED",
            "root.acl_submit_applications= ", "root.acl_administer_queue= ",
            "root.ours.acl_submit_applications= " + group, "root.shut.acl_submit_applications=*",
            "queue-mappings=g:" + group + ":ours"});
  site({"acl.enable=true", "admin.acl=etl"});
  const Process mapped = sweep({}, 1);
  EXPECT_EQ(ask({"status", "1"})["queue"], "root.ours");
  for (const auto& [queue, cause] : {std::pair{"ours", "maximum-applications"},
                                     {"shut", "root.shut is stopped"},
                                     {"closed", "acl_submit_applications"},
                                     {"absent", "absent"}}) {
    EXPECT_THAT(refusal({"run", "-q", queue, "--", "touch", "ran"}), HasSubstr(cause));
  }
  EXPECT_FALSE(exists(work() / "ran"));
  EXPECT_EQ(ask({"status"}).size(), 1U);
  EXPECT_THAT(answer({"queues"}), ContainsRegex("shut [^\n]*STOPPED"));
}

TEST_F(Queues, a_priority_is_the_queues_unless_given_and_a_change_to_it_is_told) {
  capacity({"root.queues=default,even", "root.default.capacity=50", "root.even.capacity=50",
            "root.default.default-application-priority=3", "root.even.ordering-policy=fair"});
  site({"cluster.max-application-priority=5"});
  const std::tuple<Words, int, const char*> cases[] = {
      {{}, 3, ""},
      {{"--priority", "0"}, 0, ""},
      {{"--priority", "9"}, 5, "the priority is 5, not 9"},
      {{"--priority", "2", "-q", "even"}, 2, "the ordering-policy of root.even ignores it"},
  };
  for (auto [words, priority, remark] : cases) {
    words.insert(words.begin(), "run");
    words.emplace_back("true");
    const Ran ran = bobbin(words);
    EXPECT_EQ(ran.status, 0) << ran;
    EXPECT_THAT(ran.err, HasSubstr(remark));
    EXPECT_EQ(ran.err.empty(), *remark == '\0') << ran;
    EXPECT_EQ(ask({"status"}).back()["priority"], priority);
  }
}

TEST_F(Queues, why_names_the_setting_and_a_run_points_to_it) {
  BOBBIN_REQUIRE_TOOL("script");
  capacity({"root.queues=default,other", "root.default.capacity=25", "root.other.capacity=75"});
  Process held =
      start({.arguments = {"script", "-qec", "bobbin run --array 1-8 sleep 1h", "/dev/null"},
             .keep_input_open = true});
  EXPECT_TRUE(wait_until([&] { return held.out().find("'bobbin why 1'") != std::string::npos; }))
      << held.out();
  EXPECT_THAT(answer({"why", "1"}),
              AllOf(ContainsRegex("^Job 1 runs . tasks, and its next waits: "),
                    HasSubstr("user-limit-factor")));
  EXPECT_THAT(ask({"why", "1"})["waits"].get<std::string>(), HasSubstr("user-limit-factor"));

  const Process content = sweep({"-q", "other"}, 1);
  ASSERT_TRUE(wait_until([&] { return running().at(1) == 1; }));
  EXPECT_EQ(answer({"why", "2"}),
            "Job 2 waits for nothing: it runs 1 task and asks for no more.\n");
  EXPECT_EQ(ask({"why", "2"})["waits"], json());
  answer({"cancel", "1"});
  EXPECT_THAT(answer({"why", "1"}), StartsWith("Job 1 waits for nothing: it was cancelled after "));
  EXPECT_THAT(refusal({"why", "3"}), HasSubstr("knows no job 3"));
}

TEST_F(Queues, a_run_inside_a_task_is_not_held_to_the_queues_limits_again) {
  capacity({"root.queues=lab", "root.lab.capacity=100"});
  EXPECT_EQ(answer({"run", "-q", "lab", "--", "bobbin", "run", "--", "echo", "inside"}),
            "inside\n");
}

TEST_F(Queues, an_exclusive_label_with_its_own_queue_is_a_second_partition) {
  set("[labels.gpu]\nnodes = ['node1']");
  capacity({"root.queues=default,train", "root.default.capacity=100",
            "root.default.accessible-node-labels= ", "root.train.capacity=0",
            "root.train.maximum-capacity=0", "root.train.accessible-node-labels=gpu",
            "root.train.default-node-label-expression=gpu",
            "root.accessible-node-labels.gpu.capacity=100",
            "root.train.accessible-node-labels.gpu.capacity=100"});
  EXPECT_EQ(ask({"doctor"})["partitions"], 2);
  EXPECT_EQ(ask({"nodes"})[1]["label"], "gpu");
  EXPECT_THAT(answer({"nodes"}), ContainsRegex("node1 [^\n]* gpu\n"));

  const std::string script = "echo $BOBBIN_NODE; " + until_exists("go");
  Process plain = sweep({}, 6, script);
  ASSERT_TRUE(come_to_run({4})) << "the label's idle node is not lent";
  Process labelled = sweep({"-q", "train"}, 6, script);
  ASSERT_TRUE(come_to_run({4, 4}));
  EXPECT_EQ(queue("root.train")["labels"]["gpu"]["used"]["cores"], 4);
  EXPECT_EQ(queue("root.train")["used"]["cores"], 0);
  EXPECT_THAT(answer({"queues"}), ContainsRegex("exclusive label gpu: 4 cores.*train +100% +4c"));
  EXPECT_THAT(refusal({"run", "--label", "gpu", "true"}), HasSubstr("gpu"));
  EXPECT_THAT(refusal({"admin", "move", "2", "default"}), HasSubstr("gpu"));
  EXPECT_EQ(answer({"admin", "drain", "node1"}), "node1 is draining: 4 tasks still to end\n");
  EXPECT_EQ(answer({"admin", "restore", "node1"}), "node1 is in service\n");

  touch("go");
  EXPECT_EQ(lines(plain.wait().out), Words(6, "node0"));
  EXPECT_EQ(lines(labelled.wait().out), Words(6, "node1"));
}

TEST_F(Queues, a_job_may_name_a_label_and_a_shared_one_is_lent) {
  set("[labels.fast]\nnodes = [0]\nexclusive = false");
  capacity({"root.queues=default", "root.default.capacity=100",
            "root.accessible-node-labels.fast.capacity=100",
            "root.default.accessible-node-labels.fast.capacity=100"});
  EXPECT_EQ(
      lines(answer({"run", "--label", "fast", "--array", "1-9", "--", "printenv", "BOBBIN_NODE"})),
      Words(9, "node0"));
  EXPECT_EQ(ask({"status", "1"})["label"], "fast");
  EXPECT_THAT(refusal({"run", "--label", "slow", "true"}), HasSubstr("slow"));
  const Process plain = sweep({}, 9);
  EXPECT_TRUE(come_to_run({0, 8}));
}

TEST_F(Queues, labels_that_cannot_work_are_named) {
  set("[labels.gpu]\nnodes = ['node1']");
  EXPECT_THAT(bobbin({"nodes"}).err, HasSubstr("bobbin.toml:4: labels.gpu.nodes: ignored"));
  EXPECT_THAT(answer({"nodes"}), Not(HasSubstr("gpu")));
  capacity({"root.queues=default", "root.default.capacity=100"});
  EXPECT_THAT(answer({"queues", "--conf", conf(), "--cluster", "8G,8"}),
              EndsWith("label gpu: no nodes in service\nno queue has a share of them\n"));
  set("[labels.gpu]\nnodes = ['node2']");
  EXPECT_THAT(refusal({"queues", "--conf", conf(), "--nodes", "2"}),
              AllOf(HasSubstr("bobbin.toml:4: labels.gpu.nodes: there is no node 'node2'"),
                    HasSubstr("node0 to node1")));
}

class Sharing : public SiteTest, public ::testing::WithParamInterface<std::string> {
 protected:
  // From a job's arrival until the first kill for it, at the least.
  static constexpr Duration kTimeout = 1500ms;

  // Two queues, weighted 1 and 3, of which either may use the whole machine.
  static void arrange(const Site& site, bool preempts) {
    const std::string on = preempts ? "true" : "false";
    if (GetParam() == "fair") {
      site.fair(
          "<queue name='small'><weight>1</weight></queue><queue name='large'><weight>3</weight>"
          "</queue><defaultFairSharePreemptionTimeout>1</defaultFairSharePreemptionTimeout>"
          "<defaultFairSharePreemptionThreshold>1</defaultFairSharePreemptionThreshold>");
      site.site({"scheduler.fair.preemption=" + on, "scheduler.fair.waitTimeBeforeKill=500",
                 "scheduler.fair.update-interval-ms=100"});
      return;
    }
    site.capacity({"root.queues=small,large", "root.small.capacity=1w", "root.large.capacity=3w",
                   "root.small.user-limit-factor=-1", "root.large.user-limit-factor=-1"});
    const std::string key = "resourcemanager.monitor.capacity.preemption.";
    site.site({"resourcemanager.scheduler.monitor.enable=" + on, key + "monitoring_interval=100",
               key + "max_wait_before_kill=1500", key + "total_preemption_per_round=1",
               key + "natural_termination_factor=1"});
  }
};

TEST_P(Sharing, sweeps_without_memory_get_cores_by_their_queues_weights) {
  arrange(*this, false);
  const Process small =
      sweep({"-q", "small"}, 30, "[ {} -le 8 ] || exec sleep infinity; " + until_exists("go"));
  ASSERT_TRUE(come_to_run({8})) << "an idle machine is all used";
  const Process large = sweep({"-q", "large"}, 30);
  EXPECT_EQ(queue("root.large")["jobs"], json({{"running", 0}, {"waiting", 1}}));
  EXPECT_THAT(answer({"why", "2"}), StartsWith("Job 2 waits: "));
  touch("go");
  ASSERT_TRUE(wait_until([&] { return ask({"status", "1"})["tasks"]["succeeded"] == 8; }));
  EXPECT_TRUE(come_to_run({2, 6}));
  EXPECT_EQ(queue("root.large")["used"], json({{"cores", 6}, {"memory_mb", 6144}}));
  EXPECT_EQ(queue("root")["jobs"]["running"], 2);
  EXPECT_THAT(answer({"queues"}),
              ContainsRegex("small +25% +(2c|-) +2G +100% +8c +8G +25% +2c +2G +1 +0"));
}

TEST_P(Sharing, preemption_frees_cores_after_its_timeout_and_costs_no_retry) {
  // The same without the switch. It starts first, and is looked at last.
  const Site control;
  arrange(control, false);
  const Process undisturbed = control.sweep({"-q", "small"}, 8);
  ASSERT_TRUE(control.come_to_run({8}));
  const Process starved = control.sweep({"-q", "large"}, 4);

  arrange(*this, true);
  Process small = sweep({"-q", "small"}, 8, "echo {} >>starts; " + until_exists("go"));
  ASSERT_TRUE(wait_until([&] { return lines(contents(work() / "starts")).size() == 8; }));
  const Instant arrival = now();
  Process large = sweep({"-q", "large"}, 4, "touch began; " + until_exists("go"));
  ASSERT_TRUE(wait_until([&] { return exists(work() / "began"); }));
  EXPECT_GE(now() - arrival, kTimeout);
  ASSERT_TRUE(come_to_run({4, 4}));

  touch("go");
  EXPECT_EQ(large.wait().status, 0);
  const Ran ran = small.wait();
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_GE(lines(contents(work() / "starts")).size(), 12U);
  EXPECT_EQ(ask({"status", "1"})["tasks"]["succeeded"], 8);
  EXPECT_EQ(control.running(), (std::vector{8, 0}));
}

TEST_P(Sharing, small_tasks_are_preempted_for_one_large_one_and_no_more_than_it_needs) {
  arrange(*this, true);
  Process small = sweep({"-q", "small"}, 12, "echo {} >>starts; " + until_exists("go"));
  ASSERT_TRUE(wait_until([&] { return lines(contents(work() / "starts")).size() == 8; }));
  Process large =
      sweep({"-q", "large", "-c", "4"}, 1, "echo $BOBBIN_CORES >began #{}\n" + until_exists("go"));
  ASSERT_TRUE(wait_until([&] { return contents(work() / "began") == "4\n"; }));
  ASSERT_TRUE(come_to_run({4, 1}));

  touch("go");
  EXPECT_EQ(large.wait().status, 0);
  const Ran ran = small.wait();
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_THAT(ran.err, HasSubstr("with 4 preemptions"));
  EXPECT_EQ(lines(contents(work() / "starts")).size(), 16U);
}

INSTANTIATE_TEST_SUITE_P(Policies, Sharing, ::testing::Values("fair", "capacity"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace bobbin::testing
