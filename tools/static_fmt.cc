// fmt's compiled part, for programs that load no C++ library. Distributions ship it only as a
// shared library, which needs the shared libstdc++. CMakeLists.txt has the compiler emit all of it
// here.
#define FMT_HEADER_ONLY
#include <fmt/format.h>
