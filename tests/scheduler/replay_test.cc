// Whole replays of small traces, whose figures can be worked out by hand.
#include "scheduler/sim/replay/replay.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <list>
#include <random>
#include <sstream>

#include "scheduler/sim/trace/trace.h"
#include "tests/support/built.h"
#include "tests/support/hadoop_xml.h"
#include "tests/support/temp_dir.h"

namespace bobbin::sim {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::TempDir;

const std::string kPolicies[] = {"fifo", "share", "capacity", "fair", testing::sjf_plugin()};

struct Rigid {
  int submit_s = 0;
  int run_s = 0;
  int cores = 0;
  int queue = -1;
};

Trace swf(const std::vector<Rigid>& jobs) {
  std::string text = "; MaxProcs: 8\n";
  int id = 0;
  for (const Rigid& job : jobs) {
    text += fmt::format("{} {} -1 {} {} -1 -1 -1 -1 -1 1 1 -1 -1 {} -1 -1 -1\n", ++id, job.submit_s,
                        job.run_s, job.cores, job.queue);
  }
  return *parse_trace(text, "t");
}

std::string tasks(int count, int run_s, int memory_mb = 1024, const std::string& more = {}) {
  return fmt::format(R"({{"count": {}, "duration.ms": {}, "container.memory-mb": {}, {}}},)", count,
                     run_s * 1000, memory_mb, more);
}

std::string job(int submit_s, const std::string& queue, const std::string& tasks, int copies = 1) {
  return fmt::format(
      R"({{"job.start.ms": {}, "job.queue.name": "{}", "job.count": {}, "job.tasks": [{}]}})",
      submit_s * 1000, queue, copies, tasks);
}

Trace sls(const std::string& jobs) { return *parse_trace(jobs, "t"); }

// A gigabyte for each core, and two nodes in a rack.
ReplaySetup on(std::uint32_t nodes, int cores, const std::string& policy = "fifo",
               const std::string& folder = {}) {
  ReplaySetup setup{.rules = {.folder = folder, .policy = policy}};
  for (std::uint32_t i = 0; i < nodes; ++i) {
    setup.nodes.push_back({Resource::of(std::int64_t{cores} * 1024, cores * kMilli), i / 2});
  }
  return setup;
}

Outcome played(const Trace& trace, const ReplaySetup& setup) {
  Result<Outcome> outcome = replay(trace, setup);
  EXPECT_TRUE(outcome) << outcome.error().text();
  return *std::move(outcome);
}

// Seeded jobs of all widths, which keep the machine about full.
Trace busy_trace(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Rigid> jobs;
  for (int at = 0; jobs.size() < 300; at += static_cast<int>(random() % 200)) {
    jobs.push_back({at, (1 << random() % 10) - 1, 1 << random() % 4});
    jobs.back().run_s *= 2;
  }
  return swf(jobs);
}

TEST(ReplayWithBackfill, lowers_the_mean_wait_and_keeps_every_promise) {
  for (const char* policy : {"share", "capacity", "fair"}) {
    for (const std::uint32_t nodes : {1, 4}) {
      SCOPED_TRACE(fmt::format("{} on {} nodes", policy, nodes));
      const Trace trace = busy_trace(nodes);
      ReplaySetup setup = on(nodes, 8 / static_cast<int>(nodes), policy);
      const Figures alone = played(trace, setup).figures;
      setup.backfill = Backfill::kExact;
      const Figures filled = played(trace, setup).figures;
      EXPECT_EQ(filled.jobs, trace.jobs.size());
      EXPECT_LT(filled.mean_wait_s, alone.mean_wait_s);
      EXPECT_EQ(alone.promises_kept, 0);
      EXPECT_GT(filled.promises_kept, 10);
      EXPECT_EQ(filled.promises_broken, 0);
    }
  }
}

TEST(ReplayWithBackfill, goes_by_requested_times_if_told_to) {
  // The third job runs for 10 s, but asks for more than the 100 s until the second can start.
  const Trace trace = *parse_trace(
      "; MaxProcs: 8\n"
      "1 0 -1 100 4 -1 -1 -1 100 -1 1 1 -1 -1 -1 -1 -1 -1\n"
      "2 1 -1 100 8 -1 -1 -1 100 -1 1 1 -1 -1 -1 -1 -1 -1\n"
      "3 2 -1 10 4 -1 -1 -1 500 -1 1 1 -1 -1 -1 -1 -1 -1\n",
      "t");
  for (const auto& [backfill, start_s] :
       {std::pair{Backfill::kOff, 200}, {Backfill::kExact, 2}, {Backfill::kRequested, 200}}) {
    ReplaySetup setup = on(1, 8, "share");
    setup.backfill = backfill;
    const Outcome outcome = played(trace, setup);
    EXPECT_EQ(outcome.jobs[1].start_s, 100);
    EXPECT_EQ(outcome.jobs[2].start_s, start_s);
  }
}

ReplaySetup logged(ReplaySetup setup, std::string& log) {
  setup.log = [&log](std::string_view lines) {
    log += lines;
    return Status();
  };
  return setup;
}

std::vector<double> starts(const Outcome& outcome) {
  std::vector<double> all;
  all.reserve(outcome.jobs.size());
  for (const JobOutcome& each : outcome.jobs) all.push_back(each.start_s);
  return all;
}

std::string random_jobs(std::mt19937& random) {
  const auto below = [&](unsigned bound) { return static_cast<int>(random() % bound); };
  std::string text = R"({"num.nodes": 4, "num.racks": 2})";
  for (int jobs = 0; jobs < 25; ++jobs) {
    std::string list;
    for (int groups = below(4); groups >= 0; --groups) {
      const int node = below(4);
      std::string more = below(3) == 0 ? R"("container.type": "reduce",)" : "";
      if (below(2) == 0)
        more += fmt::format(R"("container.host": "/rack{}/node{}",)", node % 2, node);
      if (below(5) == 0) more += R"("container.request.delay": 4000,)";
      const int count = 1 + below(9);
      const int run_s = below(40);
      list += tasks(count, run_s, 1024 << below(3), more);
    }
    const int submit_s = below(300);
    text += job(submit_s, below(2) == 0 ? "a" : "b", list);
  }
  return text;
}

// Files under which both Capacity and Fair preempt for the queues a and b.
struct Preempting : TempDir {
  Preempting() {
    write("yarn-site.xml", testing::configuration(testing::split_settings(
                               "yarn.scheduler.fair.preemption=true "
                               "yarn.resourcemanager.scheduler.monitor.enable=true")));
    write("capacity-scheduler.xml",
          testing::configuration(
              testing::split_settings("root.queues=a,b root.a.capacity=50 root.b.capacity=50 "
                                      "root.a.user-limit-factor=2 root.b.user-limit-factor=2"),
              "yarn.scheduler.capacity."));
    write("fair-scheduler.xml", R"(<allocations><queue name="a"/><queue name="b"/>
        <defaultFairSharePreemptionTimeout>5</defaultFairSharePreemptionTimeout>
        <defaultFairSharePreemptionThreshold>1</defaultFairSharePreemptionThreshold>
        </allocations>)");
  }
};

TEST(Replay, fifo_passes_over_what_does_not_fit_and_reserves_nothing) {
  const Outcome outcome =
      played(swf({{0, 100, 6}, {10, 50, 8}, {20, 130, 2}, {30, 5, 4}}), on(1, 8));
  EXPECT_THAT(starts(outcome), ElementsAre(0, 150, 20, 100));
  const Figures& figures = outcome.figures;
  EXPECT_EQ(figures.jobs, 4);
  EXPECT_EQ(figures.grants, 4);  // no AMs
  EXPECT_EQ(figures.core_seconds, 1280);
  EXPECT_EQ(figures.makespan_s, 200);
  EXPECT_DOUBLE_EQ(figures.core_utilisation, 0.8);
  EXPECT_EQ(figures.mean_wait_s, 52.5);
  EXPECT_EQ(figures.wait_s.p50, 0);
  EXPECT_EQ(figures.wait_s.p90, 140);
  EXPECT_DOUBLE_EQ(outcome.jobs[1].slowdown, 3.8);
  EXPECT_DOUBLE_EQ(outcome.jobs[3].slowdown, 7.5);  // as if it took ten seconds

  const Series& series = outcome.series;
  ASSERT_EQ(series.core_utilisation.size() * series.step_s, 200);
  const auto at_35 = static_cast<std::size_t>(35 / series.step_s);
  EXPECT_EQ(series.core_utilisation.front(), 0.75);
  EXPECT_EQ(series.waiting_jobs[at_35], 2);
  EXPECT_EQ(series.waiting_cores[at_35], 12);
}

TEST(Replay, fifo_starts_jobs_when_a_plain_list_would) {
  std::mt19937 random(1);
  std::vector<Rigid> jobs(300);
  for (int clock = 0; Rigid & each : jobs) {
    each = {clock, static_cast<int>(1 + random() % 20), static_cast<int>(1 + random() % 8)};
    clock += static_cast<int>(random() % 12);
  }
  std::vector<double> expected(jobs.size(), -1);
  for (int now = 0, free = 8; std::ranges::count(expected, -1) > 0; ++now) {
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (expected[i] >= 0 && expected[i] + jobs[i].run_s == now) free += jobs[i].cores;
    }
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (expected[i] >= 0 || jobs[i].submit_s > now || jobs[i].cores > free) continue;
      expected[i] = now;
      free -= jobs[i].cores;
    }
  }
  EXPECT_EQ(starts(played(swf(jobs), on(1, 8))), expected);
  EXPECT_EQ(starts(played(swf(jobs), on(4, 2))), expected);  // a job spans nodes
}

TEST(Replay, a_plug_in_orders_jobs_by_the_traces_estimates) {
  const Trace trace = swf({{0, 10, 8}, {1, 90, 8}, {2, 30, 8}, {3, 5, 8}});
  EXPECT_THAT(starts(played(trace, on(1, 8, testing::sjf_plugin()))), ElementsAre(0, 45, 15, 10));
  const Trace instant = swf({{0, 10, 8}, {1, 90, 8}, {2, 0, 8}});
  EXPECT_THAT(starts(played(instant, on(1, 8, testing::sjf_plugin()))), ElementsAre(0, 10, 10));
}

TEST(Replay, load_is_a_factor_on_arrivals_alone) {
  ReplaySetup setup = on(1, 8);
  setup.load = 4;
  const Outcome outcome = played(swf({{0, 10, 1}, {100, 10, 1}}), setup);
  EXPECT_THAT(starts(outcome), ElementsAre(0, 25));
  EXPECT_EQ(outcome.figures.makespan_s, 35);
}

TEST(Replay, an_am_holds_a_container_and_asks_for_reduces_after_the_maps) {
  std::string log;
  const std::string list = tasks(1, 7, 1024, R"("container.type": "reduce")") + tasks(2, 10);
  const Outcome outcome = played(sls(job(0, "q", list)), logged(on(1, 2), log));
  EXPECT_EQ(log,
            "time_s\tevent\tjob\tqueue\tcontainer\tnode\tcores\tmemory_mb\tnote\n"
            "0.000\tsubmit\tjob_1\tq\t\t\t\t\t\n"
            "0.000\tgrant\tjob_1\tq\t1\t0\t1\t1024\tAM\n"
            "0.000\tgrant\tjob_1\tq\t2\t0\t1\t1024\t\n"
            "10.000\tend\tjob_1\tq\t2\t0\t1\t1024\t\n"
            "10.000\tgrant\tjob_1\tq\t3\t0\t1\t1024\t\n"
            "20.000\tend\tjob_1\tq\t3\t0\t1\t1024\t\n"
            "20.000\tgrant\tjob_1\tq\t4\t0\t1\t1024\t\n"
            "27.000\tend\tjob_1\tq\t4\t0\t1\t1024\t\n"
            "27.000\tend\tjob_1\tq\t1\t0\t1\t1024\tAM\n"
            "27.000\tfinish\tjob_1\tq\t\t\t\t\t\n");
  EXPECT_EQ(outcome.figures.core_seconds, 27);
  EXPECT_EQ(outcome.figures.core_utilisation, 1);
  EXPECT_EQ(outcome.jobs[0].ideal_s, 17);
}

TEST(Replay, tasks_get_the_hosts_that_they_name_while_those_have_room) {
  const std::string list = tasks(1, 10, 1024, R"("container.host": "/r/a")") +
                           tasks(4, 10, 1024, R"("container.host": "/r/b")");
  for (const std::string& policy : kPolicies) {
    const Figures figures = played(sls(job(0, "q", list)), on(16, 3, policy)).figures;
    EXPECT_EQ(figures.wishing, 5) << policy;
    EXPECT_EQ(figures.node_local, 4) << policy;
  }
}

// Above 64 nodes, those that an ask has passed over rest until the next heartbeat.
TEST(Replay, on_a_large_cluster_a_task_waits_for_its_host_only_for_some_heartbeats) {
  const Trace trace = sls(job(0, "q", tasks(12, 1000, 1024, R"("container.host": "/r/a")")));
  for (const std::uint32_t nodes : {64, 200}) {
    const Figures figures = played(trace, on(nodes, 2, "capacity")).figures;
    EXPECT_EQ(figures.jobs, 1) << nodes;
    EXPECT_GE(figures.node_local, 1) << nodes;
    EXPECT_LE(figures.makespan_s, 1003) << nodes;
  }
}

TEST(Replay, without_files_the_traces_queues_share_alike_except_under_fifo) {
  std::vector<Rigid> jobs(40, {0, 10, 1, 1});
  jobs.resize(80, {0, 10, 1, 2});
  for (const char* policy : {"share", "capacity", "fair"}) {
    const Outcome outcome = played(swf(jobs), on(1, 8, policy));
    EXPECT_EQ(outcome.queues.at(0).wait_s.mean, 45) << policy;
    EXPECT_EQ(outcome.queues.at(1).wait_s.mean, 45) << policy;
    EXPECT_DOUBLE_EQ(outcome.figures.fairness, 1) << policy;
  }
  const Outcome fifo = played(swf(jobs), on(1, 8));
  // The first has all of the machine for 50 s, and is due half of it.
  EXPECT_DOUBLE_EQ(fifo.queues.at(0).use_to_entitlement(), 2);
  EXPECT_DOUBLE_EQ(fifo.queues.at(1).use_to_entitlement(), 2.0 / 3);
  EXPECT_DOUBLE_EQ(fifo.figures.fairness, 0.8);
}

TEST(Replay, preempted_tasks_run_again_and_what_they_had_done_is_lost) {
  const Preempting files;
  const Trace trace = sls(job(0, "a", tasks(15, 1000)) + job(100, "b", tasks(3, 500)));
  for (const char* policy : {"capacity", "fair"}) {
    const Outcome outcome = played(trace, on(2, 8, policy, files.path()));
    const Figures& figures = outcome.figures;
    EXPECT_EQ(figures.core_seconds, 16'500) << policy;
    EXPECT_EQ(figures.preempted, 4) << policy;
    EXPECT_EQ(figures.grants, 2 + 18 + 4) << policy;
    EXPECT_GT(figures.lost_core_seconds, 4 * 100) << policy;
    EXPECT_LT(figures.lost_core_seconds, 4 * 200) << policy;
    EXPECT_EQ(outcome.queues.at(0).lost_core_seconds, figures.lost_core_seconds) << policy;
  }
}

TEST(Replay, an_impossible_job_is_skipped_with_its_reason_and_the_rest_run) {
  for (const std::string& policy : kPolicies) {
    const Outcome wide = played(swf({{0, 5, 9}, {0, 5, 8}, {0, -1, 1}}), on(2, 4, policy));
    EXPECT_EQ(wide.figures.jobs, 1) << policy;
    EXPECT_EQ(wide.figures.skipped, 2) << policy;
    EXPECT_THAT(wide.skips.at(0).reason, HasSubstr("needs 9 cores, and the cluster has 8"));

    const Outcome large = played(sls(job(0, "q", tasks(1, 5, 9000)) +
                                     job(0, "q", tasks(1, 5, 8192)) + job(0, "q", tasks(1, 5))),
                                 on(1, 8, policy));
    EXPECT_EQ(large.figures.jobs, 1) << policy;
    EXPECT_THAT(large.skips.at(0).reason, HasSubstr("fits no node"));
    EXPECT_THAT(large.skips.at(1).reason, HasSubstr("while its AM holds 1024 MB"));
  }
  const Preempting files;
  const Outcome astray = played(sls(job(0, "c", tasks(1, 5))), on(1, 8, "capacity", files.path()));
  EXPECT_THAT(astray.skips.at(0).reason, HasSubstr("'c'"));
}

TEST(Replay, a_job_that_is_turned_away_does_not_start_the_makespan) {
  const Figures figures = played(swf({{0, 100, 400}, {900, 100, 8}}), on(1, 8)).figures;
  EXPECT_EQ(figures.makespan_s, 100);
  EXPECT_EQ(figures.core_utilisation, 1);
}

TEST(Replay, every_copy_of_a_job_without_tasks_is_skipped) {
  const Trace trace = sls(job(0, "q", "", 5) + job(0, "q", tasks(1, 5)));
  EXPECT_EQ(played(trace, on(1, 8)).figures.skipped, 5);
}

TEST(Replay, preemption_that_goes_in_circles_is_cut_short_with_a_warning) {
  const TempDir files;
  files.write(
      "yarn-site.xml",
      testing::configuration(
          testing::split_settings("preemption=true preemption.cluster-utilization-threshold=0"),
          "yarn.scheduler.fair."));
  files.write("fair-scheduler.xml", R"(<allocations><queue name="a"/><queue name="b"/>
      <defaultFairSharePreemptionTimeout>10</defaultFairSharePreemptionTimeout>
      <defaultFairSharePreemptionThreshold>1</defaultFairSharePreemptionThreshold></allocations>)");
  const Trace trace = sls(job(0, "a", tasks(3, 60, 2048)) + job(1, "b", tasks(1, 60, 4096)) +
                          job(15, "a", tasks(1, 60, 2048)) + job(67, "a", tasks(1, 60, 2048)));
  const Outcome outcome = played(trace, on(1, 8, "fair", files.path()));
  EXPECT_EQ(outcome.figures.jobs, 3);
  EXPECT_THAT(outcome.warnings, ElementsAre(HasSubstr("preemption went in circles once")));
}

TEST(Replay, a_job_that_its_queue_never_starts_is_skipped_even_while_ticks_go_on) {
  const Preempting files;
  files.write("fair-scheduler.xml", R"(<allocations><queue name="b"/>
      <queue name="a"><maxRunningApps>0</maxRunningApps></queue></allocations>)");
  const Outcome outcome = played(sls(job(0, "a", tasks(1, 5), 2) + job(9000, "b", tasks(1, 5))),
                                 on(1, 8, "fair", files.path()));
  EXPECT_EQ(outcome.figures.jobs, 1);
  EXPECT_EQ(outcome.figures.makespan_s, 9005);
  ASSERT_EQ(outcome.skips.size(), 2);
  EXPECT_THAT(outcome.skips[1].reason, HasSubstr("it would wait for ever: "));
  EXPECT_THAT(outcome.skips[1].reason, HasSubstr("maxRunningApps"));
}

TEST(Replay, ams_that_fill_the_cluster_are_reported_and_their_jobs_still_finish) {
  const Outcome outcome = played(sls(job(0, "q", tasks(3, 10), 50)), on(2, 4));
  EXPECT_EQ(outcome.figures.jobs, 50);
  EXPECT_EQ(outcome.figures.core_seconds, 1500);
  EXPECT_THAT(outcome.warnings, ElementsAre(HasSubstr("AMs left no room for their tasks")));
}

TEST(Replay, what_would_end_beyond_the_clock_is_skipped) {
  constexpr int kThirtyYears = 30 * 365 * 86'400;
  const Outcome outcome = played(swf(std::vector<Rigid>(6, {0, kThirtyYears, 8})), on(1, 8));
  EXPECT_EQ(outcome.figures.jobs, 4);
  ASSERT_EQ(outcome.skips.size(), 2);
  EXPECT_EQ(outcome.skips[0].reason, "it would not end within 140 years");
}

// From the log alone: no node is overfilled, and every container that came has gone.
void audit(const std::string& log, const ReplaySetup& setup) {
  std::vector<std::int64_t> held_mb(setup.nodes.size());
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    std::string time;
    std::string event;
    std::string other;
    std::size_t node = 0;
    std::int64_t memory_mb = 0;
    std::istringstream fields(line);
    if (!(fields >> time >> event >> other >> other >> other >> node >> other >> memory_mb))
      continue;
    held_mb.at(node) += event == "grant" ? memory_mb : -memory_mb;
    ASSERT_LE(held_mb[node], setup.nodes[node].capacity.memory_mb()) << line;
  }
  EXPECT_THAT(held_mb, ::testing::Each(0));
}

TEST(Replay, random_traces_finish_whole_and_alike_alone_and_in_parallel) {
  const Preempting files;
  for (unsigned seed = 0; seed < 8; ++seed) {
    std::mt19937 random(seed);
    const Trace trace = sls(random_jobs(random));
    double core_seconds = 0;
    for (const TaskGroup& group : trace.groups) {
      core_seconds += std::chrono::duration<double>(group.duration).count() * group.count;
    }
    std::list<std::string> logs;
    std::vector<ReplaySetup> setups;
    for (const std::string& policy : kPolicies) {
      setups.push_back(logged(on(4, 6, policy), logs.emplace_back()));
    }
    for (const char* policy : {"capacity", "fair"}) {
      setups.push_back(logged(on(4, 6, policy, files.path()), logs.emplace_back()));
    }
    const std::vector<Result<Outcome>> outcomes = replay_all(trace, setups);
    for (std::size_t run = 0; const std::string& log : logs) {
      SCOPED_TRACE(fmt::format("seed {}, run {}", seed, run));
      const Outcome& outcome = *outcomes[run];
      ASSERT_TRUE(outcome.skips.empty()) << outcome.skips[0].reason;
      EXPECT_EQ(outcome.figures.core_seconds, core_seconds);
      audit(log, setups[run]);
      std::string again;
      played(trace, logged(setups[run++], again));
      EXPECT_TRUE(again == log);
    }
  }
}

TEST(Replay, wishes_leave_no_room_idle_on_a_large_and_full_cluster) {
  std::mt19937 random(1);
  std::string text;
  for (int jobs = 0; jobs < 6; ++jobs) {
    std::string list;
    for (int task = 0; task < 400; ++task) {
      const std::string host = fmt::format(R"("container.host": "/r/n{}")", random() % 100);
      list += tasks(1, static_cast<int>(50 + random() % 50), 1024 << jobs % 2, host);
    }
    text += job(jobs * 5, jobs < 3 ? "a" : "b", list);
  }
  const Preempting files;
  const double at_once_s = played(sls(text), on(100, 4)).figures.makespan_s;
  for (const char* policy : {"capacity", "fair"}) {
    std::string log;
    const ReplaySetup setup = logged(on(100, 4, policy, files.path()), log);
    const Figures figures = played(sls(text), setup).figures;
    EXPECT_EQ(figures.tasks, 2400) << policy;
    EXPECT_LT(figures.makespan_s, 1.2 * at_once_s) << policy;
    audit(log, setup);
  }
}

TEST(Replay, a_job_waits_for_its_parents_or_follows_them_task_by_task) {
  Trace trace =
      sls(job(0, "q", tasks(1, 10) + tasks(1, 20)) + job(1, "q", tasks(1, 1) + tasks(1, 2)) +
          job(2, "q", tasks(1, 5)) + job(3, "q", tasks(1, 5, 1 << 20)) + job(4, "q", tasks(1, 5)));
  for (TraceJob& each : trace.jobs) {
    each.native = true;
    each.master.reset();
  }
  trace.jobs[0].max_running = 1;
  // The fourth is too large to run, which does not keep the fifth waiting.
  trace.dependencies = {{1, 0, true}, {2, 0}, {2, 1}, {3, 2}, {4, 3}};
  const Outcome outcome = played(trace, on(1, 8));
  EXPECT_THAT(starts(outcome), ElementsAre(0, 10, 32, 0, 37));
  EXPECT_EQ(outcome.figures.skipped, 1);
}

TEST(Replay, the_largest_cluster_runs_a_task_on_every_node_and_shows_progress) {
  ReplaySetup setup = on(kMostNodes, 1);
  Progress last;
  setup.progress = [&](const Progress& progress) { last = progress; };
  const Outcome outcome = played(sls(job(0, "q", tasks(kMostNodes - 1, 10))), setup);
  EXPECT_EQ(outcome.figures.makespan_s, 10);
  EXPECT_EQ(outcome.figures.core_utilisation, 1);
  EXPECT_THAT(outcome.warnings, IsEmpty());
  EXPECT_EQ(last.tasks_done, kMostNodes - 1);
  EXPECT_EQ(last.time_s, 10);
}

TEST(Replay, bad_options_and_a_failing_log_end_the_run_with_their_cause) {
  const Trace trace = swf({{0, 1, 1}, {100, 1, 1}});
  const auto error = [&](const ReplaySetup& setup) { return replay(trace, setup).error().text(); };
  EXPECT_THAT(error(on(0, 1)), HasSubstr("has 0 nodes"));
  EXPECT_THAT(error(on(1, 1, "lottery")), HasSubstr("no scheduling policy 'lottery'"));
  ReplaySetup setup = on(1, 1);
  setup.log = [](std::string_view /*lines*/) { return Error{"the disk is full"}; };
  EXPECT_EQ(error(setup), "the disk is full");
  setup.load = 1e-9;
  EXPECT_THAT(error(setup), HasSubstr("raise the load"));
}

}  // namespace
}  // namespace bobbin::sim
