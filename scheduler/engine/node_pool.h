// The nodes' books: what each has free, which size classes fit anywhere, and where a container
// should go. It counts amounts and GPU devices; which cores those are is the NodeManagers'
// business.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "scheduler/engine/devices.h"
#include "scheduler/engine/size_classes.h"
#include "scheduler/engine/size_sums.h"

namespace bobbin::engine {

struct Part {
  NodeId node;
  Resource reserved;
  GpuSet gpus = 0;  // of that node
};

// Sorted.
using Blacklist = std::vector<NodeId>;

class NodePool {
 public:
  using Node = NodeBooks;

  // Before any node. Those with another label are another partition's: they count towards the
  // capacities, and for nothing else.
  void confine(std::function<bool(LabelId)> owns) { owns_ = std::move(owns); }
  // Adds a node, or returns one to service with whatever it still holds.
  void open(NodeId id, std::uint32_t rack, const Resource& capacity, LabelId label);
  void close(NodeId id);
  // Null ends it.
  void set_reservation(NodeId id, const Holding* reservation);
  void take(NodeId id, const Resource& amount);
  void give_back(NodeId id, const Resource& amount);

  // Before the first node that has GPUs. Zero is none.
  void set_gpu_kind(std::size_t kind) { gpu_kind_ = kind; }
  [[nodiscard]] std::size_t gpu_kind() const { return gpu_kind_; }
  [[nodiscard]] std::int64_t gpus_in(const Resource& size) const {
    return gpu_kind_ != 0 ? size[gpu_kind_] : 0;
  }
  [[nodiscard]] const Devices& devices(NodeId id) const { return devices_[id.value]; }
  // Beside take() (+1) and give_back() (-1), which book only the amount.
  void book_gpus(const Part& part, int sign) {
    devices_[part.node.value].book(part.gpus, gpus_in(part.reserved), sign);
  }

  // Before it is given any amount of that demand's.
  void expect(const Demand& demand) { sums_.expect(demand); }
  [[nodiscard]] SizeSums sums() const { return sums_; }

  SizeClass join_class(const Demand& demand);
  void leave_class(SizeClass size) { classes_.leave(size); }

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] bool owns(NodeId id) const { return own_[id.value]; }
  // Of the nodes in service.
  [[nodiscard]] const Resource& capacity() const { return capacity_; }
  [[nodiscard]] Resource capacity(LabelId label) const {
    return label.value < by_label_.size() ? by_label_[label.value].capacity : Resource{};
  }
  // Whether every node that has been in service could hold it.
  [[nodiscard]] bool fits_every_node(const Resource& size) const {
    return sums_.fits(size, smallest_);
  }
  [[nodiscard]] std::size_t in_service() const { return in_service_; }
  // One more than the last label that a node has had.
  [[nodiscard]] std::size_t labels() const { return by_label_.size(); }
  // Whether one of its own nodes in service has this label, which must be less than labels().
  [[nodiscard]] bool serves(LabelId label) const { return by_label_[label.value].own > 0; }
  // Whether its own nodes have had different labels, and whether they have had no other than this.
  [[nodiscard]] bool mixed() const { return mixed_; }
  [[nodiscard]] bool all_have(LabelId label) const { return !mixed_ && first_label_ == label; }
  // What the open nodes have free together, for an ask of whole cores or for another.
  [[nodiscard]] Resource free(bool whole_cores, const Blacklist& refused = {}) const;

  // The classes that may fit now, leaving `held` free.
  [[nodiscard]] SizeMask fitting(const Resource* held) const;
  // Those that may fit this node; none unless it is open.
  [[nodiscard]] SizeMask fitting(NodeId id) const { return fits_[leaves_ + id.value]; }
  [[nodiscard]] SizeMask spanning() const { return classes_.spanning(); }
  // The first node at or after `from` that one of these may fit, or else a number past the last.
  [[nodiscard]] std::size_t next_fitting(SizeMask sizes, std::size_t from) const;
  [[nodiscard]] bool fits_beside(const Resource& size, const Resource* held) const;
  // Chooses nodes, leaving `held` free. Empty if it does not fit. Valid until the next call.
  std::span<const Part> find(const Demand& demand, SizeClass size, const Blacklist& refused,
                             const Resource* held);
  // The same for one node, which `first_in(from, end)` picks from a range. It gives `end` for none.
  template <class FirstIn>
  std::span<const Part> find_by(const Resource& size, const Resource* held, FirstIn first_in) {
    if (!fits_beside(size, held)) return {};
    const std::size_t start = size.whole_cores() ? std::min(cursor_, nodes_.size()) : 0;
    std::size_t at = first_in(start, nodes_.size());
    if (at == nodes_.size()) {
      at = first_in(0, start);
      if (at == start) return {};
    }
    if (size.whole_cores()) cursor_ = at + 1;
    found_.assign(1, {{static_cast<std::uint32_t>(at)}, size});
    return found_;
  }
  // Whether room on this node may be what makes it fit.
  [[nodiscard]] bool could_use(NodeId id, const Demand& demand, const Blacklist& refused) const;
  // These three visit every node. Whether find() would succeed; whether it would if nothing were
  // set aside; and whether it would if the nodes in service were empty.
  [[nodiscard]] bool has_room(const Demand& demand, const Blacklist& refused,
                              const Resource* held) const;
  [[nodiscard]] bool would_have_room(const Demand& demand, const Blacklist& refused) const;
  [[nodiscard]] bool could_hold(const Demand& demand, const Blacklist& refused) const;
  // The open node that could hold it and lacks the least.
  [[nodiscard]] std::optional<NodeId> nearest_to_fitting(const Resource& size,
                                                         const Blacklist& refused) const;

 private:
  struct Labelled {
    Resource capacity;
    std::size_t own = 0;  // nodes
  };

  struct IdRange {
    std::uint32_t first = 0;
    std::uint32_t last = 0;
  };

  [[nodiscard]] bool available(std::size_t node) const { return own_[node] && nodes_[node].open(); }
  template <class Change>
  void change(NodeId id, Change change);
  void add_free(NodeId id, const Resource& amount, int sign);
  void index(NodeId id, SizeMask fits);
  void reindex();
  template <class Room>
  bool fits_given(const Demand& demand, const Blacklist& refused, Room room) const;
  [[nodiscard]] Resource free_beside(const Resource& held, bool whole_cores) const;
  std::optional<NodeId> find_one(const Resource& size, SizeClass size_class,
                                 const Blacklist& refused);
  [[nodiscard]] std::optional<std::uint32_t> find_anchor(const Resource& size,
                                                         const Blacklist& refused) const;
  bool find_span(const Resource& size, const Blacklist& refused);

  SizeClasses classes_;
  SizeSums sums_;
  std::function<bool(LabelId)> owns_ = [](LabelId) { return true; };
  std::vector<Node> nodes_;
  std::vector<bool> own_;  // by node
  // A binary tree in an array. Leaf `leaves_ + i` has the classes that fit node i, and every other
  // entry the union of its two children.
  std::vector<SizeMask> fits_ = {0, 0};
  std::size_t leaves_ = 1;
  Resource capacity_;
  std::vector<Labelled> by_label_ = {{}};
  std::optional<LabelId> first_label_;
  bool mixed_ = false;
  std::size_t in_service_ = 0;
  // These three cover every node that has been in service.
  Resource smallest_;
  Resource largest_;
  std::map<std::uint32_t, IdRange> racks_;
  Resource free_;
  std::int64_t free_whole_millicores_ = 0;
  std::size_t cursor_ = 0;
  std::vector<Part> found_;
  std::size_t gpu_kind_ = 0;
  std::vector<Devices> devices_;  // by node
};

}  // namespace bobbin::engine
