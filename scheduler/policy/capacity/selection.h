// The containers that one round of preemption has chosen, and the ways in which it chooses them.
#pragma once

#include <optional>
#include <unordered_set>

#include "scheduler/policy/capacity/ideal_shares.h"

namespace bobbin::capacity {

// What is still to be taken from one leaf, by LabelId.
using Debts = std::vector<std::optional<Resource>>;

class Selection {
 public:
  struct Choice {
    const Holding* holding = nullptr;
    Duration wait{};  // from its first warning to its kill
  };

  explicit Selection(Survey& survey);

  // between_queues.cc. The first frees reserved nodes for those who have reserved them.
  void clear_reserved_nodes();
  void take_from_leaves(bool for_reservations, bool beyond_guarantees, Duration wait);
  // within_queue.cc
  void take_within_leaves();

  [[nodiscard]] const std::vector<Choice>& choices() const { return choices_; }
  // To be dropped at once.
  [[nodiscard]] const std::vector<const Holding*>& reservations() const { return reservations_; }

 private:
  class WithinLeaf;

  [[nodiscard]] Debts debts_of(QueueId leaf);
  // Chooses it if that lowers its leaf's debt and the round allows.
  bool take(const Holding& holding, Debts& debts, bool conservative);
  void choose(const Holding& holding);

  void take_from(QueueId leaf);
  bool take_for_others(const Holding& holding, Debts& debts);
  [[nodiscard]] const Queue* heir_of(const Holding& holding);
  [[nodiscard]] bool asks_within(QueueId leaf, LabelId label, const Resource& room) const;
  std::optional<float> clear_node(NodeId node, const std::vector<const Holding*>& containers,
                                  std::vector<Debts>& debts, bool really);

  Survey& survey_;
  const Books& books_;
  const Calculator& calc_;
  const PreemptionSettings& settings_;
  Resource allowed_;  // what is left of total_preemption_per_round
  Duration wait_;
  std::vector<Choice> choices_;
  std::unordered_set<const Holding*> chosen_;
  std::vector<const Holding*> reservations_;
  // How each queue's use will change when the native tasks chosen so far have changed hands.
  std::map<std::pair<QueueId, LabelId>, Resource> shifted_;
};

}  // namespace bobbin::capacity
