// A job's standard streams on their way to its tasks. A socket takes the descriptors that it sends,
// so each hop sends copies.
#pragma once

#include <functional>
#include <vector>

#include "core/base/fd.h"

namespace bobbin {

// `number` gives the descriptor of one of `streams`.
template <class Streams, class Number = decltype(&Fd::get)>
Result<std::vector<Fd>> copy_streams(const Streams& streams, Number number = &Fd::get) {
  std::vector<Fd> copies;
  for (const auto& stream : streams) {
    if (!copies.emplace_back(::fcntl(std::invoke(number, stream), F_DUPFD_CLOEXEC, 0))) {
      return os_error("pass on the job's standard streams");
    }
  }
  return copies;
}

}  // namespace bobbin
