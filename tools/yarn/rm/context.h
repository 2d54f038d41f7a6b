// What all applications of the YARN door share. On the event loop's thread.
#pragma once

#include "tools/server/door.h"
#include "tools/yarn/nm/runner.h"
#include "tools/yarn/rm/kinds.h"
#include "tools/yarn/rm/ledger.h"
#include "tools/yarn/rm/site.h"
#include "tools/yarn/rm/tokens.h"

namespace bobbin::yarn {

struct Context {
  // Whose logs `bobbin yarn` prints. The first failures are the ones that tell.
  static constexpr std::size_t kMaxFailures = 20;

  Door::Premises premises;
  Site site;
  hadoop::Site sizes;  // and ACLs, as the scheduler has them
  Kinds kinds;
  std::string root;
  Ledger ledger{premises.store};
  Identity identity;
  Tokens tokens;
  Address web;
  std::vector<NodeAddress> nodes;  // by NodeId
  std::set<NodeId> ousted;  // decommissioned with no grace left, even while their containers die
  std::unique_ptr<Workspaces> workspaces;
  std::unique_ptr<Runner> runner;
  std::vector<control::YarnOutcome::FailedContainer> failures;
  bool closing = false;

  [[nodiscard]] Scheduler& scheduler() const { return premises.scheduler; }
  [[nodiscard]] const Kinds& types() const { return kinds; }
  // From `from`, for the rules that are in force.
  Status take_sizes(const Site& from);
  [[nodiscard]] std::string tracking_url(const ApplicationKey& key) const;
  // By a node's host, its host and port, or its name.
  [[nodiscard]] std::optional<NodeId> find_node(std::string_view name) const;

  // The default one, if the configuration no longer has it.
  [[nodiscard]] LabelId label_named(const std::string& name) const;

  // False under bobbin.toml's own policies, which neither round sizes nor limit AMs.
  [[nodiscard]] bool has_hadoops_rules() const;
  // Under those, an AM shares cores. On a small machine it would leave none for its tasks.
  [[nodiscard]] Demand for_master(Demand demand) const;
  // Checks and rounds an ask.
  [[nodiscard]] Result<Demand> demand_for(const Rules& rules, QueueId queue,
                                          const Resource& size) const;
  [[nodiscard]] Result<LabelId> label_for(const Rules& rules, QueueId queue,
                                          const std::optional<std::string>& name) const;
};

}  // namespace bobbin::yarn
