// Lambdas as one visitor, so that the compiler finds a variant's missing case.
#pragma once

namespace bobbin {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace bobbin
