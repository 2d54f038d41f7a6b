// Fingerprints that stay the same from release to release, and so may be stored. They tell honest
// texts apart; they are no defence against someone who wants two to collide.
#pragma once

#include <compare>
#include <cstdint>
#include <string_view>

namespace bobbin {

struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  friend constexpr auto operator<=>(const Digest&, const Digest&) = default;
};

Digest digest_of(std::string_view bytes);

}  // namespace bobbin
