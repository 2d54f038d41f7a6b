// Divides the nodes of one label among the queues. Every operation has the precision and the order
// that it has in Hadoop, since a last bit or a last MB can decide which queue goes first.
#pragma once

#include "scheduler/policy/capacity/model.h"

namespace bobbin::capacity {

struct Estate {
  std::string_view label;
  Resource whole;  // the nodes with that label
  Resource total;  // all nodes

  static Estate of(const Model& model, const ClusterSize& cluster, std::string_view label);
};

// By QueueId. With `only`, just for that queue, its ancestors and their children.
std::vector<Quota> compute_quotas(const Model& model, const Estate& estate,
                                  std::optional<QueueId> only = {});

// The share of its parent that a leaf of a managed parent has when there is room for it.
float templated_share(const Model& model, QueueId leaf, const Estate& estate);

}  // namespace bobbin::capacity
