#include "scheduler/policy/fair/victims.h"

#include "scheduler/policy/fair/order.h"

namespace bobbin::fair {
namespace {

bool will_do(const AskShare& ask, NodeId id, const NodeBooks& node) {
  if (!node.in_service || std::ranges::binary_search(ask.app().blacklist, id)) return false;
  const auto rack = std::ranges::find(ask.racks, node.rack, &Wish::place);
  if (rack == ask.racks.end()) return !ask.strict;
  return rack->relax || std::ranges::binary_search(ask.nodes, id.value, {}, &Wish::place);
}

// Whole cores are not made of the fractions that several nodes have left.
Resource usable(Resource room, const Resource& size) {
  if (size.whole_cores()) room[Resource::kCores] -= room.millicores() % kMilli;
  return room;
}

}  // namespace

VictimSearch::VictimSearch(Books& books, Starvation& starvation,
                           const std::unordered_set<ContainerId>& doomed,
                           const LateStarts& late_starts)
    : books_(books), starvation_(starvation), nodes_(books.ledger().nodes().size()) {
  for (const AppShare* app : books.ledger().apps()) {
    for (const Holding* container : books.ledger().holdings(*app)) {
      if (container->is_reservation) continue;
      if (doomed.contains(container->id)) {
        doom(*container);
      } else if (container->dying) {
        nodes_[container->node.value].dying += container->demand().reserved;
        lost_[&app_of(*app)] += container->demand().charged;
      } else {
        running_.push_back(container);
      }
    }
  }
  std::ranges::sort(running_, {}, [&](const Holding* container) {
    const auto late = late_starts.find(container->id);
    const std::uint64_t start = late != late_starts.end() ? late->second : container->granted;
    const bool master = container->ask->for_master();
    return std::pair(master, master ? start : ~start);
  });
  for (const Holding* container : running_) {
    nodes_[container->node.value].running.push_back(container);
  }
}

void VictimSearch::promise(std::optional<NodeId> node, const Resource& amount) {
  (node ? nodes_[node->value].promised : promised_anywhere_) += amount;
}

void VictimSearch::doom(const Holding& container) {
  gone_.insert(container.id);
  nodes_[container.node.value].doomed += container.demand().reserved;
  lost_[&app_of(container.ask->app())] += container.demand().charged;
}

bool VictimSearch::take(const Holding& container, Losses& losses) {
  App& owner = app_of(container.ask->app());
  const QueueSettings& queue = *owner.queue->settings;
  if (!queue.preemptable || (container.ask->for_master() && !queue.masters_preemptable)) {
    return false;
  }
  const Resource left = owner.used() - lost_[&owner] - losses[&owner] - container.demand().charged;
  if (is_below(queue.order, left, starvation_.sure_share(owner), books_.cluster())) return false;
  losses[&owner] += container.demand().charged;
  return true;
}

Containers VictimSearch::on_one_node(const AskShare& ask) {
  Choice best{.masters = SIZE_MAX};
  for (NodeId id; id.value < nodes_.size() && best.masters > 0; ++id.value) {
    if (!books_.ledger().nodes()[id.value].in_service) continue;
    if (auto choice = on(id, ask.demand().reserved, best.masters)) best = std::move(*choice);
  }
  return best.victims;
}

// Like Hadoop, it looks at the room only after each container, so it may take one that it need not.
std::optional<VictimSearch::Choice> VictimSearch::on(NodeId id, const Resource& size,
                                                     std::size_t fewer_masters_than) {
  const NodeBooks& books = books_.ledger().nodes()[id.value];
  const Node& node = nodes_[id.value];
  Resource taken = node.promised;
  if (books.reservation != nullptr) taken += books.reservation->demand().reserved;
  Resource room = lacking(books.free + node.dying, taken, books_.options().native);
  Choice choice;
  Losses losses;
  for (const Holding* container : node.running) {
    if (gone_.contains(container->id)) continue;
    if (take(*container, losses)) {
      if (container->ask->for_master() && ++choice.masters >= fewer_masters_than) break;
      choice.victims.push_back(container);
      room += container->demand().reserved;
    }
    if (size.fits_in(room)) return choice;
  }
  return std::nullopt;
}

std::optional<Containers> VictimSearch::anywhere(const AskShare& ask, bool idle_is_useless) {
  const Resource& size = ask.demand().reserved;
  const std::span<const NodeBooks> books = books_.ledger().nodes();
  const auto useful = [&](NodeId id) { return will_do(ask, id, books[id.value]); };
  std::vector<Resource> rooms(nodes_.size());
  Resource room = Resource{} - promised_anywhere_;
  for (NodeId id; id.value < nodes_.size(); ++id.value) {
    if (!useful(id)) continue;
    Resource& here = rooms[id.value] = books[id.value].free;
    if (idle_is_useless) here[Resource::kCores] = 0;
    here += nodes_[id.value].dying + nodes_[id.value].doomed;
    room += usable(here, size);
  }
  Containers victims;
  Losses losses;
  for (const Holding* container : running_) {
    if (size.fits_in(room)) break;
    const Resource& frees = container->demand().reserved;
    const bool helps = each_min(frees, less(size, room)) != Resource{};
    if (!helps || gone_.contains(container->id) || !useful(container->node)) continue;
    if (!take(*container, losses)) continue;
    victims.push_back(container);
    Resource& here = rooms[container->node.value];
    room += usable(here + frees, size) - usable(here, size);
    here += frees;
  }
  if (!size.fits_in(room)) return std::nullopt;
  return victims;
}

}  // namespace bobbin::fair
