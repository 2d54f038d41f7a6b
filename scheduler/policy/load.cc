#include "scheduler/policy/load.h"

#include "scheduler/policy/policies.h"

namespace bobbin {
namespace {

class OwnRules final : public Rules {
 public:
  using Rules::Rules;
  [[nodiscard]] std::unique_ptr<Policy> make_policy() const override {
    return *bobbin::make_policy(common().policy);
  }
};

}  // namespace

Result<SharedRules> load_rules(const RuleSource& source, const Predecessor* predecessor) {
  const std::string policy = source.policy.empty() ? "share" : source.policy;
  BOBBIN_TRY(make_policy(policy));
  Rules::Common common{.policy = policy, .resource_names = source.resource_names};
  if (predecessor != nullptr) common.queues = predecessor->rules.queues().emptied();
  BOBBIN_TRY(common.queues.add("default"));
  for (const auto& [path, weight] : source.queues) BOBBIN_TRY(common.queues.add(path, weight));
  return SharedRules(std::make_shared<OwnRules>(std::move(common)));
}

}  // namespace bobbin
