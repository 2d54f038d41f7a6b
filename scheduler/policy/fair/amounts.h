// Amounts of resources as an allocation file writes them: "4096 mb, 4 vcores", "50%",
// "50% memory, 25% cpu", "memory-mb=4096, vcores=4" or "memory-mb=50%, vcores=25%".
#pragma once

#include <optional>
#include <string_view>

#include "scheduler/policy/hadoop/site.h"

namespace bobbin::fair {

inline constexpr std::int64_t kUnlimited = hadoop::Site::kUnlimited;

constexpr Resource all_kinds(std::int64_t amount) {
  Resource all;
  all.amounts.fill(amount);
  return all;
}

// The step in which a kind is counted when it is rounded. Hadoop knows only whole vcores.
constexpr std::int64_t grain(std::size_t kind, bool native) {
  return kind == Resource::kCores && !native ? kMilli : 1;
}

enum class Round : std::uint8_t { kDown, kUp };

Resource scaled(const Resource& amount, double factor, Round round, bool native);

// What is left of `amount`, and never less than nothing.
constexpr Resource less(const Resource& amount, const Resource& taken) {
  return each_max(amount - taken, {});
}

// The same, but for YARN's asks a named resource may go below zero, as in Hadoop. A lack that
// does is then never made good.
constexpr Resource lacking(const Resource& amount, const Resource& held, bool native) {
  Resource rest = amount - held;
  for (std::size_t kind = 0; kind < (native ? Resource::kKinds : Resource::kFirstNamed); ++kind) {
    rest[kind] = std::max<std::int64_t>(rest[kind], 0);
  }
  return rest;
}

struct Amounts {
  Resource absolute = all_kinds(kUnlimited);
  std::optional<std::array<double, Resource::kKinds>> fractions;  // of the cluster, instead
  bool omits_named = false;  // its form cannot name other kinds, and so gives none of them

  [[nodiscard]] Resource of(const Resource& cluster, bool native) const;
};

// A kind that a list of `name=amount` leaves out gets `unnamed`. The error has no file or line.
Result<Amounts> parse_amounts(std::string_view text, const hadoop::ResourceTypes& types,
                              std::int64_t unnamed = kUnlimited);

}  // namespace bobbin::fair
