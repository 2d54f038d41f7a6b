// A cluster with GPUs and licences, under any of the policies as they are for native tasks.
#pragma once

#include <gtest/gtest.h>

#include <string>

#include "scheduler/policy/load.h"
#include "tests/scheduler/cluster.h"
#include "tests/support/built.h"
#include "tests/support/hadoop_xml.h"
#include "tests/support/temp_dir.h"

namespace bobbin::testing {

inline constexpr std::size_t kGpus = Resource::kFirstNamed;
inline constexpr std::size_t kLicences = kGpus + 1;

// "dominant" is Capacity counting every kind, and "sjf" the example plug-in. `settings` are
// Capacity's, or what goes into Fair's default queue.
inline SharedRules workstation_rules(const std::string& policy, const std::string& settings = {}) {
  const TempDir folder;
  RuleSource source{.folder = folder.path(),
                    .policy = policy == "sjf" ? std::string(sjf_plugin()) : policy,
                    .resource_names = {"gpu", "licence"},
                    .native = true};
  if (policy == "capacity" || policy == "dominant") {
    source.policy = "capacity";
    Keys keys = split_settings(settings.empty() ? "root.queues=default root.default.capacity=100"
                                                : settings);
    if (policy == "dominant") {
      keys.emplace_back("resource-calculator",
                        "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator");
    }
    folder.write("capacity-scheduler.xml", configuration(keys, "yarn.scheduler.capacity."));
  } else if (policy == "fair") {
    folder.write("fair-scheduler.xml",
                 "<allocations><queue name='default'>" + settings + "</queue></allocations>");
  }
  const Result<SharedRules> rules = load_rules(source);
  if (!rules) ADD_FAILURE() << rules.error().text();
  return *rules;
}

struct Task {
  double cores = 1;
  double gpus = 0;
  std::int64_t licences = 0;
  std::int64_t memory_mb = 0;
  std::uint32_t gang = 1;
  Locality together = Locality::kAnywhere;
  Duration limit{};
  bool may_span = true;
};

struct KeptRules {
  SharedRules rules;
};

class Workstation : KeptRules, public Cluster {
 public:
  explicit Workstation(const std::string& policy, const std::string& settings = {})
      : Workstation(workstation_rules(policy, settings)) {}
  explicit Workstation(SharedRules given)
      : KeptRules{std::move(given)}, Cluster(rules->make_policy(), rules->queues()) {}

  // With a gigabyte for each core.
  void add_node(std::int64_t cores, std::int64_t gpus = 0, std::int64_t licences = 0,
                std::uint32_t rack = 0) {
    const Resource size{{cores * 1024, cores * kMilli, gpus * kMilli, licences}};
    capacity_ += size;
    tell(event::RegisterNode{{static_cast<std::uint32_t>(nodes.size())}, rack, size, {}, kGpus});
  }

  [[nodiscard]] Demand demand_of(const Task& task) const {
    const auto thousandths = [](double amount) { return static_cast<std::int64_t>(amount * 1000); };
    Demand demand = demand_for(
        {{{task.memory_mb, thousandths(task.cores), thousandths(task.gpus), task.licences}}},
        capacity_);
    demand.may_span = task.may_span;
    return demand;
  }

  void want(AppId app, const Task& task, std::uint64_t total) {
    tell(event::SetAsk{
        app, {}, 0, total, demand_of(task), {}, task.gang, task.together, task.limit});
  }

  // A job of so many gangs, or tasks.
  AppId run(const Task& task, std::uint64_t count = 1, event::SubmitApp job = {}) {
    job.user_name = "u";
    const AppId app = submit(job);
    want(app, task, count * task.gang);
    return app;
  }

  [[nodiscard]] std::uint32_t running(AppId app) const { return apps.at(app).containers; }
  void finish_one(AppId app) { finish(held_by(app).at(0)); }

  const std::vector<notice::LaunchPart>& parts_of(ContainerId container) {
    if (!containers.at(container).launched()) start(container);
    return containers.at(container).parts;
  }
  const std::vector<notice::LaunchPart>& parts_of(AppId app) {
    return parts_of(held_by(app).at(0));
  }

  std::string explain(AppId app) {
    std::string text;
    on_writer([&](ResourceManager& manager) { text = manager.explain(app); });
    return text;
  }

 private:
  Resource capacity_;
};

inline std::string policy_of_test(const ::testing::TestParamInfo<const char*>& info) {
  return info.param;
}

}  // namespace bobbin::testing
