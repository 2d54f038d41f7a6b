#include "am/batch/placeholders.h"

#include <array>
#include <charconv>
#include <optional>

#include "am/batch/columns.h"

namespace bobbin::batch {
namespace {

using Kind = Placeholder::Kind;

struct Form {
  std::string_view body;
  Kind kind;
  bool takes_source;
};

constexpr auto kForms = std::to_array<Form>({{"", Kind::kItem, true},
                                             {".", Kind::kWithoutExtension, true},
                                             {"/", Kind::kName, true},
                                             {"//", Kind::kFolder, true},
                                             {"/.", Kind::kNameWithoutExtension, true},
                                             {"#", Kind::kNumber, false},
                                             {"@cores", Kind::kCores, false},
                                             {"@memory_mb", Kind::kMemory, false}});

std::optional<Placeholder> leading_column(std::string_view text,
                                          std::span<const std::string> columns) {
  const std::string_view body = columns.empty() ? std::string_view() : braced_text(text);
  if (body.empty()) return std::nullopt;
  // A name may itself end in a dot, as "No." does.
  const std::string_view name = find_column(body, columns) ? body : without_modifier(body);
  const auto exact = find_column(name, columns);
  const auto column = exact ? exact : nearest_column(name, columns);
  if (!column) return std::nullopt;
  Placeholder hole{.typed = std::string(text.substr(0, body.size() + 2)),
                   .column = *column + 1,
                   .misspelt = !exact};
  for (const Form& form : kForms) {
    if (form.body == body.substr(name.size())) hole.kind = form.kind;
  }
  return hole;
}

// The placeholder with which `text` starts, if any.
std::optional<Placeholder> leading_placeholder(std::string_view text,
                                               std::span<const std::string> columns) {
  if (!text.starts_with('{')) return std::nullopt;
  std::string_view rest = text.substr(1);
  std::size_t source = 0;
  if (!rest.starts_with('0')) {
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), source);
    if (error == std::errc{}) rest = {end, rest.end()};
  }
  for (const Form& form : kForms) {
    if (!rest.starts_with(form.body) || !rest.substr(form.body.size()).starts_with('}')) continue;
    if (source != 0 && !form.takes_source) continue;
    return Placeholder{form.kind, source, {text.begin(), rest.begin() + form.body.size() + 1}};
  }
  return leading_column(text, columns);
}

// ${1}, ${#} and ${name} mean something to a shell, which may be the command itself. ${} does not.
bool is_shell_parameter(std::string_view before, const Placeholder& hole) {
  return before.ends_with('$') &&
         (hole.source != 0 || hole.column != 0 || hole.kind == Kind::kNumber);
}

std::string_view without_extension(std::string_view path) {
  const std::size_t last = path.find_last_of("./");
  return last != std::string_view::npos && path[last] == '.' ? path.substr(0, last) : path;
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// As dirname(1).
std::string_view folder(std::string_view path) {
  const std::size_t slash = path.rfind('/', path.find_last_not_of('/'));
  if (slash == std::string_view::npos) return ".";
  const std::size_t last = path.find_last_not_of('/', slash);
  return last == std::string_view::npos ? "/" : path.substr(0, last + 1);
}

std::string_view part_of(std::string_view item, Kind kind) {
  switch (kind) {
    case Kind::kWithoutExtension:
      return without_extension(item);
    case Kind::kName:
      return file_name(item);
    case Kind::kFolder:
      return folder(item);
    case Kind::kNameWithoutExtension:
      return without_extension(file_name(item));
    default:
      return item;
  }
}

}  // namespace

void Placeholder::fill(const Values& values, std::vector<std::string>& out) const {
  if (kind == Kind::kNumber) {
    out.push_back(std::to_string(values.number));
  } else if (of_grant()) {
    out.push_back(std::to_string(kind == Kind::kCores ? values.cores : values.memory_mb));
  } else if (column != 0) {
    const std::string& cell = values.cells[column - 1];
    out.emplace_back(cell.empty() ? std::string_view() : part_of(cell, kind));
  } else {
    for (const auto& item : source == 0 ? values.items : values.items.subspan(source - 1, 1)) {
      out.emplace_back(part_of(item, kind));
    }
  }
}

Word Word::parse(std::string_view typed, std::span<const std::string> columns) {
  Word word;
  while (!typed.empty()) {
    const auto inner =
        typed[0] == '{' ? leading_placeholder(typed.substr(1), columns) : std::nullopt;
    if (inner && typed.substr(1 + inner->typed.size()).starts_with('}')) {
      word.texts.back() += inner->typed;
      typed.remove_prefix(inner->typed.size() + 2);
    } else if (auto hole = leading_placeholder(typed, columns);
               hole && !is_shell_parameter(word.texts.back(), *hole)) {
      typed.remove_prefix(hole->typed.size());
      word.holes.push_back(std::move(*hole));
      word.texts.emplace_back();
    } else {
      word.texts.back() += typed[0];
      typed.remove_prefix(1);
    }
  }
  return word;
}

void Word::append(const Word& more) {
  texts.back() += more.texts.front();
  texts.insert(texts.end(), more.texts.begin() + 1, more.texts.end());
  holes.insert(holes.end(), more.holes.begin(), more.holes.end());
}

std::string Word::fill(const Values& values) const {
  std::string text = texts.front();
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < holes.size(); ++i) {
    parts.clear();
    holes[i].fill(values, parts);
    text.append(join(parts)).append(texts[i + 1]);
  }
  return text;
}

void Word::fill(const Values& values, std::vector<std::string>& arguments) const {
  if (holes.size() == 1 && texts[0].empty() && texts[1].empty()) {
    holes[0].fill(values, arguments);
  } else {
    arguments.push_back(fill(values));
  }
}

std::string join(std::span<const std::string> texts) {
  std::string joined;
  for (const std::string& text : texts) {
    if (&text != texts.data()) joined += ' ';
    joined += text;
  }
  return joined;
}

}  // namespace bobbin::batch
