// One table of bobbin.toml, read key by key. Its errors name the file, the line and the key, and it
// remembers what it was asked for, so that it can warn of every other key.
#pragma once

#include <toml++/toml.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"

namespace bobbin {

class TomlTable {
 public:
  // `table` may be null: a table that the file lacks has no keys. `name` is "machine" or empty.
  TomlTable(const toml::table* table, std::string name) : table_(table), name_(std::move(name)) {}

  [[nodiscard]] std::vector<std::string_view> keys() const;
  [[nodiscard]] bool has(std::string_view key) const { return peek(key) != nullptr; }
  [[nodiscard]] bool has_table(std::string_view key) const;
  Result<TomlTable> table(std::string_view key);

  // Each of these leaves `into` alone if the key is absent.

  // Passes the key's text to `parse`. A number is passed as text too, to be told of units.
  template <class T, class Parse>
  Status read(std::string_view key, T& into, const Parse& parse) {
    if (take(key) == nullptr) return {};
    auto parsed = parse(BOBBIN_TRY(text_of(key)));
    if (!parsed) return at(key, parsed.error());
    into = *std::move(parsed);
    return {};
  }
  Status read_integer(std::string_view key, std::int64_t& into, std::int64_t most);
  Status read_number(std::string_view key, double& into, double least, double most);
  Status read_switch(std::string_view key, bool& into);
  // Of words or whole numbers, as text.
  Status read_list(std::string_view key, std::vector<std::string>& into);

  // "FILE:LINE: table.key", of a key that is present.
  [[nodiscard]] std::string where(std::string_view key) const;
  // `error`, said of a key that is present.
  [[nodiscard]] Error at(std::string_view key, const Error& error) const;

  // The full names of the keys asked for: "machine.carve".
  [[nodiscard]] std::vector<std::string> asked() const;
  // Adds a warning for each other key, with the nearest of `known`, which are full names.
  void warn_of_unknown(const std::vector<std::string>& known,
                       std::vector<std::string>& warnings) const;

 private:
  [[nodiscard]] const toml::node* peek(std::string_view key) const;
  const toml::node* take(std::string_view key);
  [[nodiscard]] Result<std::string> text_of(std::string_view key) const;
  [[nodiscard]] std::string full_name(std::string_view key) const;

  const toml::table* table_;
  std::string name_;
  std::vector<std::string_view> asked_;
};

Result<toml::table> parse_toml(std::string_view text, const std::string& path);

}  // namespace bobbin
