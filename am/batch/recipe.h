// How to make a task from its items: the command and the sizes, with their placeholders.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "am/batch/items.h"
#include "am/batch/placeholders.h"
#include "am/batch/shell.h"
#include "am/batch/task.h"
#include "core/protocol/ceiling.h"

namespace bobbin::batch {

// As the user typed it.
struct RecipeText {
  std::vector<std::string> command;  // if empty, each item is a shell command
  bool shell = false;
  bool literal = false;
  std::optional<std::string> cores;
  std::optional<std::string> memory;
  std::optional<std::string> time;
};

struct Machine {
  Resource capacity;
  std::vector<std::string> resource_names;
  Request default_request;             // for a task that does not say its cores
  Ceiling ceiling{.nodes = capacity};  // its job's
};

// A core of its own, unless the user wants more tasks at once than the machine has cores: then they
// share the cores that are idle now.
Request default_request(std::uint32_t max_running, std::optional<std::uint64_t> tasks,
                        const Resource& capacity, std::int64_t idle_millicores);

// The same for a submitted job, which cannot know what will be idle, and so shares all it may use.
Request standing_request(std::uint32_t max_running, std::optional<std::uint64_t> tasks,
                         const Ceiling& ceiling, bool with_memory);

class Recipe {
 public:
  // Refuses a size that has no placeholder and is malformed.
  static Result<Recipe> parse(const RecipeText& text);

  // The first placeholder that needs items, if any.
  [[nodiscard]] const Placeholder* item_placeholder() const;
  // Must precede make(). Refuses a placeholder for a source that is not there.
  Status bind(std::span<const Source> sources);

  [[nodiscard]] bool sizes_vary() const;
  [[nodiscard]] bool time_varies() const;
  [[nodiscard]] bool program_varies() const;
  // The program of every task, unless it varies.
  [[nodiscard]] std::string fixed_program() const;
  // Whether one task can have a fault where another has none.
  [[nodiscard]] bool faults_vary() const;
  [[nodiscard]] bool command_depends_on_machine() const;

  // Without a machine, sizes are checked only for their form.
  [[nodiscard]] Task make(std::span<const std::string> items, std::uint64_t number,
                          const std::optional<Machine>& machine) const;

 private:
  [[nodiscard]] std::vector<const Placeholder*> placeholders() const;
  [[nodiscard]] bool command_has(Placeholder::Kind kind) const;
  Status fill_sizes(Task& task, const Values& values, const std::optional<Machine>& machine) const;
  Result<std::vector<std::string>> arguments_for(const Task& task, const Values& values) const;
  Status fill_command(Task& task, Values values, const std::optional<Machine>& machine) const;

  std::vector<Word> words_;
  bool shell_ = false;
  bool array_ = false;
  bool names_grant_ = false;
  std::optional<ShellScript> script_;
  std::optional<Word> cores_;
  std::optional<Word> memory_;
  std::optional<Word> time_;
};

}  // namespace bobbin::batch
