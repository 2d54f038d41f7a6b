// Text in aligned columns.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bobbin::cli {

class Table {
 public:
  enum class Align : char { kLeft, kRight };
  struct Column {
    std::string heading;
    Align align = Align::kLeft;
  };

  explicit Table(std::vector<Column> columns);

  // One cell for each column; they are made printable. A `note` gets a line of its own below, from
  // the second column on.
  void add(std::vector<std::string> cells, std::string_view note = {});
  [[nodiscard]] std::string text() const;

 private:
  struct Row {
    std::vector<std::string> cells;
    std::string note;
  };

  std::vector<Column> columns_;
  std::vector<Row> rows_;  // the first holds the headings
};

}  // namespace bobbin::cli
