// Weighted fair shares, as Hadoop's ComputeFairShares finds them: the least R for which the claims'
// weight * R, each held between its minimum and maximum and cut to a whole number, add up to the
// total. Shares can thus overshoot a little, and minimums are never scaled down.
#pragma once

#include <span>

#include "scheduler/policy/fair/allocations.h"

namespace bobbin::fair {

struct Claim {
  double weight = 1;
  Resource minimum;
  Resource maximum = all_kinds(kUnlimited);
  std::int64_t alike = 1;  // it stands for this many equal claims
  Resource share;          // the answer, for each of them
};

// Divides memory, and under drf every kind. The other kinds of a share are zero.
void divide(const Resource& total, std::span<Claim> claims, Order order, bool native);

}  // namespace bobbin::fair
