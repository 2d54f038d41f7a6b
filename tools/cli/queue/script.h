// Finds the script that a command runs, so that a submitted job can run it as it was.
#pragma once

#include <optional>

#include "am/batch/recipe.h"
#include "core/protocol/queue.h"

namespace bobbin::cli {

struct FoundScript {
  control::Script script;
  std::uint32_t word = 0;  // of the command
  std::string path;        // as typed
  std::string folder;      // absolute

  // Python looks for a script's modules beside it.
  [[nodiscard]] bool is_python() const;
  // Whether it seems to find other files by its own path, which a copy does not have.
  [[nodiscard]] bool looks_around() const;
};

// A text file that is named by its path as the program, or as the first argument of an interpreter
// such as bash or python. What is found through PATH is installed software, and is left alone.
std::optional<FoundScript> find_script(const batch::RecipeText& recipe);

}  // namespace bobbin::cli
