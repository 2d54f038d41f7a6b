#include "core/base/result.h"

#include <cctype>
#include <system_error>

namespace bobbin {

std::string Error::text() const { return remedy.empty() ? what : what + "; " + remedy; }

Error os_error(std::string_view action, std::string_view object, int code) {
  std::string cause = std::generic_category().message(code);
  cause[0] = static_cast<char>(std::tolower(cause[0]));
  std::string what(action);
  if (!object.empty()) what.append(" ").append(object);
  return {.what = what.append(": ").append(cause), .code = code};
}

}  // namespace bobbin
