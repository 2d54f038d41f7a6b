// A copy of what the nodes have free, device by device, on which a grant can be tried and the
// future played out. It visits every node, so it serves only the asks that the pool's index cannot:
// gangs, those with GPUs, and those that must keep clear of another's reservation.
//
// Whether a need fits is a count and no search, so more room never makes it fit less.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/model/locality.h"
#include "scheduler/engine/node_pool.h"

namespace bobbin::engine {

// One bit for each kind of a Resource.
using Kinds = std::uint8_t;
inline constexpr Kinds kNamedKinds = static_cast<Kinds>(~0U << Resource::kFirstNamed);
static_assert(Resource::kKinds <= 8);

inline Kinds kinds_in(const Resource& size) {
  Kinds kinds = 0;
  for (std::size_t kind = 0; kind < Resource::kKinds; ++kind) {
    if (size[kind] > 0) kinds |= static_cast<Kinds>(1U << kind);
  }
  return kinds;
}

// Equal containers that are to start at once.
struct Need {
  // Without its cores and memory.
  [[nodiscard]] Need named_part() const;
  [[nodiscard]] Resource total() const;

  Resource size;  // of each
  std::uint32_t count = 1;
  Locality together = Locality::kAnywhere;
  bool may_span = false;
};

// One node, one rack, or all.
struct Place {
  Locality level = Locality::kAnywhere;
  std::uint32_t id = 0;
};

// Where a need's containers go.
struct Plan {
  std::vector<Part> parts;        // of each in turn, those with GPUs first
  std::vector<std::size_t> ends;  // in `parts`, of each
};

class Room {
 public:
  // What the open nodes have free, or what those in service would have if they were empty.
  void copy_free(const NodePool& pool, const Blacklist& refused);
  void copy_capacity(const NodePool& pool, const Blacklist& refused);
  void keep_only(NodeId node);
  // Leaves out the nodes that `other` has in `place`.
  void leave_out(const Room& other, Place place);
  // Frees (+1) or takes (-1) a part, unless its node is left out.
  void add(const Part& part, int sign);

  [[nodiscard]] const Resource& total() const { return total_; }
  [[nodiscard]] bool has(NodeId node, Place place) const;
  // The first place where it fits.
  [[nodiscard]] std::optional<Place> find(const Need& need) const;
  [[nodiscard]] bool fits(const Need& need, Place place) const;
  // The kinds of which that place has too little.
  [[nodiscard]] Kinds lacking(const Need& need, Place place) const;
  // Of the places where it fits in `empty`, the one that lacks least here.
  [[nodiscard]] Place nearest_to_fitting(const Need& need, const Room& empty) const;
  // Takes all of it, or nothing.
  bool take(const Need& need, Plan& plan);

 private:
  struct Node {
    Resource free;
    Devices gpus;
    std::uint32_t rack = 0;
    bool open = false;
  };

  void copy(const NodePool& pool, const Blacklist& refused, bool empty);
  void close(Node& node);
  template <class Visit>
  void each_node(Place place, Visit visit) const;
  template <class Visit>
  void each_place(Locality level, Visit visit) const;
  [[nodiscard]] std::int64_t gpus_in(const Resource& size) const {
    return gpu_kind_ != 0 ? size[gpu_kind_] : 0;
  }
  [[nodiscard]] Resource usable_on(const Node& node, const Resource& size) const;
  [[nodiscard]] Resource usable_in(Place place, const Need& need) const;
  [[nodiscard]] NodeId find_anchor(const Need& need, Place place) const;
  void take_one(const Need& need, Place place, Plan& plan);

  std::vector<Node> nodes_;
  Resource total_;
  std::size_t gpu_kind_ = 0;
  std::vector<NodeId> by_distance_;
};

}  // namespace bobbin::engine
