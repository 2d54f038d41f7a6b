#include "am/batch/recipe.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/model/units.h"

namespace bobbin::batch {
namespace {

// Linux gives a program at most this for its arguments and environment, whatever the stack limit.
constexpr std::size_t kMaxCommandBytes = 6 << 20;

bool varies(const std::optional<Word>& word) { return word && !word->holes.empty(); }

// Whole cores if there is one, so that they are the task's own. With no room at all it is one core,
// whose refusal then names the cause.
std::int64_t all_cores(const Resource& room) {
  const std::int64_t most = room.millicores();
  return most == 0 ? kMilli : most < kMilli ? most : most - most % kMilli;
}

template <class T>
Result<T> from_option(std::string_view option, Result<T> parsed) {
  if (parsed) return parsed;
  return Error{fmt::format("{}: {}", option, parsed.error().what), parsed.error().remedy};
}

}  // namespace

Request default_request(std::uint32_t max_running, std::optional<std::uint64_t> tasks,
                        const Resource& capacity, std::int64_t idle_millicores) {
  if (max_running * kMilli <= capacity.millicores()) return {};
  const auto at_once = static_cast<std::int64_t>(
      std::clamp<std::uint64_t>(tasks.value_or(max_running), 1, max_running));
  const std::int64_t each = std::max(kMilli, idle_millicores) / at_once;
  if (each >= kMilli) return {};
  return {.size = Resource::of(0, std::max<std::int64_t>(each, 1)), .elastic = true};
}

Request standing_request(std::uint32_t max_running, std::optional<std::uint64_t> tasks,
                         const Ceiling& ceiling, bool with_memory) {
  const Resource room = ceiling.room(with_memory);
  return default_request(max_running, tasks, room, room.millicores());
}

Result<Recipe> Recipe::parse(const RecipeText& text) {
  const auto to_word = text.literal ? Word::literal : Word::parse;
  Recipe recipe;
  recipe.shell_ = text.shell;
  for (const std::string& typed : text.command) recipe.words_.push_back(to_word(typed));

  Recipe fixed;  // the sizes that can be checked before there is any item
  for (const auto& [typed, size] :
       {std::pair(&text.cores, &Recipe::cores_), std::pair(&text.memory, &Recipe::memory_),
        std::pair(&text.time, &Recipe::time_)}) {
    if (!*typed) continue;
    const Word& word = (recipe.*size).emplace(to_word(**typed));
    if (std::ranges::any_of(word.holes, &Placeholder::of_grant)) {
      return Error{fmt::format("the size '{}' depends on the grant, which depends on it", **typed),
                   "use {@cores} and {@memory_mb} only in the command"};
    }
    if (word.holes.empty()) fixed.*size = word;
  }
  Task task;
  BOBBIN_TRY(fixed.fill_sizes(task, {}, std::nullopt));
  return recipe;
}

std::vector<const Placeholder*> Recipe::placeholders() const {
  std::vector<const Placeholder*> all;
  const auto add = [&](const Word& word) {
    for (const Placeholder& hole : word.holes) all.push_back(&hole);
  };
  std::ranges::for_each(words_, add);
  for (const auto* size : {&cores_, &memory_, &time_}) {
    if (*size) add(**size);
  }
  return all;
}

const Placeholder* Recipe::item_placeholder() const {
  const auto all = placeholders();
  const auto found = std::ranges::find_if_not(all, &Placeholder::of_grant);
  return found == all.end() ? nullptr : *found;
}

Status Recipe::bind(std::span<const Source> sources) {
  for (const Placeholder* hole : placeholders()) {
    if (hole->source <= sources.size()) continue;
    return Error{
        fmt::format("{} stands for source {} of the items, but there {} only {}", hole->typed,
                    hole->source, sources.size() == 1 ? "is" : "are", sources.size()),
        fmt::format("to pass the braces on, write {{{}}} or give --literal", hole->typed)};
  }
  array_ = !sources.empty() && sources.front().array;
  names_grant_ = std::ranges::any_of(placeholders(), &Placeholder::of_grant);
  if (words_.empty()) return {};
  const bool places_items = std::ranges::any_of(words_, [](const Word& word) {
    return !std::ranges::all_of(word.holes, &Placeholder::of_grant);
  });
  for (std::size_t i = 0; i < sources.size() && !places_items; ++i) {
    if (sources[i].array) continue;
    if (shell_ && BOBBIN_TRY(ShellScript::parse(words_)).awaits_command()) {
      return Error{
          "the command ends in an operator, so an item appended to it would be run as a command",
          "write {} where the item belongs"};
    }
    words_.push_back(Word::parse(fmt::format("{{{}}}", i + 1)));
  }
  if (shell_) script_ = BOBBIN_TRY(ShellScript::parse(words_));
  return {};
}

bool Recipe::sizes_vary() const { return varies(cores_) || varies(memory_); }

bool Recipe::time_varies() const { return varies(time_); }

bool Recipe::program_varies() const {
  return !shell_ && !words_.empty() && !words_.front().holes.empty();
}

std::string Recipe::fixed_program() const {
  return shell_ || words_.empty() ? bash_arguments({}).front() : words_.front().texts.front();
}

bool Recipe::faults_vary() const {
  return sizes_vary() || time_varies() || (script_ && script_->has_arithmetic());
}

bool Recipe::command_has(Placeholder::Kind kind) const {
  return std::ranges::count(placeholders(), kind, &Placeholder::kind) > 0;
}

bool Recipe::command_depends_on_machine() const {
  const bool may_take_all = varies(cores_) || (cores_ && cores_->texts.front() == "all");
  return (command_has(Placeholder::Kind::kCores) && may_take_all) ||
         (command_has(Placeholder::Kind::kMemory) && !memory_);
}

Task Recipe::make(std::span<const std::string> items, std::uint64_t number,
                  const std::optional<Machine>& machine) const {
  Task task{.item = join(items)};
  if (array_) task.environment.push_back("BOBBIN_ARRAY_INDEX=" + items.front());
  const Values values{.items = items, .number = number};
  Status made = fill_sizes(task, values, machine);
  if (made) made = fill_command(task, values, machine);
  if (!made) task.fault = made.error();
  return task;
}

Status Recipe::fill_sizes(Task& task, const Values& values,
                          const std::optional<Machine>& machine) const {
  Resource& size = task.request.size;
  const std::string cores = cores_ ? cores_->fill(values) : "";
  if (!cores_) {
    if (machine) task.request = machine->default_request;
  } else if (cores != "all") {
    size[Resource::kCores] = BOBBIN_TRY(from_option("-c", parse_cores(cores)));
  } else if (machine) {
    size[Resource::kCores] = all_cores(machine->ceiling.room(memory_.has_value()));
  }
  if (memory_) {
    size[Resource::kMemory] = BOBBIN_TRY(from_option("-m", parse_memory_mb(memory_->fill(values))));
  }
  if (time_) task.time_limit = BOBBIN_TRY(from_option("-t", parse_duration(time_->fill(values))));
  if (!machine) return {};
  BOBBIN_TRY(check_request(task.request, machine->capacity, machine->resource_names));
  return machine->ceiling.check(task.request, machine->resource_names);
}

Result<std::vector<std::string>> Recipe::arguments_for(const Task& task,
                                                       const Values& values) const {
  if (words_.empty()) return bash_arguments(task.item);
  if (script_) return bash_arguments(BOBBIN_TRY(script_->fill(values)));
  std::vector<std::string> arguments;
  arguments.reserve(words_.size());
  for (const Word& word : words_) word.fill(values, arguments);
  return arguments;
}

Status Recipe::fill_command(Task& task, Values values,
                            const std::optional<Machine>& machine) const {
  // The same work with more memory is the same task, so its identity is made without its grant.
  task.arguments = BOBBIN_TRY(arguments_for(task, values));
  task.identity = digest_of(wire::encode(task.arguments) + task.item);
  // Rounded up, since programs take it as a count of threads.
  values.cores = (task.request.size.millicores() + kMilli - 1) / kMilli;
  values.memory_mb =
      demand_for(task.request, machine ? machine->ceiling.basis() : Resource{}).charged.memory_mb();
  if (names_grant_) task.arguments = BOBBIN_TRY(arguments_for(task, values));
  std::size_t bytes = 0;
  for (const std::string& argument : task.arguments) bytes += argument.size() + sizeof(char*);
  if (bytes <= kMaxCommandBytes) return {};
  return Error{"the command is longer than any program can be given", "pass large data in files"};
}

}  // namespace bobbin::batch
