// Small questions about files and the environment, for finding configuration, state and programs.
#pragma once

#include <string>

#include "core/base/result.h"

namespace bobbin {

// Empty if it is not set.
std::string environment_value(const char* name);

// $VARIABLE, or else $HOME/`below_home`; empty if neither is absolute. As the XDG specification
// asks.
std::string xdg_folder(const char* variable, const char* below_home);

// Absolute, with links resolved. It must exist.
Result<std::string> real_path(const std::string& path);

// The path that `name` would have in the running program's folder.
Result<std::string> beside_this_program(const std::string& name);

}  // namespace bobbin
