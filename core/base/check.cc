#include "core/base/check.h"

#include <cstdio>
#include <cstdlib>

namespace bobbin {

void check_failed(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "bobbin: internal error at %s:%d: expected %s\n", file, line, condition);
  std::abort();
}

}  // namespace bobbin
