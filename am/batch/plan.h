// A job's tasks in order, each made from the recipe and its items only when it is wanted.
#pragma once

#include <cstdint>
#include <optional>

#include "am/batch/items.h"
#include "am/batch/output_paths.h"
#include "am/batch/recipe.h"
#include "am/batch/task.h"

namespace bobbin::batch {

class Plan final : public TaskSource {
 public:
  // Checking this many delays the start by under a tenth of a second. A later task with a fault
  // fails alone, when its turn comes.
  static constexpr std::uint64_t kMaxCheckedTasks = 100'000;

  // `recipe` must be bound to the sources of `items`.
  Plan(Recipe recipe, Items items) : recipe_(std::move(recipe)), items_(std::move(items)) {}

  [[nodiscard]] const Recipe& recipe() const { return recipe_; }
  [[nodiscard]] const Items& items() const { return items_; }
  Items& items() { return items_; }
  // A command with no source of items.
  [[nodiscard]] bool lone() const { return items_.sources().empty(); }

  void set_machine(Machine machine) { machine_ = std::move(machine); }
  // Tasks with these identities, which are in ascending order, have succeeded before.
  void resume(std::vector<Digest> done) { done_ = std::move(done); }
  // Once it is set.
  [[nodiscard]] const Machine& machine() const { return *machine_; }
  // The first fault among the tasks whose items have arrived, so that a job with a bad item is
  // refused before any of it runs. For use before next().
  [[nodiscard]] Status check(std::uint64_t most = kMaxCheckedTasks) const;
  // Refuses output patterns that give two of those tasks one file.
  [[nodiscard]] Status check_files() const;
  // Among the tasks that check() sees; zero if they have none.
  [[nodiscard]] Duration longest_time_limit() const;
  // A task that next() has not yet given, counting from 0.
  [[nodiscard]] Task peek(std::uint64_t index) const;

  std::optional<Task> next() override;
  [[nodiscard]] bool exhausted() const override;
  [[nodiscard]] std::uint64_t known() const override;

 private:
  Recipe recipe_;
  Items items_;
  std::optional<Machine> machine_;
  std::vector<Digest> done_;
  PathClaims claims_;  // of the tasks that next() has given
  std::uint64_t next_ = 0;
};

}  // namespace bobbin::batch
