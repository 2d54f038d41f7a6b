// From options to a plan of tasks: opens the sources of items, and refuses what can be seen to be
// wrong without a server.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "am/batch/plan.h"
#include "tools/cli/run/list_reader.h"
#include "tools/cli/run/options.h"

namespace bobbin::cli {

struct Work {
  batch::Plan plan;
  std::optional<ListReader> reader;  // of the plan's first list, if that is still open
  std::vector<std::string> warnings;

  // The descriptor that has more items, or -1 if none are wanted now.
  [[nodiscard]] int wanted_fd() const;
  // Call when that descriptor is readable.
  Status read_more() { return reader->read(plan.items().first_list()); }
};

// Waits until there is a first item, or it is known that there is none.
Result<Work> prepare_work(const RunOptions& options, bool check_program = true);
// The same, for a caller that has parsed the recipe and chosen the sources.
Result<Work> prepare_work(const RunOptions& options, batch::Recipe recipe,
                          std::vector<SourceOption> chosen, bool check_program);

// Those that were given, or else standard input if the command has a placeholder.
Result<std::vector<SourceOption>> choose_sources(const RunOptions& options,
                                                 const batch::Recipe& recipe);
// Replaces standard input, and with `named_too` every file, by its items or its columns.
// Returns warnings.
Result<std::vector<std::string>> read_lists(std::vector<SourceOption>& sources, bool named_too);

}  // namespace bobbin::cli
