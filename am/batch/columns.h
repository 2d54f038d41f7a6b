// The names of a table's columns, as its header and a command's braces spell them.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bobbin::batch {

// Less the blanks around it, no-break spaces and byte order marks among them.
std::string_view without_padding(std::string_view text);

// The same for all spellings of a name: letter case, padding and a leading # do not count, and
// blanks inside it are one underscore.
std::string column_key(std::string_view name);

// The index of the column that `name` spells.
std::optional<std::size_t> find_column(std::string_view name, std::span<const std::string> columns);
// The index of the column of which it is probably a misspelling.
std::optional<std::size_t> nearest_column(std::string_view name,
                                          std::span<const std::string> columns);

// What stands between the braces with which `text` starts. Empty if it starts with none, or if
// that is padded, as code is.
std::string_view braced_text(std::string_view text);
// `body` less the . / // or /. that ends it.
std::string_view without_modifier(std::string_view body);
// Whether it reads as a name, and not as code, a count or a list.
bool looks_like_name(std::string_view text);

// Adds what `word` has in braces that could be a column's name. ${name} is the shell's, and
// {print} is awk's.
void add_braced_names(std::string_view word, std::vector<std::string>& names);

}  // namespace bobbin::batch
