// Where a setting was written, and messages that say so.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"

namespace bobbin::hadoop {

using Warnings = std::vector<std::string>;

struct Origin {
  std::string file;
  int line = 0;  // zero for the file as a whole

  // "FILE:LINE".
  [[nodiscard]] std::string text() const;
  // Both give "FILE:LINE: what", all of it made printable.
  [[nodiscard]] std::string warning(std::string_view what) const;
  [[nodiscard]] Error error(std::string_view what, std::string_view remedy = {}) const;
};

}  // namespace bobbin::hadoop
