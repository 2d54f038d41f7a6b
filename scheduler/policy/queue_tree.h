// The queues' names, shape and weights. A queue keeps its id for as long as the server runs: a tree
// that replaces another starts from its emptied().
#pragma once

#include <map>
#include <optional>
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
    bool gone = false;              // an earlier tree had it
    std::vector<QueueId> children;  // in the order that they were added to this tree

    [[nodiscard]] std::string_view name() const {
      return std::string_view(path).substr(path.rfind('.') + 1);
    }
  };

  // Starts as root and root.default.
  QueueTree();
  // Only the root.
  static QueueTree bare();
  // The same, but a path that is added gets the id that it has here.
  [[nodiscard]] QueueTree emptied() const;

  // Adds a queue and any missing parents, or sets the weight of one that is there.
  Result<QueueId> add(std::string_view path, double weight = 1);
  // The same for one child, whose name is taken as it is. With `leaf` false it takes no jobs even
  // while it has no children.
  QueueId add_child(QueueId parent, std::string_view name, bool leaf = true);

  // By its whole path.
  [[nodiscard]] std::optional<QueueId> find(std::string_view path) const;
  // The leaf that a user means: a path with or without "root.", a last name that only one leaf
  // has, or nothing for the default. `file` is where the error says to add it.
  [[nodiscard]] Result<QueueId> find_leaf(std::string_view name,
                                          std::string_view file = "bobbin.toml") const;
  // Whether `queue` is `ancestor` or lies below it.
  [[nodiscard]] bool within(QueueId queue, QueueId ancestor) const;

  // By id, the gone among them.
  [[nodiscard]] const std::vector<Queue>& queues() const { return queues_; }
  const Queue& operator[](QueueId id) const { return queues_[id.value]; }

 private:
  std::vector<Queue> queues_;
  std::map<std::string, QueueId, std::less<>> by_path_;
};

}  // namespace bobbin
