// How the engine serves a policy that takes offers. YARN offers every node once a second; this
// offers a node at once when it could change something, and otherwise never. Any sequence of offers
// that it makes is one that YARN's heartbeats could have made.
#pragma once

#include <functional>
#include <vector>

#include "scheduler/engine/pacing.h"
#include "scheduler/engine/records.h"

namespace bobbin::engine {

class Engine;

class Offers final : public Offer {
 public:
  explicit Offers(Engine& engine);

  // The next grant, or null if no offer would change anything.
  Container* grant();
  // The next of those that the last offer made.
  Container* next_granted();
  // Adds one to those.
  void hand_over(Container& container) { granted_.push_back(&container); }
  // Makes one offer, whether or not it could change something.
  void make(NodeId node);

  // Something has changed, so offers that were fruitless may no longer be.
  void stir() { stirred_ = news_ = true; }
  // The same for a node, or for an ask, whose reservations may now be met or useless.
  void revisit(NodeId node);
  void revisit(const Ask& ask);
  void offer_again(NodeId node);

  void set_heartbeat(Duration interval) { heartbeat_ = interval; }
  // Lets every node count as missed again.
  void pulse();
  // When a node that someone passed over may next count as missed, or be offered again.
  [[nodiscard]] Instant next_count() const { return next_count_; }
  // Told of each offer that changes something, before its grants are taken.
  void listen(std::function<void(NodeId)> listener) { listener_ = std::move(listener); }

  [[nodiscard]] NodeId id() const override { return node_; }
  [[nodiscard]] const NodeBooks& node() const override;
  const Share* first(const Share& parent, Among among) override;
  const Share* next(const Share& child, Among among) override;
  bool blacklisted(const AppShare& app) override;
  Wishes wishes(const AskShare& ask) override;
  bool could_fit(const AskShare& ask) override;
  bool fits(const AskShare& ask) override;
  [[nodiscard]] bool backfilling() const override;
  void depends_on_node() override { hope_ = kAllSizes; }
  void changed_books() override { fruitful_ = true; }
  void grant(const AskShare& ask, Locality locality) override;
  bool reserve(const AskShare& ask, Locality locality) override;
  void unreserve(const Holding& reservation) override;
  void count(const AskShare& ask, const Patience& patience) override;
  void set_aside(const Share& who, const Share& until) override;

 private:
  // In offer_choice.cc.
  bool make_a_fruitful_one();
  void wake_the_resting();
  bool sweep();
  [[nodiscard]] SizeMask worth_offering() const;
  bool try_node(NodeId node);

  bool offer(NodeId node, bool counts);
  void tell_of_fruitless();
  [[nodiscard]] SizeMask sizes(Among among) const;
  [[nodiscard]] bool spans(const AskShare& ask) const;
  [[nodiscard]] const Resource* held_from(const AskShare& ask) const;
  std::span<const Part> find_span(const Ask& ask);
  [[nodiscard]] bool is_careful(const Ask& ask) const;
  std::span<const Part> plan(const Ask& ask, bool forced);
  bool gather(Ask& ask, bool claims);
  void park_refused();

  Engine& engine_;
  const SizeMask any_node_;  // a class that fits every open node
  bool stirred_ = false;
  bool news_ = false;  // more than a pulse has stirred it since it last rested
  std::vector<NodeId> to_revisit_;
  std::vector<NodeId> asked_for_;  // by the policy
  List<Container> reservations_;
  std::size_t cursor_ = 0;
  std::vector<SizeMask> hopes_;  // by label: a node is worth offering if one of these fits it
  Duration heartbeat_ = std::chrono::seconds(1);
  std::vector<Instant> counts_from_;  // by node
  Instant next_count_ = kNever;
  Pacing pacing_;
  bool revisits_put_off_ = false;  // until the resting nodes wake
  bool only_counted_ = false;      // the last offer was paced, and changed nothing but patience
  std::function<void(NodeId)> listener_;
  std::vector<NodeId> untold_;  // fruitless offers, under Traits::remembers_offers

  // Of the offer in hand.
  NodeId node_;
  bool fruitful_ = false;
  bool saw_wishes_ = false;
  SizeMask hope_ = 0;  // the classes that another node must fit to fare better
  std::vector<std::pair<Ask*, Patience>> counted_;  // with their patience before
  std::vector<std::pair<Entity*, Entity*>> refused_;
  std::vector<Container*> granted_;
  std::size_t taken_ = 0;
};

}  // namespace bobbin::engine
