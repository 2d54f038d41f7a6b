// Which queue takes a job under the Capacity scheduler, and what a reload may change.
#include "tests/scheduler/capacity_rules_bed.h"

namespace bobbin::testing {
namespace {

const std::string kTree =
    "root.queues=default,lab,etl; root.default.capacity=1w; root.lab.capacity=2w; "
    "root.etl.capacity=1w;"
    "root.lab.queues=u1,urgent,twin; root.lab.u1.capacity=1w; root.lab.urgent.capacity=1w;"
    "root.lab.twin.capacity=2w; root.etl.queues=twin; root.etl.twin.capacity=1w;";
const std::string kManaged =
    "root.queues=default,home; root.default.capacity=50; root.home.capacity=50;"
    "root.home.auto-create-child-queue.enabled=true; root.home.leaf-queue-template.capacity=50;"
    "queue-mappings=u:%user:home.%user;";
const std::string kFlexible = kTree + "root.etl.auto-queue-creation-v2.enabled=true;";
const std::string kTemplate = "root.etl.auto-queue-creation-v2.";
const std::string kTwo = "root.queues=a,b; root.a.capacity=1w; root.b.capacity=1w;";

TEST(CapacityPlacement, finds_a_queue_by_its_path_or_by_a_name_that_only_it_has) {
  RulesBed bed;
  ASSERT_EQ(bed.load(kTree), "");
  EXPECT_EQ(bed.submit("u1"), "root.default");
  EXPECT_EQ(bed.submit("u1", "urgent"), "root.lab.urgent");
  EXPECT_EQ(bed.submit("u1", "root.etl.twin"), "root.etl.twin");
  EXPECT_TRUE(says(bed.submit("u1", "twin"), "choose one of root.lab.twin, root.etl.twin"));
  EXPECT_TRUE(says(bed.submit("u1", "lab"), "root.lab is a parent"));
  EXPECT_TRUE(says(bed.submit("u1", "lab.twin"), "give its whole path, root.lab.twin"));
  EXPECT_TRUE(says(bed.submit("u1", "root.lab.\x1b"),
                   "no queue 'root.lab.\\x1b'; choose from root.default"));
}

TEST(CapacityPlacement, a_native_job_may_leave_out_the_root) {
  RulesBed bed;
  bed.source.native = true;
  ASSERT_EQ(bed.load(kTree), "");
  EXPECT_EQ(bed.submit("u1", "lab.twin"), "root.lab.twin");
}

TEST(CapacityPlacement, follows_the_first_mapping_that_applies) {
  const std::string json = R"(mapping-rule-format=json; mapping-rule-json={"rules": [
      {"type": "user", "matches": "u9", "policy": "reject"},
      {"type": "group", "matches": "staff", "policy": "setDefaultQueue", "value": "root.etl.twin"},
      {"type": "user", "matches": "*", "policy": "user", "parentQueue": "root.lab"},
      {"type": "application", "matches": "%application", "policy": "applicationName",
       "parentQueue": "root.etl", "create": false, "fallbackResult": "placeDefault"}]})";
  const auto job = [](const char* user, std::vector<std::string> groups = {},
                      const char* queue = "") {
    return Applicant{
        .user = {.name = user, .groups = std::move(groups)}, .queue = queue, .job_name = "nightly"};
  };
  const struct {
    std::string settings;
    Applicant applicant;
    const char* outcome;
  } cases[] = {
      {"queue-mappings=u:u2:urgent,u:%user:%user", job("u2"), "root.lab.urgent"},
      {"queue-mappings=u:u2:urgent,u:%user:%user", job("u1"), "root.lab.u1"},
      // A target that is not there means the default queue, not the next mapping.
      {"queue-mappings=u:%user:%user,u:u3:urgent", job("u3"), "root.default"},
      {"queue-mappings=g:staff:urgent", job("u1", {"u1", "staff"}), "root.lab.urgent"},
      {"queue-mappings=u:%user:%primary_group.%user", job("u1", {"lab"}), "root.lab.u1"},
      {"queue-mappings=u:%user:%secondary_group", job("u2", {"u1", "staff", "urgent"}),
       "root.lab.urgent"},
      {"queue-mappings=u:%user:etl.%user", job("u.2"), "root.etl.u_dot_2"},
      {"queue-mappings=u:u1:urgent", job("u1", {}, "u1"), "root.lab.u1"},
      {"queue-mappings=u:u1:urgent", job("u1", {}, "default"), "root.lab.urgent"},
      {"queue-mappings=u:u1:urgent; queue-mappings-override.enable=true", job("u1", {}, "u1"),
       "root.lab.urgent"},
      {"yarn.scheduler.queue-placement-rules.app-name=nightly:etl.%application", job("u1"),
       "root.etl.nightly"},
      {json, job("u1"), "root.lab.u1"},
      {json, job("u2"), "root.default"},
      {json, job("u2", {"staff"}), "root.etl.twin"},
  };
  for (const auto& [settings, applicant, outcome] : cases) {
    RulesBed bed;
    ASSERT_EQ(bed.load(kFlexible + settings), "");
    EXPECT_EQ(bed.submit(applicant), outcome) << applicant.user.name << " under " << settings;
    EXPECT_EQ(bed.warnings(), "");
  }
  RulesBed bed;
  bed.folder.write("rules.json", json.substr(json.find('{')));
  ASSERT_EQ(bed.load(kTree + "mapping-rule-format=json; mapping-rule-json-file=rules.json"), "");
  EXPECT_TRUE(says(bed.submit("u9"), "rules.json: mapping rule 1 rejects the job"));
}

TEST(CapacityPlacement, names_the_mapping_that_finds_no_queue) {
  RulesBed bed;
  ASSERT_EQ(bed.load(kTwo + "queue-mappings=u:%user:%user"), "");
  EXPECT_TRUE(says(bed.submit("u1"), "the mapping u:%user:%user finds no queue for the job"));
}

TEST(CapacityCreation, a_managed_parent_gives_out_its_capacity_and_then_none) {
  RulesBed bed;
  ASSERT_EQ(bed.load(kManaged + "root.home.leaf-queue-template.user-limit-factor=3"), "");
  const auto first = bed.rules;
  for (const std::string user : {"u1", "u2", "u3"})
    EXPECT_EQ(bed.submit(user), "root.home." + user);
  EXPECT_FALSE(first->queues().find("root.home.u1"));
  EXPECT_EQ(bed.quota("root.home.u2").absolute_capacity, 0.25);
  EXPECT_EQ(bed.quota("root.home.u3").absolute_capacity, 0);
  EXPECT_EQ(bed.quota("root.home.u3").absolute_maximum, 1);
  EXPECT_EQ(bed.rules->settings(bed.id("root.home.u3")).user_limit_factor, 3);
  EXPECT_TRUE(says(bed.submit("u1", "root.home.u1"), "only a mapping"));
  EXPECT_TRUE(says(bed.submit("u1", "root.home.u4"), "only a mapping"));
}

TEST(CapacityCreation, a_managed_parent_may_refuse_instead) {
  for (const std::string limit : {"fail-on-exceeding-parent-capacity=true", "max-queues=2"}) {
    RulesBed bed;
    ASSERT_EQ(bed.load((kManaged + "root.home.auto-create-child-queue.").append(limit)), "");
    EXPECT_EQ(bed.submit("u1"), "root.home.u1");
    EXPECT_EQ(bed.submit("u2"), "root.home.u2");
    EXPECT_TRUE(says(bed.submit("u3"), limit.substr(0, limit.find('='))));
  }
}

TEST(CapacityCreation, a_refused_job_leaves_no_queue_behind) {
  RulesBed bed;
  ASSERT_EQ(bed.load(kFlexible + kTemplate + "template.maximum-applications=0"), "");
  EXPECT_TRUE(says(bed.submit("u1", "root.etl.x"), "at most 0 jobs"));
  EXPECT_FALSE(bed.rules->queues().find("root.etl.x"));
}

TEST(CapacityCreation, with_its_monitor_an_idle_leaf_yields_its_share_at_the_next_submission) {
  for (const bool monitor : {false, true}) {
    RulesBed bed;
    ASSERT_EQ(
        bed.load(kManaged + (monitor ? "yarn.resourcemanager.scheduler.monitor.enable=true;"
                                       "yarn.resourcemanager.scheduler.monitor.policies="
                                       "org.apache.hadoop.yarn.server.resourcemanager.scheduler."
                                       "capacity.QueueManagementDynamicEditPolicy"
                                     : "")),
        "");
    bed.submit("u1");
    bed.submit("u2");
    bed.end_jobs("root.home.u1");
    EXPECT_EQ(bed.submit("u3"), "root.home.u3");
    EXPECT_EQ(bed.quota("root.home.u3").absolute_capacity, monitor ? 0.25 : 0);
    EXPECT_EQ(bed.quota("root.home.u2").absolute_capacity, 0.25);
  }
}

TEST(CapacityCreation, a_flexible_parent_creates_leaves_and_parents_by_its_templates) {
  RulesBed bed;
  ASSERT_EQ(bed.load(kFlexible + kTemplate + "template.capacity=2w;" + kTemplate +
                     "parent-template.capacity=5w;"
                     "root.etl.*.auto-queue-creation-v2.leaf-template.ordering-policy=fair"),
            "");
  EXPECT_EQ(bed.warnings(), "");
  EXPECT_EQ(bed.submit("u1", "root.etl.x"), "root.etl.x");
  EXPECT_EQ(bed.submit("u1", "etl.team.y"), "root.etl.team.y");
  EXPECT_EQ(bed.quota("root.etl.x").absolute_capacity, 0.25 * 2 / 8);
  EXPECT_EQ(bed.quota("root.etl.team.y").absolute_capacity, 0.25 * 5 / 8);
  const capacity::QueueSettings& y = bed.rules->settings(bed.id("root.etl.team.y"));
  EXPECT_EQ(y.ordering, capacity::Ordering::kFair);
  EXPECT_EQ(y.user_limit_factor, -1);
  EXPECT_EQ(y.max_am_share, 1);
  EXPECT_TRUE(says(bed.submit("u1", "root.etl.team.z.deep"), "maximum-queue-depth"));
  EXPECT_TRUE(says(bed.submit("u1", "root.etl.x.under"), "there is no queue"));
  EXPECT_TRUE(says(bed.submit("u1", "root.etl..x"), "empty"));
  EXPECT_TRUE(says(bed.submit("u1", "root.etl.\x1b[2J"), "not printable"));
}

TEST(CapacityCreation, a_percentage_in_a_template_refuses_the_job_and_harms_nothing) {
  RulesBed bed;
  ASSERT_EQ(bed.load(kFlexible + kTemplate + "template.capacity=20"), "");
  EXPECT_TRUE(says(bed.warnings(), "needs a weight"));
  EXPECT_TRUE(says(bed.submit("u1", "root.etl.x"), "needs a weight"));
  EXPECT_EQ(bed.submit("u1", "root.etl.twin"), "root.etl.twin");
}

TEST(CapacityAdmission, an_acl_on_any_ancestor_admits) {
  RulesBed bed;
  ASSERT_EQ(
      bed.load(kTree + "yarn.acl.enable=true; yarn.admin.acl=u0; root.acl_submit_applications= ;"
                       "root.acl_administer_queue= ; root.lab.acl_submit_applications= staff;"
                       "root.lab.urgent.acl_administer_queue=u2"),
      "");
  const Person staff{.name = "u1", .groups = {"staff"}};
  EXPECT_EQ(bed.submit({.user = staff, .queue = "urgent"}), "root.lab.urgent");
  EXPECT_EQ(bed.submit("u2", "urgent"), "root.lab.urgent");
  EXPECT_TRUE(says(bed.submit("u2", "u1"), "root.lab.u1.acl_submit_applications"));
  EXPECT_FALSE(
      bed.rules->move({.user = staff, .queue = "default"}, bed.id("root.lab.urgent"), bed));
  EXPECT_EQ(bed.rules->move({.user = staff, .queue = "u1"}, bed.id("root.lab.urgent"), bed)->queue,
            bed.id("root.lab.u1"));
  EXPECT_TRUE(bed.rules->administers({.name = "u2"}, bed.id("root.lab.urgent")));
  EXPECT_FALSE(bed.rules->administers(staff, bed.id("root.lab.urgent")));
  EXPECT_FALSE(bed.rules->administers({.name = "u2"}, {}));
  EXPECT_TRUE(bed.rules->administers({.name = "u0"}, {}));
}

TEST(CapacityAdmission, without_acls_everybody_submits_and_nobody_administers) {
  RulesBed bed;
  ASSERT_EQ(bed.load(kTwo + "root.acl_submit_applications=u2"), "");
  EXPECT_EQ(bed.submit("u1", "a"), "root.a");
  EXPECT_FALSE(bed.rules->administers({.name = "u1"}, bed.id("root.a")));
}

TEST(CapacityAdmission, counts_jobs_by_scheduler_queue_and_user) {
  const struct {
    const char* settings;
    int admitted;
    const char* refusal;
  } cases[] = {
      {"maximum-applications=7", 3, "by its share of the scheduler's maximum-applications"},
      {"maximum-applications=7; global-queue-max-application=5", 5, "at most 5 jobs"},
      {"maximum-applications=2; root.a.maximum-applications=9", 2, "the scheduler takes at most 2"},
      {"root.a.maximum-applications=4", 4, "root.a.maximum-applications"},
      {"root.a.maximum-applications=9; root.a.minimum-user-limit-percent=25", 2, "2 jobs from u1"},
      {"root.a.capacity=0w", 0, "at most 0 jobs"},
      {"root.state=STOPPED", 0, "set yarn.scheduler.capacity.root.state to RUNNING"},
  };
  for (const auto& [settings, admitted, refusal] : cases) {
    RulesBed bed;
    ASSERT_EQ(bed.load(kTwo + settings), "");
    for (int job = 0; job < admitted; ++job) EXPECT_EQ(bed.submit("u1", "a"), "root.a") << settings;
    EXPECT_TRUE(says(bed.submit("u1", "a"), refusal));
  }
}

TEST(CapacityAdmission, priorities_have_defaults_and_ceilings) {
  RulesBed bed;
  ASSERT_EQ(
      bed.load(kTwo + "yarn.cluster.max-application-priority=8; yarn.acl.enable=true;"
                      "root.a.default-application-priority=2; root.b.acl_application_max_priority="
                      "[user=u1 max_priority=3 default_priority=1] [user=u2 max_priority=20]"),
      "");
  bed.submit("u1", "a");
  EXPECT_EQ(bed.last_priority, 2);
  bed.submit("u1", "b");
  EXPECT_EQ(bed.last_priority, 1);
  const QueueId b = bed.id("root.b");
  EXPECT_EQ(*bed.rules->prioritize({.name = "u2"}, b, 50), 8);
  EXPECT_EQ(*bed.rules->prioritize({.name = "u1"}, b, 3), 3);
  EXPECT_TRUE(
      says(bed.rules->prioritize({.name = "u1"}, b, 4).error().text(), "ask for 3 or less"));
  EXPECT_TRUE(says(bed.submit("u3", "b"), "acl_application_max_priority"));
}

TEST(CapacityReload, keeps_ids_and_the_listed_order) {
  RulesBed bed;
  ASSERT_EQ(bed.load(kTwo), "");
  const QueueId a = bed.id("root.a");
  const QueueId b = bed.id("root.b");
  ASSERT_EQ(bed.load(kTwo + "root.queues=c,b,a; root.c.capacity=2w"), "");
  EXPECT_EQ(bed.rules->queues()[{}].children, (std::vector{bed.id("root.c"), b, a}));
  EXPECT_EQ(bed.quota("root.a").absolute_capacity, 0.25);
}

TEST(CapacityReload, refuses_what_hadoop_refuses) {
  const std::string nested = kTwo + "root.a.queues=x; root.a.x.capacity=1w;";
  const std::string managed = kTwo + "root.a.auto-create-child-queue.enabled=true;";
  const struct {
    std::string before;
    std::string after;
    const char* refusal;
  } cases[] = {
      {kTwo, "root.queues=a; root.a.capacity=1w",
       ":2: root.b cannot be removed until it is stopped"},
      {kTwo, "root.queues=a; root.a.capacity=1w; root.b.state=STOPPED", ""},
      {kTwo + "root.b.state=STOPPED", "root.queues=a; root.a.capacity=1w", ""},
      {kTwo, nested, "root.a cannot become a parent until it is stopped"},
      {kTwo + "root.a.state=STOPPED", nested, ""},
      {nested, kTwo, "root.a.x cannot be removed"},
      {nested, nested + managed, "auto-create-child-queue.enabled cannot change"},
      {managed, kTwo, "auto-create-child-queue.enabled cannot change"},
      {kTwo, kTwo + "root.a.maximum-allocation-mb=1024", "cannot fall from 8192 MB"},
  };
  for (const auto& [before, after, refusal] : cases) {
    RulesBed bed;
    ASSERT_EQ(bed.load(before), "");
    const std::string error = bed.load(after);
    EXPECT_TRUE(says(error, refusal));
    EXPECT_EQ(error.empty(), *refusal == 0) << error;
  }
}

TEST(CapacityReload, never_takes_the_queue_from_under_a_job) {
  RulesBed bed;
  ASSERT_EQ(bed.load(kTwo), "");
  bed.submit("u1", "b");
  const std::string without = "root.queues=a; root.a.capacity=1w; root.b.state=STOPPED";
  EXPECT_TRUE(says(bed.load(without), "while it has jobs"));
  bed.end_jobs("root.b");
  EXPECT_EQ(bed.load(without), "");
  EXPECT_FALSE(bed.rules->queues().find("root.b"));
}

TEST(CapacityReload, a_stopped_queue_runs_again_only_when_told_to) {
  RulesBed bed;
  ASSERT_EQ(bed.load(kTwo + "root.a.state=STOPPED"), "");
  ASSERT_EQ(bed.load(kTwo), "");
  EXPECT_TRUE(says(bed.warnings(), "root.a stays stopped"));
  EXPECT_TRUE(says(bed.submit("u1", "a"), "is stopped"));
  ASSERT_EQ(bed.load(kTwo + "root.a.state=RUNNING"), "");
  EXPECT_EQ(bed.submit("u1", "a"), "root.a");
}

TEST(CapacityReload, keeps_the_calculator_and_the_minimum_allocation) {
  RulesBed bed;
  ASSERT_EQ(bed.load(kTwo), "");
  ASSERT_EQ(bed.load(kTwo + "yarn.scheduler.minimum-allocation-mb=256"), "");
  EXPECT_EQ(bed.rules->settings().minimum_allocation.memory_mb(), 1024);
  EXPECT_TRUE(says(bed.warnings(), "only when the server restarts"));
}

TEST(CapacityReload, carries_over_created_queues_that_have_jobs_and_drops_the_idle) {
  RulesBed bed;
  ASSERT_EQ(bed.load(kFlexible), "");
  bed.submit("u1", "root.etl.team.busy");
  bed.submit("u1", "root.etl.idle");
  bed.end_jobs("root.etl.idle");
  const QueueId busy = bed.id("root.etl.team.busy");
  EXPECT_TRUE(says(bed.load(kFlexible + "root.etl.twin.capacity=100"), "needs a weight"));
  ASSERT_EQ(bed.load(kFlexible + kTemplate + "template.capacity=3w"), "");
  EXPECT_EQ(bed.id("root.etl.team.busy"), busy);
  EXPECT_EQ(bed.quota("root.etl.team.busy").absolute_capacity, 0.25 * 3 / 4);
  EXPECT_FALSE(bed.rules->queues().find("root.etl.idle"));
}

}  // namespace
}  // namespace bobbin::testing
