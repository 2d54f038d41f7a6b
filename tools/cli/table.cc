#include "tools/cli/table.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/check.h"
#include "core/base/text.h"

namespace bobbin::cli {

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)), rows_(1) {
  for (const Column& column : columns_) rows_.front().cells.push_back(column.heading);
}

void Table::add(std::vector<std::string> cells, std::string_view note) {
  BOBBIN_CHECK(cells.size() == columns_.size());
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back({std::move(cells), printable(note)});
}

std::string Table::text() const {
  std::vector<std::size_t> widths(columns_.size());
  for (const Row& row : rows_) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      widths[i] = std::max(widths[i], row.cells[i].size());
    }
  }
  std::string text;
  for (const Row& row : rows_) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      text += columns_[i].align == Align::kRight ? fmt::format("{:>{}}  ", row.cells[i], widths[i])
                                                 : fmt::format("{:<{}}  ", row.cells[i], widths[i]);
    }
    text.resize(text.find_last_not_of(' ') + 1);
    text += '\n';
    if (!row.note.empty()) text += fmt::format("{:{}}  {}\n", "", widths.front(), row.note);
  }
  return text;
}

}  // namespace bobbin::cli
