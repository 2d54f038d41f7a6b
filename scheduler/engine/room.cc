#include "scheduler/engine/room.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

namespace bobbin::engine {
namespace {

// More containers than any machine could run at once, so that a total stays in range.
constexpr std::uint32_t kMostSummed = 1 << 24;

// How many times `size` goes into `room`, up to `most`.
std::int64_t times_in(const Resource& size, const Resource& room, std::int64_t most) {
  for (std::size_t kind = 0; kind < Resource::kKinds; ++kind) {
    if (size[kind] > 0) most = std::min(most, room[kind] / size[kind]);
  }
  return most;
}

}  // namespace

Need Need::named_part() const {
  Need part = *this;
  part.size[Resource::kMemory] = part.size[Resource::kCores] = 0;
  return part;
}

Resource Need::total() const {
  Resource sum = size;
  for (std::int64_t& amount : sum.amounts) amount *= std::min(count, kMostSummed);
  return sum;
}

void Room::copy_free(const NodePool& pool, const Blacklist& refused) { copy(pool, refused, false); }

void Room::copy_capacity(const NodePool& pool, const Blacklist& refused) {
  copy(pool, refused, true);
}

void Room::copy(const NodePool& pool, const Blacklist& refused, bool empty) {
  gpu_kind_ = pool.gpu_kind();
  nodes_.resize(pool.nodes().size());
  total_ = {};
  for (NodeId id; id.value < nodes_.size(); ++id.value) {
    const NodeBooks& books = pool.nodes()[id.value];
    Node& node = nodes_[id.value];
    node.rack = books.rack;
    node.open = pool.owns(id) && (empty ? books.in_service : books.open()) &&
                !std::ranges::binary_search(refused, id);
    if (!node.open) continue;
    node.free = empty ? books.capacity : books.free;
    total_ += node.free;
    if (gpu_kind_ == 0) continue;
    node.gpus = pool.devices(id);
    if (empty) node.gpus.clear();
  }
}

void Room::close(Node& node) {
  if (std::exchange(node.open, false)) total_ -= node.free;
}

void Room::keep_only(NodeId node) {
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    if (i != node.value) close(nodes_[i]);
  }
}

void Room::leave_out(const Room& other, Place place) {
  other.each_node(place, [&](NodeId id, const Node&) { close(nodes_[id.value]); });
}

void Room::add(const Part& part, int sign) {
  Node& node = nodes_[part.node.value];
  if (!node.open) return;
  const Resource change = sign > 0 ? part.reserved : Resource{} - part.reserved;
  node.free += change;
  total_ += change;
  node.gpus.book(part.gpus, gpus_in(part.reserved), -sign);
}

bool Room::has(NodeId node, Place place) const {
  const Node& record = nodes_[node.value];
  return record.open && (place.level == Locality::kAnywhere ||
                         place.id == (place.level == Locality::kNode ? node.value : record.rack));
}

template <class Visit>
void Room::each_node(Place place, Visit visit) const {
  const bool one = place.level == Locality::kNode;
  const std::size_t end = one ? place.id + std::size_t{1} : nodes_.size();
  for (NodeId id{one ? place.id : 0}; id.value < end; ++id.value) {
    if (has(id, place)) visit(id, nodes_[id.value]);
  }
}

// Until `visit` returns true. A rack whose nodes are not adjacent comes more than once.
template <class Visit>
void Room::each_place(Locality level, Visit visit) const {
  if (level == Locality::kAnywhere) {
    visit(Place{});
    return;
  }
  std::optional<std::uint32_t> last;
  for (std::uint32_t i = 0; i < nodes_.size(); ++i) {
    const std::uint32_t id = level == Locality::kNode ? i : nodes_[i].rack;
    if (!nodes_[i].open || std::exchange(last, id) == id) continue;
    if (visit(Place{level, id})) return;
  }
}

// Without broken cores if it needs whole ones, and without the devices that are too full for it.
Resource Room::usable_on(const Node& node, const Resource& size) const {
  Resource room = node.free;
  if (size.whole_cores()) room[Resource::kCores] -= room.millicores() % kMilli;
  if (const std::int64_t gpus = gpus_in(size); gpus > 0) {
    const std::int64_t booked_together = room[gpu_kind_] - room[gpu_kind_] % std::min(gpus, kMilli);
    room[gpu_kind_] = std::min(booked_together, node.gpus.usable(gpus));
  }
  return room;
}

Resource Room::usable_in(Place place, const Need& need) const {
  Resource sum;
  each_node(place, [&](NodeId, const Node& node) {
    Resource room = usable_on(node, need.size);
    for (std::size_t kind = 0; kind < Resource::kKinds && !need.may_span; ++kind) {
      if (need.size[kind] > 0) room[kind] -= room[kind] % need.size[kind];
    }
    sum += room;
  });
  return sum;
}

bool Room::fits(const Need& need, Place place) const {
  const std::int64_t count = need.count;
  if (need.may_span) return times_in(need.size, usable_in(place, need), count) == count;
  std::int64_t found = 0;
  each_node(place, [&](NodeId, const Node& node) {
    found += times_in(need.size, usable_on(node, need.size), count);
  });
  return found >= count;
}

std::optional<Place> Room::find(const Need& need) const {
  std::optional<Place> found;
  if (!need.total().fits_in(total_)) return found;
  each_place(need.together, [&](Place place) {
    if (fits(need, place)) found = place;
    return found.has_value();
  });
  return found;
}

Kinds Room::lacking(const Need& need, Place place) const {
  return kinds_in(need.total() - usable_in(place, need));
}

// Named resources come first, since they tend to be held longest.
Place Room::nearest_to_fitting(const Need& need, const Room& empty) const {
  Place nearest;
  std::pair least{true, std::numeric_limits<double>::infinity()};
  empty.each_place(need.together, [&](Place place) {
    if (!empty.fits(need, place)) return false;
    const Resource missing = need.total() - usable_in(place, need);
    const std::pair lack{(kinds_in(missing) & kNamedKinds) != 0,
                         dominant_share(missing, need.total())};
    if (lack < least) std::tie(least, nearest) = std::pair(lack, place);
    return false;
  });
  return nearest;
}

bool Room::take(const Need& need, Plan& plan) {
  plan.parts.clear();
  plan.ends.clear();
  const std::optional<Place> place = find(need);
  if (!place) return false;
  for (std::uint32_t i = 0; i < need.count; ++i) {
    take_one(need, *place, plan);
    plan.ends.push_back(plan.parts.size());
  }
  return true;
}

// The node with the fullest device that takes its fraction, or with most of its whole devices; then
// one that holds all of it, or else most of it. As in the pool, whole cores spread over the nodes
// and fractions fill the first.
NodeId Room::find_anchor(const Need& need, Place place) const {
  const std::int64_t gpus = gpus_in(need.size);
  NodeId anchor;
  std::tuple<std::int64_t, bool, std::int64_t, std::int64_t, std::int64_t> best{-1, false, 0, 0, 0};
  each_node(place, [&](NodeId id, const Node& node) {
    const Resource room = usable_on(node, need.size);
    const Resource part = each_min(room, need.size);
    const bool all = part == need.size;
    if ((!all && !need.may_span) || (gpus > 0 && gpus_in(part) == 0)) return;
    const bool fraction = gpus > 0 && gpus < kMilli;
    const std::tuple offer{fraction ? node.gpus.used(node.gpus.choose(gpus)) : gpus_in(part), all,
                           part.millicores(), part.memory_mb(),
                           need.size.whole_cores() ? room.millicores() : std::int64_t{0}};
    if (offer <= best) return;
    best = offer;
    anchor = id;
  });
  return anchor;
}

// It must fit. What the anchor lacks comes from the nearest nodes: those of its rack first, and
// then by id, since ids follow the topology. The nodes that give GPUs give all else that they can.
void Room::take_one(const Need& need, Place place, Plan& plan) {
  Resource missing = need.size;
  const auto take_from = [&](NodeId id, bool only_with_gpus) {
    Part part{id, each_min(usable_on(nodes_[id.value], need.size), missing)};
    if (const std::int64_t gpus = gpus_in(part.reserved); gpus > 0) {
      part.gpus = nodes_[id.value].gpus.choose(gpus);
    }
    if (only_with_gpus ? part.gpus == 0 : (part.reserved == Resource{} && missing != Resource{})) {
      return;
    }
    add(part, -1);
    missing -= part.reserved;
    plan.parts.push_back(part);
  };
  const NodeId anchor = find_anchor(need, place);
  take_from(anchor, false);
  if (missing == Resource{}) return;

  by_distance_.clear();
  each_node(place, [&](NodeId id, const Node&) { by_distance_.push_back(id); });
  std::ranges::sort(by_distance_, {}, [&](NodeId id) {
    return std::tuple(nodes_[id.value].rack != nodes_[anchor.value].rack,
                      std::max(id.value, anchor.value) - std::min(id.value, anchor.value),
                      id.value);
  });
  for (const bool only_with_gpus : {true, false}) {
    for (const NodeId id : by_distance_) {
      if (missing == Resource{}) return;
      take_from(id, only_with_gpus);
    }
  }
  BOBBIN_CHECK(missing == Resource{});
}

}  // namespace bobbin::engine
