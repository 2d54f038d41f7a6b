#include "am/batch/columns.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/base/text.h"

namespace bobbin::batch {
namespace {

constexpr auto kPadding =
    std::to_array<std::string_view>({" ", "\t", "\n", "\xC2\xA0", "\xEF\xBB\xBF"});

std::size_t leading_pad(std::string_view text) {
  for (const std::string_view pad : kPadding) {
    if (text.starts_with(pad)) return pad.size();
  }
  return 0;
}

std::size_t trailing_pad(std::string_view text) {
  for (const std::string_view pad : kPadding) {
    if (text.ends_with(pad)) return pad.size();
  }
  return 0;
}

}  // namespace

std::string_view without_padding(std::string_view text) {
  while (const std::size_t size = leading_pad(text)) text.remove_prefix(size);
  while (const std::size_t size = trailing_pad(text)) text.remove_suffix(size);
  return text;
}

std::string column_key(std::string_view name) {
  name = without_padding(name);
  if (name.size() > 1 && name.front() == '#') name = without_padding(name.substr(1));
  std::string key;
  while (!name.empty()) {
    if (leading_pad(name) > 0) {
      key += '_';
      name = without_padding(name);
    } else {
      key += static_cast<char>(std::tolower(static_cast<unsigned char>(name.front())));
      name.remove_prefix(1);
    }
  }
  return key;
}

std::optional<std::size_t> find_column(std::string_view name,
                                       std::span<const std::string> columns) {
  const std::string key = column_key(name);
  for (std::size_t i = 0; i < columns.size() && !key.empty(); ++i) {
    if (column_key(columns[i]) == key) return i;
  }
  return std::nullopt;
}

std::optional<std::size_t> nearest_column(std::string_view name,
                                          std::span<const std::string> columns) {
  if (!looks_like_name(name)) return std::nullopt;
  std::vector<std::string> keys;
  keys.reserve(columns.size());
  for (const std::string& column : columns) keys.push_back(column_key(column));
  const std::vector<std::string_view> choices(keys.begin(), keys.end());
  return find_column(nearest_word(column_key(name), choices), columns);
}

std::string_view braced_text(std::string_view text) {
  if (!text.starts_with('{')) return {};
  const std::size_t end = text.find_first_of("{}", 1);
  if (end == std::string_view::npos || text[end] != '}') return {};
  const std::string_view body = text.substr(1, end - 1);
  return without_padding(body) == body ? body : std::string_view();
}

std::string_view without_modifier(std::string_view body) {
  for (const std::string_view modifier : {"//", "/.", "/", "."}) {
    if (body.ends_with(modifier)) return body.substr(0, body.size() - modifier.size());
  }
  return body;
}

bool looks_like_name(std::string_view text) {
  const auto is_letter = [](unsigned char c) {
    return c >= 0x80 || c == '_' || std::isalpha(c) != 0;
  };
  return !text.empty() && is_letter(text.front()) && text.find("..") == std::string_view::npos &&
         std::ranges::all_of(text, [&](unsigned char c) {
           return is_letter(c) || std::isdigit(c) != 0 || c == '-' || c == '.' || c == ' ';
         });
}

void add_braced_names(std::string_view word, std::vector<std::string>& names) {
  for (std::size_t at = word.find('{'); at != std::string_view::npos; at = word.find('{', at + 1)) {
    if (at > 0 && word[at - 1] == '$') continue;
    const std::string_view name = without_modifier(braced_text(word.substr(at)));
    if (looks_like_name(name) && name != "print") names.emplace_back(name);
  }
}

}  // namespace bobbin::batch
