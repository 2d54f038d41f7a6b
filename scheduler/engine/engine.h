// Who gets the next container, and where. The engine is plain state for one writer: it has no
// thread, clock or I/O, and the same calls give the same grants. Once its slabs have grown, asking
// under a known id, granting and releasing allocate nothing.
//
// It decides in one of two ways, as its policy chooses: it finds nodes for the first ask in line
// (grants.cc), or it offers nodes to the policy (offers.h). Lifecycles and liveness are left to
// scheduler/apps, and threads to partition.h.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/slab.h"
#include "scheduler/engine/offers.h"
#include "scheduler/engine/outlook.h"
#include "scheduler/engine/tree.h"

namespace bobbin::engine {

// See event::SetAsk.
struct Manner {
  std::uint32_t gang = 1;
  Locality together = Locality::kAnywhere;
  Duration time_limit{};
};

// Of the grants that had been promised a start.
struct Promises {
  std::uint64_t kept = 0;
  std::uint64_t broken = 0;
};

class Engine final : public Ledger {
 public:
  Engine(const QueueTree& queues, std::unique_ptr<Policy> policy, Instant now,
         std::uint8_t partition = 0);

  void set_time(Instant now) { now_ = now; }
  // They must succeed those that made the policy, and outlive their use.
  void adopt(const Rules& rules);

  // See NodePool::confine.
  void confine(std::function<bool(LabelId)> owns) { pool_.confine(std::move(owns)); }
  // See NodePool::set_gpu_kind.
  void set_gpu_kind(std::size_t kind) { pool_.set_gpu_kind(kind); }
  void open_node(NodeId node, std::uint32_t rack, const Resource& capacity, LabelId label);
  // It gets nothing new. Its containers stay until they are released.
  void close_node(NodeId node);

  // In asks.cc. Fill in its AppShare first.
  void add_app(App& app);
  // It must hold no container.
  void remove_app(App& app);
  void move_app(App& app, QueueId queue, std::int32_t priority);
  Status check_move(const App& app, QueueId queue) const { return policy_->check_move(app, queue); }
  void set_stalled(App& app, bool stalled);
  void set_blacklist(App& app, NodeId node, bool refuse);
  // `total` counts past grants too; see event::SetAsk. If that leaves nothing outstanding, its
  // wishes for nodes and racks are forgotten.
  void set_ask(App& app, AskId id, const Demand& demand, std::int32_t priority, std::uint64_t total,
               LabelId label, const Manner& manner = {});
  void set_wish(App& app, AskId id, Locality level, const Wish& wish);
  // Forgets all that its AM has said: asks with their counts of grants, blacklist and stall.
  void withdraw(App& app);
  // As if it had not been granted. Release it afterwards.
  void want_again(Container& container);

  enum class Resizing : std::uint8_t { kDone, kWaiting, kRefused };
  Resizing resize(Container& container, const Demand& demand);
  // For a grant whose ask `grows` a container: makes them one, and returns that.
  Container& merge(Container& growth);
  void cancel_growth(Container& container);

  // Books a container that already runs, whatever the policy would say, and counts it as no grant
  // of its ask unless it is the AM's. Null if those nodes or devices lack the room.
  Container* recover(App& app, AskId id, const Demand& demand, LabelId label,
                     std::span<const Part> parts, Duration time_left);

  // Makes one grant, or returns null if none can be made until something changes.
  Container* grant();
  // One offer, or one gang, may make several grants. Take them all before any other call.
  Container* next_granted() { return offers_.next_granted(); }
  Offers& offers() { return offers_; }
  // Frees its resources and its record.
  void release(Container& container);

  // In prefetch.cc. Whether its records are so many that those of any one container are cold, and
  // a hint that these containers are about to be released.
  [[nodiscard]] bool outgrows_cache() const;
  void prefetch_ends(std::span<const ContainerId> ids);

  // When review() is next due.
  [[nodiscard]] Instant next_review() const;
  // Returns the containers that the policy would preempt. Reservations that it names are dropped.
  std::vector<Victim> review();

  // Null for a stale id.
  Container* find(ContainerId id) { return containers_.find(id.value ^ partition_bits_); }
  // Reservations are among them. `visit` may release the one it is given.
  template <class Visit>
  void for_each_container(Visit visit) {
    containers_.for_each(visit);
  }

  // In waiting.cc. Why its first outstanding ask is not granted, as a reason and in words.
  std::pair<WaitReason, std::string> why_waiting(const App& app);
  Resource headroom(const App& app) { return policy_->headroom(app); }
  [[nodiscard]] bool takes_offers() const { return traits_.takes_offers; }
  [[nodiscard]] const Promises& promises() const { return promises_; }

  // The ledger, in ledger.cc.
  [[nodiscard]] Instant now() const override { return now_; }
  [[nodiscard]] std::span<const NodeBooks> nodes() const override { return pool_.nodes(); }
  [[nodiscard]] std::size_t nodes_in_service() const override { return pool_.in_service(); }
  [[nodiscard]] const Resource& capacity() const override { return pool_.capacity(); }
  [[nodiscard]] Resource capacity(LabelId label) const override { return pool_.capacity(label); }
  [[nodiscard]] const Share& queue(QueueId id) const override { return tree_.queue(id); }
  [[nodiscard]] std::vector<const AppShare*> apps() const override;
  [[nodiscard]] std::vector<const AskShare*> asks(const AppShare& app) const override;
  [[nodiscard]] std::vector<const Holding*> holdings(const AppShare& app) const override;
  [[nodiscard]] const Holding* holding(ContainerId id) const override;
  void hold_back(const AppShare& app, bool held_back) override;
  void reorder() override;
  void offer_again(NodeId node) override { offers_.offer_again(node); }

 private:
  friend class Offers;

  // An ask that has room set aside, wherever that comes free.
  struct Gathering {
    Ask* ask = nullptr;
    std::uint64_t version = 0;  // of the books that its outlook has seen
    Outlook outlook;
  };

  // At most one ask at a time has cores and memory set aside across the machine: two could each
  // keep the other from ever fitting.
  struct Hold : Gathering {
    bool guarded = false;  // by its outlook, and not by the amount
    Resource amount;
  };

  // Where plan() may look.
  struct Search {
    LabelId label;
    Locality within = Locality::kAnywhere;  // see refused_by()
    std::optional<NodeId> node{};
    const Resource* held = nullptr;
    bool forced = false;  // it heeds no outlook
  };

  void cluster_changed();
  void tell_of_cluster();
  void catch_up();
  Shape& add_shape(const Demand& demand);
  void drop_reference(Shape& shape);
  Container& add_container(Ask& ask);
  void remove_container(Container& container);
  Container* allocate(Container& container, std::span<const Part> parts, Locality locality,
                      bool follows = false);
  void book(Container& container, int sign);
  void free_room(Container& container);
  void reshape(Container& container, const Demand& demand);

  // In asks.cc.
  Ask& add_ask(App& app, std::uint64_t id);
  void change_ask(Ask& ask, const Demand& demand, std::uint64_t total, LabelId label,
                  bool regrouped = false);
  void recount(Ask& ask, std::uint64_t total, std::uint64_t granted);
  void reconsider(Ask& ask);

  // In grants.cc.
  Container* grant_in_order();
  bool admit(Ask& ask);
  Container* allocate(Container& container, std::span<const Part> parts);
  [[nodiscard]] Locality locality_of(const Ask& ask, NodeId node) const;
  const Blacklist& refused_by(const Ask& ask, LabelId label, Locality within = Locality::kAnywhere);
  std::span<const Part> find_room(const Ask& ask, const Resource* held);
  void offer_room(NodeId node);

  // In reservations.cc.
  // What an ask on nodes with this label must leave free.
  [[nodiscard]] const Resource* held(LabelId label = {}) const {
    const bool holds = hold_.ask != nullptr && !hold_.guarded && hold_.ask->label == label;
    return holds ? &hold_.amount : nullptr;
  }
  [[nodiscard]] bool has_promised() const {
    return hold_.guarded && hold_.outlook.start() != kNever;
  }
  bool reserve(Ask& ask);
  Container& add_reservation(Ask& ask);
  void hold(Ask& ask);
  Container* meet_reservations();
  Container* meet(Ask& ask);
  Container* overtake_hold();
  void widen_hold();
  void end_reservation(Ask& ask);
  void drop_reservation(Ask& ask);
  void drop_reservations(Ask& ask);

  // In plans.cc.
  // Whether only plan() can place it, and whether plan() must now.
  [[nodiscard]] bool is_planned(const Ask& ask) const {
    return ask.member != nullptr || (ask.named != 0 && pool_.gpus_in(ask.demand().reserved) > 0);
  }
  [[nodiscard]] bool is_careful(const Ask& ask) const {
    return is_planned(ask) || (&ask != hold_.ask && (hold_.guarded || (ask.named & claimed_) != 0));
  }
  [[nodiscard]] Instant end_of(const Ask& ask) const;
  std::span<const Part> plan(const Ask& ask, const Search& search);
  Outlook& look_ahead(Gathering& gathering);
  void begin_gathering(Gathering& gathering, Ask& ask, const Need& need);
  bool could_hold(const Ask& ask, const Blacklist& refused);
  bool is_free(const Need& need, const Blacklist& refused);
  void book_extras(const Container& container, int sign);

  // In claims.cc.
  bool lacks_named(const Ask& ask);
  Gathering* claim_of(const Ask& ask);
  void claim(Ask& ask);
  Container* meet_claims();
  void end_claim(Gathering& claim);
  void drop_claims();

  // In gangs.cc.
  void change_gang(Ask& ask, const Demand& demand, std::uint64_t total, LabelId label,
                   const Manner& manner);
  Container* allocate_gang(Container& first);

  // In waiting.cc.
  WaitReason lack_of(const Ask& ask);
  std::string forecast(const Ask& ask);

  const std::unique_ptr<Policy> policy_;
  const Policy::Traits traits_;
  const std::uint64_t partition_bits_;
  Instant now_;
  NodePool pool_;
  Tree tree_;
  Offers offers_;
  Slab<Container> containers_;
  Slab<Shape> shapes_;
  Slab<SpanPart> span_parts_;
  Parking short_of_room_{{}, /*in_line=*/true};  // their class fits somewhere, but they do not
  Parking too_large_;                            // for the nodes in service
  std::vector<Ask*> node_reservations_;          // the engine's own, oldest first
  Blacklist refused_;                            // the last that refused_by() had to work out
  bool room_grew_ = false;                       // in a way that any ask may be able to use
  bool must_reorder_ = false;
  bool cluster_untold_ = false;  // the policy has not heard of its last change
  bool any_gang_ = false;        // has ever been asked for
  Kinds claimed_ = 0;
  Kinds awaited_ = 0;            // by those behind the claims
  std::uint64_t version_ = 1;    // grows with every change to what the nodes have free
  std::vector<Ending> endings_;  // sorted
  Hold hold_;
  std::array<Gathering, kMaxNamedResources> claims_;
  Parking behind_claims_;
  Promises promises_;
  // For the call in hand.
  Room room_;
  Room empty_room_;
  Plan plan_;
};

}  // namespace bobbin::engine
