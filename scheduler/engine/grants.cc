// How the engine decides by itself: it takes the first ask in line that fits, and finds it nodes.
#include <algorithm>

#include "scheduler/engine/engine.h"
#include "scheduler/engine/wishes.h"

namespace bobbin::engine {
namespace {

bool refuses(const Ask& ask, NodeId id, const NodeBooks& node, LabelId label, Locality within) {
  if (node.label != label) return true;
  const auto met = wishes_of(ask, id, node.rack).met();
  return !met || *met > within || std::ranges::binary_search(ask.app().blacklist, id);
}

// For an ask that cannot span. It looks only at nodes that have room, or that the ask names.
std::span<const Part> find_within(NodePool& pool, const Ask& ask, Locality within,
                                  const Resource* held) {
  const Resource& size = ask.demand().reserved;
  const SizeMask own = bit(ask.size);
  const auto will_do = [&](std::size_t at) {
    const NodeBooks& node = pool.nodes()[at];
    return size.fits_in(node.free) &&
           !refuses(ask, {static_cast<std::uint32_t>(at)}, node, ask.label, within);
  };
  return pool.find_by(size, held, [&](std::size_t from, std::size_t end) -> std::size_t {
    if (within == Locality::kNode) {
      for (auto wish = std::ranges::lower_bound(ask.nodes, from, {}, &Wish::place);
           wish != ask.nodes.end() && wish->place < end; ++wish) {
        if ((pool.fitting(NodeId{wish->place}) & own) != 0 && will_do(wish->place))
          return wish->place;
      }
      return end;
    }
    for (std::size_t at = from; (at = pool.next_fitting(own, at)) < end; ++at) {
      if (will_do(at)) return at;
    }
    return end;
  });
}

}  // namespace

Container* Engine::grant_in_order() {
  // Each turn of the loop ends it, takes an ask out of line or drops a reservation for good.
  while (true) {
    if (std::exchange(room_grew_, false)) tree_.unpark_all(short_of_room_);
    if (Container* met = meet_reservations()) return met;
    if (room_grew_) continue;  // one reservation was dropped, so another may be met
    const SizeMask wanted = tree_.wants();
    if (wanted == 0) return nullptr;
    const SizeMask fits = pool_.fitting(held()) & wanted;
    if (hold_.ask != nullptr) {
      if (Container* urgent = overtake_hold()) return urgent;
    }
    if (fits == 0) return nullptr;

    Ask& ask = tree_.first(fits);
    Ask& head = (traits_.reserves || any_gang_) && fits != wanted ? tree_.first(kAllSizes) : ask;
    // It is about to be overtaken. A gang reserves under any policy, or it might never start.
    if (&head != &ask && (traits_.reserves || head.gang > 1) && reserve(head)) continue;
    if (!admit(ask)) continue;
    if (const auto parts = find_room(ask, held()); !parts.empty()) {
      return allocate(add_container(ask), parts);
    }
    tree_.park(ask, short_of_room_);
  }
}

// Parks whomever the policy refuses.
bool Engine::admit(Ask& ask) {
  const Refusal refusal = policy_->admit(ask);
  if (!refusal) return true;
  BOBBIN_CHECK(refusal.who->parent != nullptr && refusal.until != nullptr);
  // A policy that takes offers may have other uses for those whom it refuses here.
  if (!traits_.takes_offers) tree_.park(entity_of(*refusal.who), entity_of(*refusal.until).waiters);
  return false;
}

Container* Engine::allocate(Container& container, std::span<const Part> parts) {
  const Ask& ask = container.asker();
  if (ask.gang > 1) return allocate_gang(container);
  return allocate(container, parts, locality_of(ask, parts[0].node));
}

Locality Engine::locality_of(const Ask& ask, NodeId node) const {
  if (!ask.minds_where()) return Locality::kAnywhere;
  return wishes_of(ask, node, pool_.nodes()[node.value].rack).met().value_or(Locality::kAnywhere);
}

// The nodes that have another label, that it has blacklisted, or that would meet none of its wishes
// as narrow as `within`. Valid until the next call.
const Blacklist& Engine::refused_by(const Ask& ask, LabelId label, Locality within) {
  const Blacklist& blacklist = ask.app().blacklist;
  if (!ask.minds_where() && pool_.all_have(label)) return blacklist;
  refused_.clear();
  for (NodeId id; id.value < pool_.nodes().size(); ++id.value) {
    if (refuses(ask, id, pool_.nodes()[id.value], label, within)) refused_.push_back(id);
  }
  return refused_;
}

// As near to its wishes as there is room now.
std::span<const Part> Engine::find_room(const Ask& ask, const Resource* held) {
  const auto find = [&](Locality within) {
    if (is_careful(ask)) return plan(ask, {.label = ask.label, .within = within, .held = held});
    if (ask.minds_where() && !ask.demand().may_span) return find_within(pool_, ask, within, held);
    return pool_.find(ask.demand(), ask.size, refused_by(ask, ask.label, within), held);
  };
  if (!ask.racks.empty()) {
    for (const Locality within : {Locality::kNode, Locality::kRack}) {
      if (const auto parts = find(within); !parts.empty()) return parts;
    }
  }
  return find(Locality::kAnywhere);
}

// Wakes those who could use what has been freed on `node`.
void Engine::offer_room(NodeId node) {
  if (traits_.takes_offers) return offers_.revisit(node);
  if (hold_.ask != nullptr) room_grew_ = true;  // what may be taken elsewhere has grown too
  for (Entity* next = short_of_room_.front(); next != nullptr && !room_grew_;) {
    auto& ask = static_cast<Ask&>(*std::exchange(next, next->next));
    if (pool_.could_use(node, ask.demand(), ask.app().blacklist)) tree_.unpark(ask);
  }
}

}  // namespace bobbin::engine
