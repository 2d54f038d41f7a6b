// Names for an enum's values, safe for one that was read off the wire.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>

namespace bobbin {

template <class Enum>
constexpr std::string_view enum_name(Enum value, std::initializer_list<std::string_view> names) {
  const auto index = static_cast<std::size_t>(value);
  return index < names.size() ? names.begin()[index] : "unknown";
}

}  // namespace bobbin
