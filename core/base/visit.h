// std::visit for hot paths. Above eleven alternatives, libstdc++'s goes through a table of
// functions, and nothing is inlined.
#pragma once

#include <cstddef>
#include <type_traits>
#include <variant>

namespace bobbin {

template <std::size_t Index = 0, class Visitor, class Variant>
[[gnu::always_inline]] inline decltype(auto) visit_inline(Visitor&& visitor, Variant& choice) {
  if constexpr (Index + 1 < std::variant_size_v<std::remove_const_t<Variant>>) {
    if (choice.index() != Index) return visit_inline<Index + 1>(visitor, choice);
  }
  return visitor(std::get<Index>(choice));
}

}  // namespace bobbin
