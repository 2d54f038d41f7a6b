// Preemption from choice to hand-over: victims are warned, killed after a wait, and their room is
// promised to the application that they were chosen for.
#pragma once

#include "scheduler/policy/fair/victims.h"

namespace bobbin::fair {

// Room that is being made for an application, which is offered it before anybody else.
struct Promise {
  App* app = nullptr;
  Resource amount;
};

class Preemption {
 public:
  Preemption(Books& books, Starvation& starvation) : books_(books), starvation_(starvation) {}

  [[nodiscard]] Instant next_review() const { return next_review_; }
  // After the rules have changed, or reviews have stopped for lack of applications.
  void resume();
  // `at_rest` says that all that could be granted has been.
  std::vector<Victim> review(bool at_rest);

  [[nodiscard]] bool has_promises() const { return !promises_.empty(); }
  [[nodiscard]] bool has_promised(NodeId node, const App& app) const;
  // Those that still hold, in the order that they were made; it drops the others. Valid until the
  // next call.
  std::span<const Promise> promises_on(Offer& offer);
  // Drops the promises to those who are no longer starved. As in Hadoop, one that is for a node
  // goes in a heartbeat of that node, so this asks for one.
  void drop_needless();
  void booked(const Holding& holding);
  void forget(const App& app);

  // When the first of the victims chosen for it is killed, if any is left.
  [[nodiscard]] std::optional<Instant> relief(const App& app) const;

 private:
  struct Doomed {
    ContainerId container;
    Instant deadline;
    std::uint64_t heir = 0;  // the application that it was chosen for
    bool killed = false;
  };

  void choose(const std::vector<App*>& starved, bool at_rest);
  void choose_by_node(App& app, VictimSearch& search);
  void choose_anywhere(App& app, VictimSearch& search, bool at_rest);
  void doom(const Containers& victims, const App& heir, VictimSearch& search);
  void promise(App& app, std::optional<NodeId> node, const Resource& amount, VictimSearch& search);
  void spare_needless();
  [[nodiscard]] bool is_needless(const Promise& promise);

  Books& books_;
  Starvation& starvation_;
  Instant next_review_ = kNever;
  std::vector<Doomed> doomed_;                              // in the order of choice
  std::multimap<std::optional<NodeId>, Promise> promises_;  // native tasks' have no node
  std::vector<Promise> on_node_;
  std::uint64_t newest_turn_ = 0;
  LateStarts late_starts_;
};

}  // namespace bobbin::fair
