// Finds containers whose end would make room for a task. No application is taken below its own
// fair share. One search serves one review: it copies what it needs from the books.
#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "scheduler/policy/fair/starvation.h"

namespace bobbin::fair {

using Containers = std::vector<const Holding*>;
// When containers were granted whose Holding::granted is that of their reservation.
using LateStarts = std::unordered_map<ContainerId, std::uint64_t>;

class VictimSearch {
 public:
  // `doomed` are those that earlier reviews have chosen.
  VictimSearch(Books& books, Starvation& starvation, const std::unordered_set<ContainerId>& doomed,
               const LateStarts& late_starts);

  // That much of the node, or of the machine, is already promised.
  void promise(std::optional<NodeId> node, const Resource& amount);
  void doom(const Holding& container);

  // As in Hadoop: from the first of the nodes on which the fewest AMs must go, even one that the
  // ask would refuse.
  Containers on_one_node(const AskShare& ask);
  // For a task that may span nodes: the newest containers anywhere. With `idle_is_useless`, what is
  // free now does not count.
  std::optional<Containers> anywhere(const AskShare& ask, bool idle_is_useless);

 private:
  using Losses = std::unordered_map<const App*, Resource>;

  struct Choice {
    Containers victims;
    std::size_t masters = 0;
  };

  struct Node {
    Containers running;  // tasks from the newest, then AMs from the oldest
    Resource dying;      // of containers that nobody has chosen
    Resource doomed;
    Resource promised;
  };

  std::optional<Choice> on(NodeId node, const Resource& size, std::size_t fewer_masters_than);
  // If it may go on top of `losses`, adds it to them.
  bool take(const Holding& container, Losses& losses);

  Books& books_;
  Starvation& starvation_;
  std::vector<Node> nodes_;
  Containers running_;  // all, in a node's order
  std::unordered_set<ContainerId> gone_;
  Losses lost_;
  Resource promised_anywhere_;
};

}  // namespace bobbin::fair
