// A queue's `capacity` and `maximum-capacity` under one label, as written.
//
// Hadoop reads each value three times, as a percentage or weight, as an absolute size and as a
// vector, and each reading has its own syntax. Legacy mode uses the first two, and the other mode
// the third; a value that any reading refuses is refused in both.
#pragma once

#include <array>
#include <optional>

#include "scheduler/policy/capacity/keys.h"
#include "scheduler/policy/hadoop/sizes.h"

namespace bobbin::capacity {

// In the order in which siblings are served.
enum class Unit : std::uint8_t { kAbsolute, kPercent, kWeight };

struct Part {
  Unit unit = Unit::kAbsolute;
  double value = 0;  // if absolute, in Resource's units

  friend bool operator==(const Part&, const Part&) = default;
};
using CapacityVector = std::array<Part, Resource::kKinds>;

CapacityVector uniform_vector(Unit unit, double value);

struct Allotment {
  static constexpr float kNoWeight = -1;

  float capacity = 0;  // fractions of the parent's
  float maximum = 1;
  float weight = kNoWeight;

  bool absolute = false;
  Resource minimum_size;  // zero if there is none
  Resource maximum_size;

  std::optional<CapacityVector> minimum_vector;
  CapacityVector maximum_vector{};  // zero is the parent's

  hadoop::Origin origin;    // of `capacity`, if it is set
  std::string maximum_key;  // if it is set
};

struct AllotmentPlace {
  bool root = false;
  bool labelled = false;
  bool legacy = true;
};

// `keys` are those under the label.
Result<Allotment> read_allotment(const Keys& keys, AllotmentPlace place,
                                 const hadoop::ResourceTypes& types, hadoop::Warnings& warnings);

}  // namespace bobbin::capacity
