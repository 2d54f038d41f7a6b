#include "tools/cli/sheet.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include "core/base/text.h"
#include "core/model/resource.h"
#include "core/model/units.h"
#include "tools/cli/table.h"

namespace bobbin::cli {
namespace {

std::string format_time(Stamp when, tm* (*split)(const time_t*, tm*), const char* format) {
  const time_t seconds = std::chrono::duration_cast<std::chrono::seconds>(when).count();
  tm parts{};
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, split(&seconds, &parts))};
}

double to_thousandths(double number) { return std::round(number * 1000) / 1000; }

}  // namespace

std::string csv_cell(std::string_view raw) {
  std::string text = printable(raw);
  const std::size_t first = text.find_first_not_of(' ');
  if (first != std::string::npos && text.find_first_of("=+-@") == first) text.insert(0, 1, '\'');
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string utc_text(Stamp when) { return format_time(when, ::gmtime_r, "%FT%TZ"); }

Sheet::Cell Sheet::seconds(Duration duration) {
  return {to_thousandths(std::chrono::duration<double>(duration).count()),
          format_duration(duration)};
}

Sheet::Cell Sheet::bytes(std::int64_t bytes) {
  return {to_thousandths(static_cast<double>(bytes) / kMegabyte), format_bytes(bytes)};
}

Sheet::Cell Sheet::time(Stamp when) {
  return {utc_text(when), format_time(when, ::localtime_r, "%b %d %R")};
}

std::string Sheet::text() const {
  if (rows_.empty()) return "";
  std::vector<Table::Column> columns;
  for (const Field& field : rows_.front()) {
    const bool words = std::holds_alternative<std::string>(field.cell.value);
    if (field.heading.empty()) continue;
    columns.push_back(
        {std::string(field.heading), words ? Table::Align::kLeft : Table::Align::kRight});
  }
  Table table(std::move(columns));
  for (const std::vector<Field>& row : rows_) {
    std::vector<std::string> cells;
    for (const Field& field : row) {
      if (!field.heading.empty()) cells.push_back(field.cell.text);
    }
    table.add(std::move(cells));
  }
  return table.text();
}

std::string Sheet::csv() const {
  std::string text;
  for (const Field& field : example_) text += fmt::format("{},", field.key);
  text.back() = '\n';
  for (const std::vector<Field>& row : rows_) {
    for (const Field& field : row) {
      if (const auto* words = std::get_if<std::string>(&field.cell.value)) text += csv_cell(*words);
      if (const auto* number = std::get_if<double>(&field.cell.value))
        text += fmt::format("{}", *number);
      text += ',';
    }
    text.back() = '\n';
  }
  return text;
}

}  // namespace bobbin::cli
