// Text as a whole number.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace bobbin {

// Nothing unless all of `text` is one, and `Number` can hold it.
template <class Number>
std::optional<Number> as_whole_number(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace bobbin
