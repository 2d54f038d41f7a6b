// One node's GPUs, and how much of each is booked. An amount is in thousandths of a device: less
// than one device lies on a single one, and any other must be whole devices.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/model/gpus.h"

namespace bobbin::engine {

class Devices {
 public:
  // Those that are in use stay, whatever the count.
  void resize(std::size_t count);
  void clear() { used_ = {}; }

  // The part of what is free that containers of this amount could have.
  [[nodiscard]] std::int64_t usable(std::int64_t amount) const;
  // Idle devices, or the fullest that has room for a fraction. Empty if they lack the room.
  [[nodiscard]] GpuSet choose(std::int64_t amount) const;
  // Whether these devices are that amount's worth, and have room for it.
  [[nodiscard]] bool admit(GpuSet gpus, std::int64_t amount) const;
  // Of the first of them.
  [[nodiscard]] std::int64_t used(GpuSet gpus) const;
  // Books (+1) or frees (-1) the amount.
  void book(GpuSet gpus, std::int64_t amount, int sign);

 private:
  std::array<std::int16_t, kMaxGpusOfNode> used_{};
  std::size_t count_ = 0;
};

}  // namespace bobbin::engine
