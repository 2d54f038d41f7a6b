// Sorts the sizes that are asked for into at most 63 classes, so that a set of them is one word.
//
// The first 32 distinct sizes each get a class, and then "this class fits" is exact. Further sizes
// get one only if no other is near; otherwise they join the nearest, whose floor drops to the least
// of its members. "The floor fits" is then only a hint: the engine checks the ask itself, and parks
// it if it is too large.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "scheduler/engine/order.h"

namespace bobbin::engine {

using SizeClass = std::uint8_t;

constexpr SizeMask bit(SizeClass size) { return SizeMask{1} << size; }

class SizeClasses {
 public:
  static constexpr std::size_t kCount = 63;
  // The last bit is for asks that are known not to fit. It is never among those that do.
  static constexpr SizeMask kNoRoom = bit(kCount);

  struct Joined {
    SizeClass size = 0;
    bool floor_moved = false;  // what was known about this class fitting is out of date
  };
  Joined join(const Demand& demand);
  void leave(SizeClass size) { --classes_[size].members; }

  // Those of `among` whose floor fits in `room`.
  [[nodiscard]] SizeMask fitting(const Resource& room, SizeMask among = kAllSizes) const {
    SizeMask fits = 0;
    for (SizeMask rest = among & defined_; rest != 0; rest &= rest - 1) {
      const auto size = static_cast<SizeClass>(std::countr_zero(rest));
      fits |= SizeMask{classes_[size].floor.fits_in(room)} << size;
    }
    return fits;
  }

  // The classes with a member that may span nodes, and those with one that is not whole cores.
  [[nodiscard]] SizeMask spanning() const { return spanning_; }
  [[nodiscard]] SizeMask fractional() const { return fractional_; }

 private:
  struct Class {
    Resource floor;
    std::uint32_t members = 0;
  };

  std::array<Class, kCount> classes_;
  SizeMask defined_ = 0;  // an empty class stays defined until needed, as its size tends to return
  SizeMask spanning_ = 0;
  SizeMask fractional_ = 0;
};

}  // namespace bobbin::engine
