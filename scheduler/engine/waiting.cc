// What the engine can tell an application's owner about why it waits.
#include <algorithm>

#include "core/model/units.h"
#include "scheduler/engine/engine.h"

namespace bobbin::engine {

std::pair<WaitReason, std::string> Engine::why_waiting(const App& app) {
  const auto plain = [](WaitReason reason) {
    return std::pair(reason, std::string(explain(reason)));
  };
  if (app.stalled) return plain(WaitReason::kStalled);
  const std::vector<const AskShare*> outstanding = asks(app);
  if (outstanding.empty()) {
    const bool part =
        std::ranges::any_of(app.asks, [](const auto& ask) { return ask->incomplete; });
    return plain(part ? WaitReason::kGangIncomplete : WaitReason::kNone);
  }
  const Ask& ask = record_of(*outstanding.front());
  if (app.at_own_limit() || ask.gang_passes_own_limit()) return plain(WaitReason::kOwnLimit);
  if (!could_hold(ask, {})) return plain(WaitReason::kTooLarge);
  if (!could_hold(ask, app.blacklist)) return plain(WaitReason::kBlacklist);

  const Explanation policy = policy_->explain(ask);
  if (policy.refused && !policy.text.empty()) return {WaitReason::kPolicyLimit, policy.text};
  if (policy.refused) return plain(WaitReason::kPolicyLimit);
  auto why = plain(lack_of(ask));
  why.second += forecast(ask);
  if (!policy.text.empty()) why.second += "; " + policy.text;
  return why;
}

WaitReason Engine::lack_of(const Ask& ask) {
  const Blacklist& blacklist = ask.app().blacklist;
  const Need need = ask.need();
  const Resource* aside = held(ask.label);
  const bool careful = is_careful(ask);
  const auto has_room = [&](const Blacklist& refused) {
    return careful ? is_free(need, refused) : pool_.has_room(ask.demand(), refused, aside);
  };
  const bool kept_away = careful && (ask.parked_in == &behind_claims_ ||
                                     plan(ask, {.label = ask.label, .held = aside}).empty());
  const Blacklist& refused = refused_by(ask, ask.label);
  if (has_room(refused)) return kept_away ? WaitReason::kReservedAway : WaitReason::kInLine;
  if (has_room(blacklist) && (ask.minds_where() || !could_hold(ask, refused))) {
    return WaitReason::kLocality;
  }
  if (!has_room(blacklist) && has_room({})) return WaitReason::kBlacklist;
  if (ask.named != 0 && !is_free(need.named_part(), refused)) return WaitReason::kNamedInUse;
  if (ask.reservation != nullptr || !ask.reservations.empty()) return WaitReason::kReserving;
  if (ask.member != nullptr) {
    const bool apart = is_free({need.size, need.count, Locality::kAnywhere, true}, refused);
    return apart ? WaitReason::kGangScattered : WaitReason::kGangNoRoom;
  }
  if (!is_planned(ask) && pool_.would_have_room(ask.demand(), refused)) {
    return WaitReason::kReservedAway;
  }
  return WaitReason::kNoRoom;
}

// What the time limits of running containers say of its wait, if anything.
std::string Engine::forecast(const Ask& ask) {
  const bool holds = &ask == hold_.ask && hold_.guarded;
  Gathering* own = holds ? &hold_ : claim_of(ask);
  const Instant start = own != nullptr ? look_ahead(*own).start() : kNever;
  if (start == kNever || start <= now_) return {};
  return (holds ? "; it is promised to start within " : "; time limits will free those within ") +
         format_duration(start - now_);
}

}  // namespace bobbin::engine
