// bobbin.toml and Hadoop's files as one: the rules, the nodes' labels and the named resources that
// they give together, and reading them again while the server runs.
#pragma once

#include <map>

#include "core/config/settings.h"
#include "scheduler/policy/load.h"

namespace bobbin {

// By a node's name. Those that are absent have no label.
using NodeLabels = std::map<std::string, LabelId, std::less<>>;

class Configuration {
 public:
  enum class Use : std::uint8_t {
    kServer,
    kPrivateServer,  // has only a part of the machine, so it may lack nodes that labels name
    kThrowaway,      // a YARN cluster around one command, with YARN's rounding
    kCluster,        // a YARN cluster that is only described: no machine, and YARN's rounding
  };

  // The named resources in `kinds` keep their places, even those that the machine no longer has.
  static Result<Configuration> load(Settings settings, Use use,
                                    std::vector<std::string> kinds = {});

  // As at the start, but for the queues.
  [[nodiscard]] const Settings& settings() const { return settings_; }
  // As they were last read. A scheduler's may have more queues.
  [[nodiscard]] const SharedRules& rules() const { return rules_; }
  [[nodiscard]] std::vector<std::string> warnings() const;
  // What the rules are made from.
  [[nodiscard]] RuleSource source() const;

  // With every named resource of the rules, in their order.
  [[nodiscard]] MachineSettings machine() const;
  [[nodiscard]] NodeLabels node_labels() const;
  // Checks the labels against the nodes that the machine turned out to have.
  Status check_labels(std::span<const NodeInfo> nodes);

  // What the files say now, of which only the rules and the warnings differ from this.
  [[nodiscard]] Result<Configuration> reread(const Predecessor& in_force) const;
  [[nodiscard]] const std::vector<std::string>& needs_restart() const { return needs_restart_; }

 private:
  Configuration(Settings settings, Use use) : settings_(std::move(settings)), use_(use) {}
  [[nodiscard]] bool subdivides_task() const;

  Settings settings_;
  Use use_;
  SharedRules rules_;
  std::vector<std::string> kinds_;
  std::vector<std::string> files_;         // Hadoop's, as of those rules
  std::vector<std::string> absent_nodes_;  // warnings
  std::vector<std::string> needs_restart_;
};

}  // namespace bobbin
