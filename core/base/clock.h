// Time. Every deadline and duration is monotonic, so a stepped wall clock changes none of them.
#pragma once

#include <chrono>

namespace bobbin {

using Duration = std::chrono::nanoseconds;
using Instant = std::chrono::steady_clock::time_point;
inline constexpr Instant kNever = Instant::max();

inline Instant now() { return std::chrono::steady_clock::now(); }

// The seam through which the scheduler tells time.
class Clock {
 public:
  virtual ~Clock() = default;
  [[nodiscard]] virtual Instant now() const = 0;
};

class SteadyClock final : public Clock {
 public:
  [[nodiscard]] Instant now() const override { return bobbin::now(); }
};

// Moves only when told to. For one thread.
class VirtualClock final : public Clock {
 public:
  [[nodiscard]] Instant now() const override { return now_; }
  void advance(Duration by) { now_ += by; }

 private:
  Instant now_{};
};

}  // namespace bobbin
