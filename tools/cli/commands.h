// The `bobbin` program: from its words to the command that they name.
#pragma once

#include <span>
#include <string>

namespace bobbin::cli {

// Takes the words after the program's name, and returns the exit status.
int dispatch(std::span<const std::string> words);

}  // namespace bobbin::cli
