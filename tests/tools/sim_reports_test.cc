// What is hard to see from outside `bobbin sim`; tests/e2e/sim_test.cc uses the command itself.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>

#include "core/base/fd.h"
#include "tools/sim/html/plot.h"
#include "tools/sim/json.h"
#include "tools/sim/notes.h"
#include "tools/sim/progress.h"
#include "tools/sim/reports.h"

namespace bobbin::study {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

// Two runs of a job that finishes and one that is skipped, where everything has this name.
Study study_named(const std::string& name) {
  Study study{.trace = {.file = name,
                        .jobs = {{.id = name}, {.id = name}},
                        .queues = {name},
                        .users = {name}},
              .cluster = {.nodes = {{}}, .origin = name},
              .warnings = {name}};
  const sim::Outcome outcome{.policy = name,
                             .figures = {.jobs = 1, .makespan_s = 1},
                             .queues = {{.name = name}, {.name = "other"}},
                             .jobs = {{.finished = true, .queue = 0}, {}},
                             .skips = {{1, name}},
                             .series = {1, 1, {1}, {1}, {0}, {0}, {{1}, {0}}}};
  study.runs = {{name, name, name, 1, {}, outcome}, {name + "2", name, name, 1, {}, outcome}};
  return study;
}

TEST(SimReports, names_stay_text_in_every_format) {
  const Study study = study_named("=1,\"<script>\x1b[2J\n\xff");
  for (const auto render :
       {text_report, json_report, runs_csv, queues_csv, jobs_csv, html_report}) {
    EXPECT_EQ(render(study).find_first_of("\x1b\xff"), std::string::npos) << render(study);
  }
  EXPECT_THAT(html_report(study), Not(HasSubstr("<script")));
  EXPECT_THAT(html_report(study), HasSubstr("=1,&#34;&#60;script&#62;"));
  for (const auto render : {runs_csv, queues_csv, jobs_csv}) {
    EXPECT_THAT(render(study), HasSubstr("\n\"'=1,\"\"<script>\\x1b[2J\\n\\xff\","));
    EXPECT_THAT(render(study), Not(::testing::ContainsRegex("[\n,]\"?=")));
  }
}

TEST(SimReports, a_name_cannot_reverse_the_text_around_it) {
  const Study study = study_named(std::string("a\xe2\x80") + '\xae');  // U+202E
  EXPECT_THAT(text_report(study), HasSubstr(R"(a\xe2\x80\xae)"));
}

TEST(SimReports, a_run_that_finished_nothing_has_no_waits) {
  Study study = study_named("x");
  study.runs[0].outcome.figures = {};
  EXPECT_THAT(text_report(study), ::testing::ContainsRegex("Wait +mean +- +0s\n"));
  EXPECT_THAT(json_report(study), HasSubstr(R"("mean_slowdown": null)"));
  EXPECT_THAT(runs_csv(study), HasSubstr(",,,,,,,,,,,,,"));
  for (const auto render : {text_report, runs_csv, queues_csv, html_report}) {
    EXPECT_THAT(render(study), Not(::testing::ContainsRegex("[^a-z]nan[^a-z]")));
  }
}

TEST(SimReports, skips_are_grouped_by_cause_and_say_which_runs_they_concern) {
  Study study = study_named("x");
  study.warnings.clear();
  study.trace.skipped = {{"7", 70, "it needs 9 cores in 'a'"},
                         {"8", 80, "it needs 12 cores in 'b'"}};
  study.runs[1].outcome.skips.clear();
  const Notes notes = make_notes(study);
  EXPECT_THAT(notes.skips,
              ElementsAre("skipped 2 jobs, such as job 7 (line 70): it needs 9 cores in 'a'",
                          "[x] skipped job x: x"));
  EXPECT_THAT(notes.warnings, ElementsAre(HasSubstr("did not finish the same jobs")));
}

TEST(SimReports, the_best_is_marked_only_among_runs_that_finish_the_same_jobs) {
  Study study = study_named("x");
  study.runs[1].outcome.figures.makespan_s = 2;
  EXPECT_THAT(html_report(study), HasSubstr(R"(makespan<td class="best">1s<td>2s)"));
  study.runs[1].outcome.skips.clear();
  EXPECT_THAT(html_report(study), HasSubstr("makespan<td>1s<td>2s"));
}

TEST(SimReports, a_last_step_that_is_cut_short_is_plotted_at_its_own_height) {
  Study study = study_named("x");
  study.runs.pop_back();
  sim::Outcome& outcome = study.runs[0].outcome;
  const std::vector<double> full(202, 1.0);
  outcome.series = {1, 201.25, full, full, full, full, {}};
  EXPECT_THAT(html_report(study), HasSubstr(R"(class="area cores" d="M0,0 1000,0V1000H0Z")"));
}

TEST(SimReports, axes_reach_their_values_with_few_ticks) {
  for (const double most : {0.0, 0.004, 0.3, 1.0, 1.01, 7.0, 59.0, 1234.0, 8e6, 5e8}) {
    for (const Axis& axis : {count_axis("", most), share_axis("", most), clock_axis(most),
                             duration_axis("", most / 100, most), factor_axis("", most)}) {
      EXPECT_GE(axis.high * 1.000001, most);
      EXPECT_EQ(axis.place(axis.high), 1) << most;
      EXPECT_GE(axis.ticks.size(), 2) << most;
      EXPECT_LE(axis.ticks.size(), 7) << most;
    }
  }
}

TEST(SimCluster, a_node_that_the_trace_names_has_that_hosts_number) {
  const Resource size = Resource::of(1024, 1000);
  const sim::Trace trace{
      .hosts = {{"c", "2"}, {"absent", "1"}, {"a", "1"}, {"b", "1"}},
      .cluster = {
          {{{"a", "1"}, size}, {{"b", "1"}, size}, {{"c", "2"}, size}, {{"d", "2"}, size}}}};
  const Result<Cluster> cluster = make_cluster({}, trace, {});
  ASSERT_TRUE(cluster);
  EXPECT_THAT(cluster->names, ElementsAre("c", "d", "a", "b"));
  EXPECT_EQ(cluster->text(),
            "4 nodes of 1 core and 1G in 2 racks (4 cores and 4G in all), from the trace");
}

TEST(SimCluster, sharing_out_loses_nothing) {
  const Resource total = Resource::of(1001, 10'500);
  const Result<Cluster> cluster = make_cluster({.cluster = total, .node_count = 4}, {}, {});
  ASSERT_TRUE(cluster);
  EXPECT_EQ(cluster->total, total);
  EXPECT_EQ(cluster->nodes[1].capacity, Resource::of(300, 3000));
  EXPECT_EQ(cluster->nodes[3].capacity, Resource::of(200, 2000));
}

TEST(SimProgress, a_pipe_gets_plain_lines_about_all_runs) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const Fd from(ends[0]);
  const Fd into(ends[1]);
  const Fd saved(::dup(STDERR_FILENO));
  ::dup2(into.get(), STDERR_FILENO);
  std::string said;
  {
    Progress progress("reading", std::chrono::milliseconds(1));
    progress.begin_runs(2, 1000);
    progress.advance(0, 1000);
    progress.advance(1, 500);
    for (char letter = 0; !said.ends_with("75%, 1,500 of 2,000 tasks\n"); said += letter) {
      if (::read(from.get(), &letter, 1) != 1) break;
    }
  }
  ::dup2(saved.get(), STDERR_FILENO);
  EXPECT_THAT(said, HasSubstr("bobbin: simulating 2 runs, "));
  EXPECT_EQ(said.find_first_of("\r\x1b"), std::string::npos);
}

}  // namespace
}  // namespace bobbin::study
