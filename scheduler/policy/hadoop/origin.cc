#include "scheduler/policy/hadoop/origin.h"

#include "core/base/text.h"

namespace bobbin::hadoop {

std::string Origin::text() const { return line > 0 ? file + ":" + std::to_string(line) : file; }

std::string Origin::warning(std::string_view what) const {
  return printable(file.empty() ? std::string(what) : text().append(": ").append(what));
}

Error Origin::error(std::string_view what, std::string_view remedy) const {
  return {warning(what), printable(remedy)};
}

}  // namespace bobbin::hadoop
