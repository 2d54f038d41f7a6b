// Assertions for our own invariants. They stay on in release builds: a scheduler that goes on with
// wrong books does more harm than one that stops. Bad input is never an assertion; see result.h.
#pragma once

namespace bobbin {

[[noreturn]] void check_failed(const char* condition, const char* file, int line);

}  // namespace bobbin

#define BOBBIN_CHECK(condition) \
  ((condition) ? void() : ::bobbin::check_failed(#condition, __FILE__, __LINE__))
