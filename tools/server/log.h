// The server's log, on its standard error.
#pragma once

#include <string_view>

namespace bobbin {

void log_info(std::string_view line);
void log_warning(std::string_view line);

}  // namespace bobbin
