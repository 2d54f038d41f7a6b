// The parts of `run --on slurm` that need no Slurm. tests/cluster has the whole.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "tests/support/temp_dir.h"
#include "tools/cli/cluster/layout.h"
#include "tools/cli/cluster/ledger.h"
#include "tools/cli/cluster/on_slurm.h"
#include "tools/cli/cluster/slurm.h"
#include "tools/cli/cluster/tally.h"

namespace bobbin::cli::cluster {
namespace {

using namespace std::chrono_literals;
using batch::Verdict;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

TEST(SlurmLayout, every_task_has_one_element_and_shares_differ_by_one_at_most) {
  for (const std::uint64_t tasks : {1, 99, 100, 101, 12345}) {
    const Layout layout = lay_out(tasks, {.millicores = kMilli}, {.max_array = 1001});
    EXPECT_EQ(layout.elements, std::min<std::uint64_t>(tasks, kDefaultElements));
    EXPECT_EQ(layout.first_of(0), 0);
    EXPECT_EQ(layout.first_of(layout.elements), tasks);
    for (std::uint32_t i = 0; i < layout.elements; ++i) {
      EXPECT_LE(layout.first_of(i + 1) - layout.first_of(i) - tasks / layout.elements, 1);
    }
  }
}

TEST(SlurmLayout, the_sites_largest_array_wins) {
  EXPECT_EQ(lay_out(5000, {.millicores = kMilli}, {.elements = 2000, .max_array = 7}).elements, 7);
  EXPECT_EQ(max_array_size("MailProg = x\nMaxArraySize            = 40001\n"), 40001);
  EXPECT_EQ(max_array_size("MaxArraySize = 900\nSchedulerParameters = a,max_array_tasks=50,b\n"),
            50);
  EXPECT_EQ(max_array_size(""), 1001);
}

TEST(SlurmLayout, fractions_fill_a_gpu_and_still_keep_to_the_limit_at_once) {
  const Needs needs{.millicores = 2 * kMilli, .memory_mb = 1000, .milligpus = 250};
  const Layout layout = lay_out(80, needs, {.max_running = 9, .max_array = 1001});
  EXPECT_EQ(layout.lanes * layout.throttle, 8);
  EXPECT_THAT(sbatch_options(layout, "fit", {}),
              ::testing::IsSupersetOf(
                  {"--array=0-19%2", "--cpus-per-task=8", "--gres=gpu:1", "--mem=4267M"}));
  EXPECT_EQ(lay_out(80, needs, {.max_running = 3, .max_array = 1001}).lanes, 3);
}

TEST(SlurmLayout, an_element_has_time_for_every_try_of_its_tasks) {
  const Layout layout = lay_out(10, {.millicores = kMilli, .time_limit = 1h},
                                {.elements = 4, .max_array = 1001, .retries = 1});
  EXPECT_EQ(layout.minutes, 3 * 2 * 60 + 2);
}

TEST(SlurmLayout, the_users_option_replaces_one_that_sbatch_would_refuse_beside_it) {
  const Layout layout = lay_out(1, {.millicores = kMilli, .memory_mb = 100}, {.max_array = 1001});
  const std::vector<std::string> given{"--mem-per-cpu=2G"};
  EXPECT_THAT(sbatch_options(layout, "x", given), Not(Contains(HasSubstr("--mem="))));
  EXPECT_EQ(sbatch_options(layout, "x", given).back(), given[0]);
}

TEST(SlurmLayout, gpus_join_the_users_other_generic_resources) {
  const Layout layout = lay_out(1, {.millicores = kMilli, .milligpus = kMilli}, {.max_array = 9});
  const std::vector<std::string> other{"--gres=scratch:10"};
  EXPECT_EQ(sbatch_options(layout, "x", other).back(), "--gres=scratch:10,gpu:1");
  const std::vector<std::string> typed{"--gres=gpu:a100:1"};
  EXPECT_THAT(sbatch_options(layout, "x", typed), Contains(HasSubstr("--gres")).Times(1));
}

TEST(SlurmOptions, what_cannot_be_honoured_is_refused_by_name) {
  for (const std::string option :
       {"--gang", "--smt", "--after=3", "--after-any=3", "--queue=a", "--priority=1", "--label=a",
        "--resource=a=1", "--read-rate=1M", "--write-rate=1M", "--carve=core",
        "--slurm-option=--array=1-3", "--slurm-option=-ofile", "--slurm-option=short",
        "--slurm-option=-p short"}) {
    const auto options =
        parse_run_options(std::vector<std::string>{"--on", "slurm", option, "true", ":::", "a"});
    ASSERT_TRUE(options) << options.error().text();
    const Status checked = check_for_slurm(*options);
    ASSERT_FALSE(checked) << option;
    EXPECT_THAT(checked.error().what, HasSubstr(option.substr(0, option.find('='))));
  }
}

TEST(SlurmSurvey, an_element_that_squeue_leaves_out_has_ended_unless_a_range_waits) {
  const Survey survey =
      Survey::parse("CLUSTER: far\n0|TIMEOUT|TimeLimit|n1\n1|COMPLETING|None|n2\n");
  EXPECT_TRUE(survey.of(0).ended());
  EXPECT_EQ(survey.of(0).node, "n1");
  EXPECT_FALSE(survey.of(1).ended());
  EXPECT_TRUE(survey.of(2).ended());
  EXPECT_FALSE(Survey::parse("2-9%2|PENDING|JobArrayTaskLimit|\n").of(5).ended());
}

// Of six tasks the second and fifth are skipped, so element 0 has 1 and 3, and element 1 has 4
// and 6.
Tally two_elements() { return {{.tasks = 4, .elements = 2}, {{1}, {3}, {4}, {6}}, 6}; }

TEST(SlurmTally, a_killed_elements_unended_tasks_fail_with_its_cause) {
  Tally tally = two_elements();
  tally.hear({0, 0, 0}, {.tries = {{{{1}}, Verdict::kSucceeded}, {{{3}}, Verdict::kStopped}},
                         .end = Report::End::kCutOff});
  EXPECT_EQ(tally.first_unended().value, 3);
  const auto failed = tally.close(0, "time limit");
  ASSERT_EQ(failed.size(), 1);
  EXPECT_EQ(failed[0].id.key.value, 3);
  EXPECT_EQ(failed[0].exit.detail, "time limit");
  EXPECT_EQ(tally.first_unended().value, 4);

  tally.hear({1, 0, 0}, {.running = 1});
  tally.close(1, std::nullopt);
  EXPECT_TRUE(tally.all_done());
  const batch::Counts& counts = tally.counts();
  EXPECT_THAT((std::vector{counts.succeeded, counts.resumed, counts.failed, counts.stopped,
                           counts.running}),
              ElementsAre(3, 2, 1, 1, 0));
}

TEST(SlurmTally, reports_count_in_order_and_a_requeued_element_repeats_no_result) {
  Tally tally = two_elements();
  EXPECT_FALSE(tally.is_due({0, 0, 1}));
  EXPECT_FALSE(tally.is_due({2, 0, 0}));
  tally.hear({0, 0, 0}, {.tries = {{{{1}}, Verdict::kSucceeded}}, .running = 1});
  EXPECT_FALSE(tally.is_due({0, 0, 0}));
  ASSERT_TRUE(tally.is_due({0, 1, 0}));
  const auto news =
      tally.hear({0, 1, 0}, {.tries = {{{{1}}, Verdict::kFailed}, {{{3}}, Verdict::kSucceeded}}});
  ASSERT_EQ(news.size(), 1);
  EXPECT_EQ(news[0].id.key.value, 3);
  EXPECT_FALSE(tally.is_due({0, 0, 1}));
  EXPECT_EQ(tally.counts().failed, 0);
}

TEST(SlurmLedger, the_latest_try_counts_wherever_it_ran) {
  const bobbin::testing::TempDir folder;
  const Digest a{1, 1}, b{2, 2}, c{3, 3}, local_only{4, 4};
  Ledger(folder.path()).follow({{.identity = a}});
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));

  // A crash has cut this line short.
  folder.write(std::string(kSlurmFolder) + "/results." + std::to_string(::geteuid()) + ".torn",
               "9000000000000000000 0000000000000001000000000000000");
  Ledger on_slurm(folder.path());
  on_slurm.add(a, true);
  on_slurm.add(b, true);
  on_slurm.add(c, false);
  ASSERT_TRUE(on_slurm.flush());
  EXPECT_EQ(on_slurm.successes({c, local_only}), (std::vector{a, b, local_only}));
  Ledger(folder.path()).follow({{.verdict = Verdict::kFailed, .identity = b}, {.identity = c}});
  EXPECT_EQ(on_slurm.successes({}), (std::vector{a, c}));
}

}  // namespace
}  // namespace bobbin::cli::cluster
