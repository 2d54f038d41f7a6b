// One heartbeat of YARN's Capacity scheduler. For each container it descends from the root to the
// first ask that may have the node, checks that proposal against the hard limits, and grants it or
// reserves the node.
#pragma once

#include <optional>

#include "scheduler/policy/capacity/shortcuts.h"

namespace bobbin::capacity {

class Walk {
 public:
  Walk(Books& books, Shortcuts& shortcuts)
      : books_(books), shortcuts_(shortcuts), calc_(books.calculator()) {}

  void heartbeat(Offer& offer);

 private:
  enum class Outcome : std::uint8_t {
    kProposed,
    kNextAsk,  // from an application or a queue too, when it has nothing for this node
    kNextApp,
    kLimited,  // the ask exceeds its queue's headroom, which is then withheld from later queues
  };

  // What one queue has to spend during a descent.
  struct Budget {
    Resource limit;
    Resource headroom;     // under that and its maximum
    Resource withheld;     // by its children
    Resource user_excess;  // that the application in hand must first unreserve
  };

  struct Proposal {
    enum class Kind : std::uint8_t { kGrant, kReserve, kRoomSetAside };

    const AskShare* ask = nullptr;
    Kind kind = Kind::kGrant;
    Locality locality = Locality::kAnywhere;
    const Holding* instead_of = nullptr;  // a reservation of another node
  };

  // walk.cc: queues and applications.
  void fill_node();
  [[nodiscard]] bool descend(bool borrowing);
  Outcome visit(const Share& share, Queue& queue, Budget& budget);
  Outcome visit_children(const Share& share, Budget& budget);
  Outcome visit_briefly(const Share& share, const Queue& queue, Budget& budget);
  Outcome visit_child(const Share& share, Budget& parent_budget);
  Outcome visit_leaf(const Share& share, Queue& leaf, Budget& budget);
  Outcome visit_apps(const Share& share, Queue& leaf, Budget& budget, const App* barrier);
  [[nodiscard]] Resource ceiling(const Queue& queue, const Budget& budget) const;
  [[nodiscard]] bool under(const Queue& queue, const Resource& ceiling,
                           const Resource& reserved) const;
  [[nodiscard]] bool user_may_grow(const App& app, Budget& budget);
  void blocked(const Share& share, Queue& leaf);

  // walk_asks.cc: one application's asks, and the decision.
  Outcome visit_app(const App& app, const Budget& budget);
  Outcome visit_ask(const App& app, const AskShare& ask, const Budget& budget);
  Outcome place(const App& app, const AskShare& ask, const Budget* budget);
  [[nodiscard]] std::optional<Locality> locality(const AskShare& ask, const Wishes& wishes,
                                                 std::uint32_t missed, bool reserved) const;
  [[nodiscard]] bool propose(const AskShare& ask, Locality locality, const Budget& budget);
  [[nodiscard]] bool propose_span(const AskShare& ask, Locality locality);
  [[nodiscard]] bool acceptable() const;
  void commit();
  void start_waiting_anew();
  void retry_reservation(const Holding& reservation);
  void count(const AskShare& ask, const Patience& patience);
  void set_missed(const AskShare& ask, std::uint32_t missed);
  void set_missed_unlabelled(const AskShare& ask, std::uint32_t missed);

  [[nodiscard]] LabelId asked_label() const { return borrowing_ ? LabelId{} : label_; }
  [[nodiscard]] Limiting limiting() const {
    return borrowing_ ? Limiting::kBorrowing : Limiting::kActiveUsers;
  }

  Books& books_;
  Shortcuts& shortcuts_;
  const Calculator& calc_;
  Offer* offer_ = nullptr;
  LabelId label_;  // the node's
  std::uint32_t nodes_ = 0;
  bool borrowing_ = false;
  bool changed_ = false;
  bool counted_ = false;   // the descent has changed an ask's patience
  bool brief_ = false;     // it takes shortcuts
  SizeBits tradable_ = 0;  // see Shortcuts::tradable; zero until it is needed
  Proposal proposal_;
  Resource limited_size_;  // of the last ask that was kLimited
  const Queue* withholder_ = nullptr;
  std::size_t blocked_leaves_ = 0;
  int vain_waits_ = 0;  // that a refusal has ended since the last grant or reservation

  // Scratch space, kept so that an offer allocates nothing.
  std::vector<std::pair<SortKey, const Share*>> siblings_;
  std::vector<const Share*> to_set_aside_;
  std::vector<const User*> behind_gangs_;  // of the leaf in hand, whose gangs wait for their limit
  std::vector<const AskShare*> indifferent_;  // that have missed this node, but mind not where
};

}  // namespace bobbin::capacity
