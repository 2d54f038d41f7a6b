#include "scheduler/sim/scenario.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/base/text.h"
#include "core/config/flags.h"
#include "scheduler/policy/hadoop/origin.h"
#include "scheduler/policy/hadoop/values.h"

namespace bobbin::sim {
namespace {

using hadoop::lower_case;

// Eleven days. Every second is played, so more would seem to hang.
constexpr std::int32_t kMostSeconds = 1'000'000;
// So that the amounts of all nodes can be added up.
constexpr std::int64_t kMostAmount = std::int64_t{1} << 46;
constexpr std::size_t kMostLabels = 1000;  // far below what a LabelId holds

struct Form {
  Verb verb;
  // Also the grammar: a slot is a number if it is among kNumbers, and `a|b` is a keyword.
  std::string_view usage;
  std::string_view optional_slots;
  std::string_view options;

  [[nodiscard]] std::string_view name() const { return usage.substr(0, usage.find(' ')); }
  [[nodiscard]] bool takes(std::string_view option) const {
    return options.find(option) != std::string_view::npos;
  }
  [[nodiscard]] std::string full() const {
    return fmt::format("{}{}{}", usage,
                       optional_slots.empty() ? "" : fmt::format(" [{}]", optional_slots), options);
  }
  [[nodiscard]] std::string remedy() const { return "write: " + full(); }
};

constexpr auto kNumbers =
    std::to_array<std::string_view>({"COUNT", "MB", "VCORES", "PRIORITY", "N", "NODE", "SECONDS"});

constexpr auto kForms = std::to_array<Form>({
    {Verb::kLabel, "label NAME exclusive|shared"},
    {Verb::kUser, "user NAME GROUP..."},
    {Verb::kNodes, "nodes COUNT MB VCORES", "", " [rack=N] [label=L] [RESOURCE=AMOUNT...]"},
    {Verb::kSubmit, "submit APP USER QUEUE PRIORITY", "MB VCORES", " [label=L]"},
    {Verb::kAsk, "ask APP PRIORITY COUNT MB VCORES", "",
     " [label=L] [strict] [RESOURCE=AMOUNT...]"},
    {Verb::kWish, "wish APP PRIORITY node|rack N COUNT", "", " [strict]"},
    {Verb::kBlacklist, "blacklist APP NODE"},
    {Verb::kUnblacklist, "unblacklist APP NODE"},
    {Verb::kRelease, "release APP COUNT"},
    {Verb::kFinish, "finish APP"},
    {Verb::kMove, "move APP QUEUE"},
    {Verb::kPriority, "priority APP N"},
    {Verb::kReload, "reload DIR"},
    {Verb::kHeadroom, "headroom APP"},
    {Verb::kWhere, "where APP"},
    {Verb::kSettle, "settle"},
    {Verb::kTick, "tick SECONDS"},
    {Verb::kBeat, "beat NODE"},
    {Verb::kSecond, "second"},
    {Verb::kMasters, "masters"},
    {Verb::kShow, "show"},
});

std::vector<std::string_view> split(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\f\v";
  std::vector<std::string_view> words;
  for (std::size_t at = text.find_first_not_of(kBlanks); at != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(kBlanks, at);
    words.push_back(text.substr(at, end - at));
    at = text.find_first_not_of(kBlanks, end);
  }
  return words;
}

Result<std::int64_t> read_number(std::string_view word, std::string_view slot, std::int64_t most) {
  const std::optional<std::int64_t> value = hadoop::parse_long(word);
  if (value && *value >= 0 && *value <= most) return *value;
  return Error{
      fmt::format("{} is '{}', which is not a whole number from 0 to {}", slot, word, most)};
}

Status read_slot(std::string_view word, std::string_view slot, Step& step) {
  if (std::ranges::find(kNumbers, slot) != kNumbers.end()) {
    const std::int32_t most = slot == "SECONDS" ? kMostSeconds : INT32_MAX;
    step.numbers.push_back(static_cast<std::int32_t>(BOBBIN_TRY(read_number(word, slot, most))));
    step.text += fmt::format(" {}", step.numbers.back());
    return {};
  }
  std::string& kept = step.words.emplace_back(word);
  if (const std::size_t bar = slot.find('|'); bar != std::string_view::npos) {
    kept = lower_case(word);
    if (kept != slot.substr(0, bar) && kept != slot.substr(bar + 1)) {
      return Error{fmt::format("'{}' stands in place of {}", word, slot)};
    }
  }
  step.text += " " + kept;
  return {};
}

Status read_option(std::string_view word, const Form& form, Step& step) {
  const std::size_t equals = word.find('=');
  const bool has_value = equals != std::string_view::npos && equals > 0;
  std::string name = lower_case(word.substr(0, equals));
  const std::string_view value = has_value ? word.substr(equals + 1) : "";
  if (!has_value && name == "strict" && form.takes("strict")) {
    step.strict = true;
  } else if (has_value && name == "label" && form.takes("label=")) {
    step.label = value;
  } else if (has_value && name == "rack" && form.takes("rack=")) {
    step.rack = static_cast<std::uint32_t>(BOBBIN_TRY(read_number(value, name, kMaxNodesSetting)));
  } else if (has_value && name != "rack" && form.takes("RESOURCE=")) {
    name = word.substr(0, equals);
    step.resources.emplace_back(name, BOBBIN_TRY(read_number(value, name, kMostAmount)));
  } else {
    return Error{fmt::format("'{}' has no place here", word)};
  }
  const std::string key = has_value ? fmt::format(" {}=", name) : " strict";
  if (has_value && step.text.find(key) != std::string::npos) {
    return Error{fmt::format("{} is given twice", name)};
  }
  step.text.append(key).append(value);
  return {};
}

Result<Step> read_arguments(const Form& form, std::span<const std::string_view> words) {
  Step step{.verb = form.verb, .text = std::string(form.name())};
  std::vector<std::string_view> slots = split(form.usage.substr(form.name().size()));
  if (words.size() > slots.size() && words[slots.size()].find('=') == std::string_view::npos) {
    std::ranges::copy(split(form.optional_slots), std::back_inserter(slots));
  }
  if (form.usage.ends_with("...")) slots.resize(std::max(slots.size(), words.size()), "GROUP");
  if (words.size() < slots.size()) return Error{fmt::format("{} is missing", slots[words.size()])};
  for (std::size_t i = 0; i < words.size(); ++i) {
    BOBBIN_TRY(i < slots.size() ? read_slot(words[i], slots[i], step)
                                : read_option(words[i], form, step));
  }
  return step;
}

Result<Step> read_step(std::string_view line) {
  if (line.find("\u00a0") != std::string_view::npos) {
    return Error{"the line holds a no-break space", "replace it with a plain one"};
  }
  const std::vector<std::string_view> words = split(line);
  const std::string verb = lower_case(words[0]);
  const auto* form = std::ranges::find(kForms, verb, &Form::name);
  if (form == kForms.end()) {
    std::array<std::string_view, kForms.size()> names;
    std::ranges::transform(kForms, names.begin(), &Form::name);
    form = std::ranges::find(kForms, nearest_word(verb, names), &Form::name);
    constexpr std::size_t kMostQuoted = 40;  // it may be a file of another kind altogether
    return Error{fmt::format("there is no command '{}'", words[0].substr(0, kMostQuoted)),
                 form == kForms.end() ? "see `bobbin sim --help`" : form->remedy()};
  }
  Result<Step> step = read_arguments(*form, std::span(words).subspan(1));
  if (!step) return Error{step.error().what, form->remedy()};
  return step;
}

// Finds what a line takes for granted and no earlier one has made true.
class Checker {
 public:
  explicit Checker(Scenario& scenario) : scenario_(scenario) {}

  Status check(const Step& step) {
    switch (step.verb) {
      case Verb::kLabel:
        return label(step);
      case Verb::kNodes:
        return nodes(step);
      case Verb::kSubmit:
        if (asks_.try_emplace(step.words[0]).second) return {};
        return Error{fmt::format("{} has been submitted before", step.words[0]),
                     "give this one another name"};
      case Verb::kBeat:
        return node(step.numbers[0]);
      case Verb::kUser:
      case Verb::kReload:
        return {};
      default:
        return step.words.empty() ? Status() : about_app(step);
    }
  }

 private:
  Status label(const Step& step) {
    const std::string& name = step.words[0];
    if (scenario_.nodes > 0) return Error{"a label comes after nodes", "move it above them"};
    if (declared(name)) return Error{fmt::format("the label {} is declared twice", name)};
    if (scenario_.labels.size() > kMostLabels) {
      return Error{fmt::format("there are more than {} labels", kMostLabels)};
    }
    scenario_.labels.push_back({name, step.words[1] == "exclusive"});
    return {};
  }

  Status nodes(const Step& step) {
    if (step.label && !declared(*step.label)) {
      return Error{fmt::format("the label {} is not declared", *step.label),
                   fmt::format("put `label {} exclusive` or `shared` first", *step.label)};
    }
    if (step.numbers[0] > kMaxNodesSetting - scenario_.nodes) {
      return Error{fmt::format("that makes more than {} nodes", kMaxNodesSetting)};
    }
    scenario_.nodes += static_cast<std::uint32_t>(step.numbers[0]);
    std::vector<std::string>& names = scenario_.resource_names;
    for (const auto& [name, amount] : step.resources) {
      if (name == "memory" || name == "memory-mb" || name == "vcores") {
        return Error{fmt::format("{} is no named resource", name), "give it as MB or VCORES"};
      }
      if (std::ranges::find(names, name) == names.end()) names.push_back(name);
    }
    if (names.size() <= kMaxNamedResources) return {};
    return Error{fmt::format("that makes more than {} named resources", kMaxNamedResources)};
  }

  Status about_app(const Step& step) {
    const auto app = asks_.find(step.words[0]);
    if (app == asks_.end()) {
      return Error{fmt::format("{} has not been submitted", step.words[0]), "submit it first"};
    }
    if (step.verb == Verb::kAsk) app->second.insert(step.numbers[0]);
    if (step.verb == Verb::kBlacklist || step.verb == Verb::kUnblacklist) {
      return node(step.numbers[0]);
    }
    if (step.verb != Verb::kWish) return {};
    if (!app->second.contains(step.numbers[0])) {
      return Error{fmt::format("{} has no ask at priority {}", app->first, step.numbers[0]),
                   "put the wish after its ask"};
    }
    return step.words[1] == "node" ? node(step.numbers[1]) : Status();
  }

  [[nodiscard]] Status node(std::int32_t number) const {
    if (std::cmp_less(number, scenario_.nodes)) return {};
    return Error{fmt::format("there is no node {}", number),
                 fmt::format("there are {} so far, numbered from 0", scenario_.nodes)};
  }

  [[nodiscard]] bool declared(const std::string& name) const {
    return std::ranges::find(scenario_.labels, name, &Label::name) != scenario_.labels.end();
  }

  Scenario& scenario_;
  std::map<std::string, std::set<std::int32_t>> asks_;  // their priorities, by application
};

// Takes a line off `text`, however it ends, and drops its comment.
std::string_view next_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return line.substr(0, line.find('#'));
}

}  // namespace

std::string scenario_forms() {
  std::string text;
  for (const Form& form : kForms) text += fmt::format("  {}\n", form.full());
  return text;
}

Result<Scenario> parse_scenario(std::string_view text, const std::string& file,
                                const std::optional<Resource>& cluster) {
  if (text.find('\0') != std::string_view::npos) {
    return hadoop::Origin{file}.error("this is UTF-16, or not text at all", "save it as UTF-8");
  }
  if (constexpr std::string_view kBom = "\ufeff"; text.starts_with(kBom)) {
    text.remove_prefix(kBom.size());
  }
  Scenario scenario{.file = file};
  Checker checker(scenario);
  const auto add = [&](std::string_view line, int number) -> Status {
    Step step = BOBBIN_TRY(read_step(line));
    if (cluster && step.verb == Verb::kNodes && number > 0) {
      return Error{"the scenario has nodes of its own", "leave out --cluster, or this line"};
    }
    BOBBIN_TRY(checker.check(step));
    step.line = number;
    scenario.steps.push_back(std::move(step));
    return {};
  };
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = next_line(text);
    const std::vector<std::string_view> words = split(line);
    if (words.empty()) continue;
    Status added;
    if (cluster && scenario.nodes == 0 && lower_case(words[0]) != "label") {
      added = add(
          fmt::format("nodes 1 {} {}", cluster->memory_mb(), cluster->millicores() / kMilli), 0);
    }
    if (added) added = add(line, number);
    if (!added) return hadoop::Origin{file, number}.error(added.error().what, added.error().remedy);
  }
  return scenario;
}

}  // namespace bobbin::sim
