// Rows of named values, as a table for people, as JSON or as CSV.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/base/wall_clock.h"

namespace bobbin::cli {

// One field of RFC 4180. A spreadsheet would run what starts like a formula, so that gets an
// apostrophe. It may also take a semicolon for the separator, so that is quoted.
std::string csv_cell(std::string_view raw);

class Sheet {
 public:
  struct Cell {
    Cell() = default;
    Cell(std::string words) : value(words), text(std::move(words)) {}
    Cell(std::variant<std::monostate, double, std::string> exact, std::string shown)
        : value(std::move(exact)), text(std::move(shown)) {}

    std::variant<std::monostate, double, std::string> value;
    std::string text = "-";  // for people
  };
  struct Field {
    std::string_view key;
    Cell cell;
    std::string_view heading;  // without one, the table leaves it out
  };

  static Cell count(auto number) { return {static_cast<double>(number), std::to_string(number)}; }
  static Cell seconds(Duration duration);
  static Cell bytes(std::int64_t bytes);  // its value is in MB
  static Cell time(Stamp when);

  // `example` gives the CSV its heading if there is no row.
  explicit Sheet(std::vector<Field> example = {}) : example_(std::move(example)) {}
  // Every row has the same keys.
  void add(std::vector<Field> row) { rows_.push_back(std::move(row)); }
  [[nodiscard]] bool empty() const { return rows_.empty(); }

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string csv() const;
  [[nodiscard]] std::string json() const;  // in json_views.cc

 private:
  std::vector<Field> example_;
  std::vector<std::vector<Field>> rows_;
};

// In ISO 8601, as UTC.
std::string utc_text(Stamp when);

}  // namespace bobbin::cli
