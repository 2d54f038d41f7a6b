// What the store keeps for a submitted job's AM. These are stored records (core/channel/stored.h).
#pragma once

#include "am/batch/batch.h"
#include "am/batch/recipe.h"

namespace bobbin::batch {

struct WorkOrder {
  RecipeText recipe;
  std::uint32_t retries = 0;
  Halt halt = Halt::kNever;
  Restart restart = Restart::kNever;
  bool resume = false;
  std::optional<std::uint32_t> script_word;  // the argument that its script's copy replaces
  BOBBIN_FIELDS(recipe.command, recipe.shell, recipe.literal, recipe.cores, recipe.memory,
                recipe.time, retries, halt, restart, resume, script_word)
};

// One source of items, as it was typed or has been read.
struct SourceText {
  enum class Kind : std::uint8_t { kWords, kArray, kItemFile, kCommandFile };

  Kind kind = Kind::kWords;
  std::vector<std::string> words;  // the items, or else one array or path; - is standard input
  bool paired = false;
  BOBBIN_FIELDS(kind, words, paired)

  [[nodiscard]] bool is_file() const {
    return kind == Kind::kItemFile || kind == Kind::kCommandFile;
  }
};

struct Listing {
  std::vector<SourceText> sources;
  BOBBIN_FIELDS(sources)
};

}  // namespace bobbin::batch
