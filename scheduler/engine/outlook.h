// What others may take while one ask gathers room.
//
// If the time limits of running containers say when it will fit, that is its start, and others may
// have whatever they give back by then or it will not need then: this is EASY backfill. If not,
// they may not leave it short of any kind that it has lacked.
#pragma once

#include <compare>
#include <span>

#include "scheduler/engine/records.h"
#include "scheduler/engine/room.h"

namespace bobbin::engine {

// A container with a time limit.
struct Ending {
  Instant when;
  std::uint64_t id = 0;
  const Container* container = nullptr;

  friend auto operator<=>(const Ending&, const Ending&) = default;
};

class Outlook {
 public:
  // `place` is where it gathers, unless it will fit sooner elsewhere.
  void begin(const Need& need, Place place);
  // After any change to the nodes. `endings` are sorted.
  void update(const NodePool& pool, const Blacklist& refused, std::span<const Ending> endings,
              Instant now);

  // When it will fit at the latest, or kNever if that is unknown.
  [[nodiscard]] Instant start() const { return start_; }
  // Whether containers on these parts, which end by `ends`, cannot delay it.
  [[nodiscard]] bool allows(std::span<const Part> parts, Instant ends);
  // A quick test, true only if no parts of this total would be allowed.
  [[nodiscard]] bool rules_out(const Resource& total, Instant ends) const {
    return ends > start_ && refuses_none_ && !total.fits_in(spare_);
  }
  // Leaves the nodes where it gathers out of `room`.
  void keep_from(Room& room) const { room.leave_out(room_, place_); }

 private:
  bool foresee(std::span<const Ending> endings, Instant now);

  Need need_;
  Place place_;
  Instant start_ = kNever;
  Room room_;       // at its start if that is known, or else now
  Resource spare_;  // at its start
  Kinds kept_ = 0;
  bool scattered_ = false;  // it has had enough of each kind, but not on the same nodes
  bool refuses_none_ = false;
};

}  // namespace bobbin::engine
