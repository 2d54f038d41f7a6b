#include "scheduler/engine/devices.h"

#include <algorithm>
#include <bit>

namespace bobbin::engine {

void Devices::resize(std::size_t count) {
  count = std::min(count, kMaxGpusOfNode);
  while (count_ > count && used_[count_ - 1] == 0) --count_;
  count_ = std::max(count_, count);
}

std::int64_t Devices::usable(std::int64_t amount) const {
  if (amount > kMilli && amount % kMilli != 0) return 0;
  const std::int64_t each = std::min(amount, kMilli);
  std::int64_t sum = 0;
  for (std::size_t i = 0; i < count_; ++i) sum += (kMilli - used_[i]) / each * each;
  return sum;
}

GpuSet Devices::choose(std::int64_t amount) const {
  if (usable(amount) < amount) return 0;
  GpuSet chosen = 0;
  for (std::size_t i = 0; i < count_; ++i) {
    if (amount < kMilli) {
      const bool better = chosen == 0 || used_[i] > used(chosen);
      if (better && used_[i] + amount <= kMilli) chosen = GpuSet{1} << i;
    } else if (used_[i] == 0 && std::popcount(chosen) < amount / kMilli) {
      chosen |= GpuSet{1} << i;
    }
  }
  return chosen;
}

bool Devices::admit(GpuSet gpus, std::int64_t amount) const {
  const std::int64_t each = std::min(amount, kMilli);
  if (amount <= 0 || each * std::popcount(gpus) != amount) return false;
  for (; gpus != 0; gpus &= gpus - 1) {
    const auto i = static_cast<std::size_t>(std::countr_zero(gpus));
    if (i >= count_ || used_[i] + each > kMilli) return false;
  }
  return true;
}

std::int64_t Devices::used(GpuSet gpus) const { return used_[std::countr_zero(gpus)]; }

void Devices::book(GpuSet gpus, std::int64_t amount, int sign) {
  for (; gpus != 0; gpus &= gpus - 1) {
    std::int16_t& used = used_[std::countr_zero(gpus)];
    used = static_cast<std::int16_t>(used + sign * std::min(amount, kMilli));
  }
}

}  // namespace bobbin::engine
