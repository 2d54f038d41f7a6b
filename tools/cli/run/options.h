// The words after `bobbin run`. Opens no file and starts nothing.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "am/batch/batch.h"
#include "am/batch/recipe.h"
#include "core/protocol/control.h"

namespace bobbin::cli {

struct SourceOption {
  enum class Kind : std::uint8_t { kWords, kArray, kItemFile, kCommandFile };

  Kind kind = Kind::kWords;
  std::vector<std::string> words;  // the items, or else one array or path; - is standard input
  bool paired = false;
};

struct RunOptions {
  std::string help;  // if not empty, all that is wanted

  batch::RecipeText recipe;
  std::vector<SourceOption> sources;
  std::vector<std::string> environment;  // NAME=VALUE
  std::uint32_t max_running = 0;
  std::uint32_t retries = 0;
  batch::Halt halt = batch::Halt::kNever;
  bool keep_order = false;
  bool tag = false;
  bool dry_run = false;
  std::string name;
  std::string queue;
  std::optional<std::int32_t> priority;
  std::optional<std::string> label;
  control::ServerFlags server;
};

Result<RunOptions> parse_run_options(std::span<const std::string> arguments);

}  // namespace bobbin::cli
