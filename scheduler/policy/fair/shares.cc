#include "scheduler/policy/fair/shares.h"

namespace bobbin::fair {
namespace {

// Hadoop's. It leaves R within one part in 2^25, which decides the last MB of a share.
constexpr int kBisections = 25;
// Sums stop here: above any total, and below overflow (YARN-8833).
constexpr std::int64_t kMostSummed = std::int64_t{1} << 61;

// One kind, counted in its grain.
class Division {
 public:
  Division(std::span<Claim> claims, std::size_t kind, std::int64_t step)
      : claims_(claims), kind_(kind), step_(step) {}

  void run(std::int64_t total) {
    // Those that no R can move take their part first, so the search always ends (YARN-1458).
    const std::int64_t fixed =
        sum([&](const Claim& claim) { return is_fixed(claim) ? share_at(claim, 0) : 0; });
    const std::int64_t most =
        sum([&](const Claim& claim) { return is_fixed(claim) ? 0 : maximum(claim); });
    const double ratio = ratio_for(std::clamp<std::int64_t>(total / step_ - fixed, 0, most));
    for (Claim& claim : claims_) claim.share[kind_] = share_at(claim, ratio) * step_;
  }

 private:
  [[nodiscard]] std::int64_t maximum(const Claim& claim) const {
    return claim.maximum[kind_] / step_;
  }
  [[nodiscard]] bool is_fixed(const Claim& claim) const {
    return claim.weight <= 0 || maximum(claim) <= 0;
  }
  [[nodiscard]] std::int64_t share_at(const Claim& claim, double ratio) const {
    const std::int64_t minimum = claim.minimum[kind_] / step_;
    const double share = std::max(claim.weight * ratio, static_cast<double>(minimum));
    return static_cast<std::int64_t>(std::min(share, static_cast<double>(maximum(claim))));
  }

  template <class Part>
  [[nodiscard]] std::int64_t sum(const Part& part) const {
    std::int64_t total = 0;
    for (const Claim& claim : claims_) {
      total = std::min(total + std::min(part(claim), kMostSummed / claim.alike) * claim.alike,
                       kMostSummed);
    }
    return total;
  }

  [[nodiscard]] double ratio_for(std::int64_t total) const {
    const auto used = [&](double ratio) {
      return sum([&](const Claim& claim) { return is_fixed(claim) ? 0 : share_at(claim, ratio); });
    };
    double low = 0;
    double high = 1;
    while (used(high) < total) high *= 2;
    for (int i = 0; i < kBisections; ++i) {
      const double middle = (low + high) / 2;
      const std::int64_t planned = used(middle);
      (planned < total ? low : high) = middle;
      if (planned == total) break;
    }
    return high;
  }

  std::span<Claim> claims_;
  std::size_t kind_;
  std::int64_t step_;
};

}  // namespace

void divide(const Resource& total, std::span<Claim> claims, Order order, bool native) {
  const std::size_t kinds = order == Order::kDrf ? Resource::kKinds : 1;
  for (std::size_t kind = 0; kind < kinds; ++kind) {
    Division(claims, kind, grain(kind, native)).run(total[kind]);
  }
}

}  // namespace bobbin::fair
