// What the store keeps for a submitted job's AM. These are stored records (core/channel/stored.h).
#pragma once

#include "am/batch/batch.h"
#include "am/batch/recipe.h"
#include "core/model/locality.h"

namespace bobbin::batch {

struct WorkOrder {
  RecipeText recipe;
  std::uint32_t retries = 0;
  Halt halt = Halt::kNever;
  Restart restart = Restart::kNever;
  bool resume = false;
  std::optional<std::uint32_t> script_word;  // the argument that its script's copy replaces
  std::optional<Locality> gang;              // all its tasks start together, so near each other
  BOBBIN_FIELDS(recipe.command, recipe.shell, recipe.literal, recipe.cores, recipe.memory,
                recipe.time, retries, halt, restart, resume, script_word, gang, recipe.gpus,
                recipe.resources, recipe.out, recipe.err, recipe.append)
};

// One source of items, as it was typed or has been read.
struct SourceText {
  enum class Kind : std::uint8_t {
    kWords,
    kArray,
    kItemFile,
    kCommandFile,
    kNulItemFile,  // these two have a NUL after each entry
    kNulCommandFile,
    kTableFile,  // after its path come the names that the command may be using for columns
    kColumn,     // of a table that has been read: its name, and then its cells
  };

  Kind kind = Kind::kWords;
  std::vector<std::string> words;  // the items, or else one array or path; - is standard input
  bool paired = false;
  BOBBIN_FIELDS(kind, words, paired)

  [[nodiscard]] bool is_file() const {
    return kind != Kind::kWords && kind != Kind::kArray && kind != Kind::kColumn;
  }
};

struct Listing {
  std::vector<SourceText> sources;
  BOBBIN_FIELDS(sources)
};

}  // namespace bobbin::batch
