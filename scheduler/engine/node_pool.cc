#include "scheduler/engine/node_pool.h"

#include <algorithm>

namespace bobbin::engine {
namespace {

std::int64_t whole(std::int64_t millicores) { return millicores / kMilli * kMilli; }

bool refuses(const Blacklist& refused, std::size_t node) {
  return std::ranges::binary_search(refused, NodeId{static_cast<std::uint32_t>(node)});
}

// The part of `room` that an ask can use.
Resource usable(Resource room, bool whole_cores) {
  if (whole_cores) room[Resource::kCores] = whole(room.millicores());
  return room;
}

}  // namespace

// Keeps the sums and the index true.
template <class Change>
void NodePool::change(NodeId id, Change change) {
  Node& node = nodes_[id.value];
  if (available(id.value)) {
    free_ -= node.free;
    free_whole_millicores_ -= whole(node.free.millicores());
  }
  change(node);
  if (available(id.value)) {
    free_ += node.free;
    free_whole_millicores_ += whole(node.free.millicores());
  }
  index(id, available(id.value) ? classes_.fitting(node.free) : 0);
}

// A shorter way for the one change that every container makes.
void NodePool::add_free(NodeId id, const Resource& amount, int sign) {
  Node& node = nodes_[id.value];
  const std::int64_t before = node.free.millicores();
  sums_.add(node.free, amount, sign);
  if (!node.open() || !own_[id.value]) return;
  sums_.add(free_, amount, sign);
  free_whole_millicores_ += whole(node.free.millicores()) - whole(before);
  index(id, classes_.fitting(node.free));
}

// All the way up: to stop where nothing changes would be a branch that cannot be predicted.
void NodePool::index(NodeId id, SizeMask fits) {
  SizeMask* tree = fits_.data();
  for (std::size_t at = leaves_ + id.value; at > 0; at /= 2) {
    tree[at] = fits;
    fits |= tree[at ^ 1];
  }
}

void NodePool::open(NodeId id, std::uint32_t rack, const Resource& capacity, LabelId label) {
  smallest_ = nodes_.empty() ? capacity : each_min(smallest_, capacity);
  if (id.value >= nodes_.size()) nodes_.resize(id.value + 1);
  own_.resize(nodes_.size());
  devices_.resize(nodes_.size());
  devices_[id.value].resize(static_cast<std::size_t>(gpus_in(capacity) / kMilli));
  if (nodes_.size() > leaves_) {
    leaves_ = std::bit_ceil(nodes_.size());
    fits_.assign(2 * leaves_, 0);
    found_.reserve(leaves_);
    reindex();
  }
  close(id);
  change(id, [&](Node& node) {
    // It may not shrink below what it still holds.
    const Resource held = node.capacity - node.free;
    node.capacity = each_max(capacity, held);
    node.free = node.capacity - held;
    largest_ = each_max(largest_, node.capacity);
    node.rack = rack;
    IdRange& ids = racks_.try_emplace(rack, IdRange{id.value, id.value}).first->second;
    ids = {std::min(ids.first, id.value), std::max(ids.last, id.value)};
    node.in_service = true;
    node.label = label;
    if (label.value >= by_label_.size()) by_label_.resize(label.value + 1);
    by_label_[label.value].capacity += node.capacity;
    own_[id.value] = owns_(label);
    if (own_[id.value]) {
      ++by_label_[label.value].own;
      if (!first_label_) first_label_ = label;
      mixed_ = mixed_ || first_label_ != label;
    }
    capacity_ += node.capacity;
    ++in_service_;
  });
}

void NodePool::close(NodeId id) {
  change(id, [&](Node& node) {
    if (!std::exchange(node.in_service, false)) return;
    by_label_[node.label.value].capacity -= node.capacity;
    if (own_[id.value]) --by_label_[node.label.value].own;
    capacity_ -= node.capacity;
    --in_service_;
  });
}

void NodePool::set_reservation(NodeId id, const Holding* reservation) {
  change(id, [&](Node& node) { node.reservation = reservation; });
}

void NodePool::take(NodeId id, const Resource& amount) {
  BOBBIN_CHECK(sums_.fits(amount, nodes_[id.value].free));
  ++nodes_[id.value].containers;
  add_free(id, amount, -1);
}

void NodePool::give_back(NodeId id, const Resource& amount) {
  --nodes_[id.value].containers;
  add_free(id, amount, +1);
}

SizeClass NodePool::join_class(const Demand& demand) {
  const auto [size, floor_moved] = classes_.join(demand);
  if (floor_moved) {
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (!available(i)) continue;
      SizeMask& fits = fits_[leaves_ + i];
      fits = (fits & ~bit(size)) | classes_.fitting(nodes_[i].free, bit(size));
    }
    for (std::size_t at = leaves_ - 1; at > 0; --at) fits_[at] = fits_[2 * at] | fits_[2 * at + 1];
  }
  return size;
}

void NodePool::reindex() {
  for (std::uint32_t i = 0; i < nodes_.size(); ++i) change({i}, [](Node&) {});
}

Resource NodePool::free(bool whole_cores, const Blacklist& refused) const {
  Resource room = free_;
  if (whole_cores) room[Resource::kCores] = free_whole_millicores_;
  for (const NodeId id : refused) {
    if (id.value >= nodes_.size() || !available(id.value)) continue;
    room -= usable(nodes_[id.value].free, whole_cores);
  }
  return room;
}

Resource NodePool::free_beside(const Resource& held, bool whole_cores) const {
  // While whole cores are held, the fractions left on shared cores are nobody's to take: tasks that
  // kept refilling them could keep every core partly used for ever.
  const bool holds_whole = held.millicores() > 0 && held.whole_cores();
  return each_max(free(whole_cores || holds_whole) - held, {});
}

bool NodePool::fits_beside(const Resource& size, const Resource* held) const {
  return held == nullptr || size.fits_in(free_beside(*held, size.whole_cores()));
}

SizeMask NodePool::fitting(const Resource* held) const {
  SizeMask fits = fits_[1];
  const SizeMask fractional = classes_.fractional();
  if (const SizeMask must_span = classes_.spanning() & ~fits; must_span != 0) {
    fits |= classes_.fitting(free(true), must_span & ~fractional) |
            classes_.fitting(free_, must_span & fractional);
  }
  if (held == nullptr) return fits;
  return classes_.fitting(free_beside(*held, true), fits & ~fractional) |
         classes_.fitting(free_beside(*held, false), fits & fractional);
}

std::span<const Part> NodePool::find(const Demand& demand, SizeClass size, const Blacklist& refused,
                                     const Resource* held) {
  const Resource& reserved = demand.reserved;
  found_.clear();
  if (!fits_beside(reserved, held)) return {};
  if (const auto node = find_one(reserved, size, refused)) {
    found_.push_back({*node, reserved});
  } else if (!demand.may_span || !find_span(reserved, refused)) {
    found_.clear();
  }
  return found_;
}

std::size_t NodePool::next_fitting(SizeMask sizes, std::size_t from) const {
  if (from >= leaves_) return leaves_;
  std::size_t at = leaves_ + from;
  while ((fits_[at] & sizes) == 0) {
    at >>= std::countr_one(at);  // up, past every right child
    if (at == 0) return leaves_;
    ++at;
  }
  while (at < leaves_) at = (fits_[2 * at] & sizes) != 0 ? 2 * at : 2 * at + 1;
  return at - leaves_;
}

std::optional<NodeId> NodePool::find_one(const Resource& size, SizeClass size_class,
                                         const Blacklist& refused) {
  // Whole cores go round the nodes, which spreads them over caches and memory controllers.
  // Fractions start from the first node, so that they break up few cores.
  const std::size_t start = size.whole_cores() ? cursor_ : 0;
  for (const auto& [from, end] : {std::pair{start, leaves_}, std::pair{std::size_t{0}, start}}) {
    for (std::size_t i = next_fitting(bit(size_class), from); i < end;
         i = next_fitting(bit(size_class), i + 1)) {
      if (!sums_.fits(size, nodes_[i].free) || refuses(refused, i)) continue;
      if (size.whole_cores()) cursor_ = i + 1;
      return NodeId{static_cast<std::uint32_t>(i)};
    }
  }
  return std::nullopt;
}

// The first node that has most of the cores, and then of the memory.
std::optional<std::uint32_t> NodePool::find_anchor(const Resource& size,
                                                   const Blacklist& refused) const {
  const auto offered = [&](const Resource& room) {
    const Resource part = each_min(usable(room, size.whole_cores()), size);
    return std::pair(part.millicores(), part.memory_mb());
  };
  const auto unbeatable = offered(largest_);
  std::optional<std::uint32_t> anchor;
  std::pair<std::int64_t, std::int64_t> best{-1, -1};
  for (std::uint32_t i = 0; i < nodes_.size() && best != unbeatable; ++i) {
    if (!available(i) || offered(nodes_[i].free) <= best || refuses(refused, i)) continue;
    best = offered(nodes_[i].free);
    anchor = i;
  }
  return anchor;
}

// Starts at the anchor, and adds the nearest: its own rack first, and within a rack by id, since
// ids follow the topology.
bool NodePool::find_span(const Resource& size, const Blacklist& refused) {
  const bool whole_cores = size.whole_cores();
  if (!size.fits_in(free(whole_cores, refused))) return false;
  const std::optional<std::uint32_t> anchor = find_anchor(size, refused);
  if (!anchor) return false;
  const std::uint32_t rack = nodes_[*anchor].rack;
  Resource missing = size;
  const auto completes = [&](std::uint32_t i, bool in_rack) {
    if (!available(i) || (nodes_[i].rack == rack) != in_rack || refuses(refused, i)) return false;
    const Resource part = each_min(usable(nodes_[i].free, whole_cores), missing);
    if (part == Resource{}) return false;
    found_.push_back({{i}, part});
    missing -= part;
    return missing == Resource{};
  };
  const auto spread = [&](const IdRange& ids, bool in_rack) {
    const std::uint32_t below = *anchor - ids.first;
    const std::uint32_t above = ids.last - *anchor;
    for (std::uint32_t gap = 1; gap <= std::max(below, above); ++gap) {
      if (gap <= below && completes(*anchor - gap, in_rack)) return true;
      if (gap <= above && completes(*anchor + gap, in_rack)) return true;
    }
    return false;
  };
  return completes(*anchor, true) || spread(racks_.at(rack), true) ||
         spread({0, static_cast<std::uint32_t>(nodes_.size() - 1)}, false);
}

bool NodePool::could_use(NodeId id, const Demand& demand, const Blacklist& refused) const {
  return demand.reserved.fits_in(demand.may_span ? free_ : nodes_[id.value].free) &&
         !refuses(refused, id.value);
}

template <class Room>
bool NodePool::fits_given(const Demand& demand, const Blacklist& refused, Room room) const {
  Resource sum;
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    if (!nodes_[i].in_service || !own_[i] || refuses(refused, i)) continue;
    if (!demand.may_span) sum = {};
    sum += usable(room(nodes_[i]), demand.reserved.whole_cores());
    if (demand.reserved.fits_in(sum)) return true;
  }
  return false;
}

bool NodePool::has_room(const Demand& demand, const Blacklist& refused,
                        const Resource* held) const {
  return fits_beside(demand.reserved, held) && fits_given(demand, refused, [](const Node& node) {
           return node.reservation != nullptr ? Resource{} : node.free;
         });
}

bool NodePool::would_have_room(const Demand& demand, const Blacklist& refused) const {
  return fits_given(demand, refused, [](const Node& node) { return node.free; });
}

bool NodePool::could_hold(const Demand& demand, const Blacklist& refused) const {
  return fits_given(demand, refused, [](const Node& node) { return node.capacity; });
}

std::optional<NodeId> NodePool::nearest_to_fitting(const Resource& size,
                                                   const Blacklist& refused) const {
  std::optional<NodeId> nearest;
  double least = 0;
  for (std::uint32_t i = 0; i < nodes_.size(); ++i) {
    const Node& node = nodes_[i];
    if (!available(i) || !size.fits_in(node.capacity) || refuses(refused, i)) continue;
    const double lack = dominant_share(size - node.free, node.capacity);
    if (nearest && lack >= least) continue;
    nearest = NodeId{i};
    least = lack;
  }
  return nearest;
}

}  // namespace bobbin::engine
