// The queues' names, shape and weights. It does not change once a scheduler has it, so doors may
// read it on any thread.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"
#include "core/model/ids.h"

namespace bobbin {

class QueueTree {
 public:
  struct Queue {
    std::string path;  // "root.lab.urgent"
    QueueId parent;    // stands earlier in the list; the root's is itself
    double weight = 1;
    bool leaf = true;
  };

  // Starts as root and root.default.
  QueueTree();

  // Adds a queue and any missing parents, or sets the weight of one that is there.
  Result<QueueId> add(std::string_view path, double weight);

  // The leaf that a user means: a path with or without "root.", a last name that only one leaf
  // has, or nothing for the default.
  [[nodiscard]] Result<QueueId> find_leaf(std::string_view name) const;

  [[nodiscard]] const std::vector<Queue>& queues() const { return queues_; }
  const Queue& operator[](QueueId id) const { return queues_[id.value]; }

 private:
  std::vector<Queue> queues_;
};

}  // namespace bobbin
