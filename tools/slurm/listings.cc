// squeue and sacct.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <ctime>

#include "core/base/text.h"
#include "tools/slurm/commands.h"
#include "tools/slurm/fields.h"

namespace bobbin::slurm {
namespace {

// For so long squeue can show a job that has ended, as with Slurm's MinJobAge.
constexpr std::chrono::minutes kShownAfterEnd{5};
constexpr std::uint64_t kMaxColumnWidth = 1000;

constexpr auto kSqueueSyntax = std::to_array<Syntax>({{"all", 'a', Takes::kNothing},
                                                      {"array", 'r', Takes::kNothing},
                                                      {"Format", 'O'},
                                                      {"format", 'o'},
                                                      {"jobs", 'j'},
                                                      {"long", 'l', Takes::kNothing},
                                                      {"me", 0, Takes::kNothing},
                                                      {"name", 'n'},
                                                      {"noheader", 'h', Takes::kNothing},
                                                      {"only-job-state", 0, Takes::kNothing},
                                                      {"partition", 'p'},
                                                      {"sort", 'S'},
                                                      {"states", 't'},
                                                      {"user", 'u'}});

constexpr auto kSacctSyntax = std::to_array<Syntax>({{"allocations", 'X', Takes::kNothing},
                                                     {"allusers", 'a', Takes::kNothing},
                                                     {"array", 0, Takes::kNothing},
                                                     {"brief", 'b', Takes::kNothing},
                                                     {"delimiter"},
                                                     {"endtime", 'E'},
                                                     {"format", 'o'},
                                                     {"jobs", 'j'},
                                                     {"name"},
                                                     {"noheader", 'n', Takes::kNothing},
                                                     {"parsable", 'p', Takes::kNothing},
                                                     {"parsable2", 'P', Takes::kNothing},
                                                     {"partition", 'r'},
                                                     {"starttime", 'S'},
                                                     {"state", 's'},
                                                     {"units"},
                                                     {"user", 'u'}});

struct Column {
  const Field* field = nullptr;
  int width = 0;       // as Field's; zero is as wide as its text
  std::string suffix;  // follows it
  char unit = 0;       // in which to give a size
};

// "1536M" as "1.50G".
std::string in_unit(const std::string& size, char unit) {
  constexpr std::string_view kUnits = "KMGT";
  if (unit == 0 || size.size() < 2) return size;
  const auto number = parse_number(std::string_view(size).substr(0, size.size() - 1)).value_or(0);
  const int steps =
      static_cast<int>(kUnits.find(size.back())) - static_cast<int>(kUnits.find(unit));
  return fmt::format("{:.2f}{}", std::ldexp(static_cast<double>(number), 10 * steps), unit);
}

// Slurm cuts what is too long, and sacct marks that.
std::string fit_column(std::string_view text, int width, bool marked) {
  const std::string shown = printable(text);
  const auto room = static_cast<std::size_t>(std::abs(width));
  if (room == 0) return printable(text);
  if (marked && fmt::format("{:.{}}", shown, room) != shown) {
    return fmt::format("{:.{}}+", shown, room - 1);
  }
  return width < 0 ? fmt::format("{0:<{1}.{1}}", shown, room)
                   : fmt::format("{0:>{1}.{1}}", shown, room);
}

template <class Cell>
std::string line_of(std::span<const Column> columns, bool marked, Cell cell) {
  std::string line;
  for (const Column& column : columns) {
    if (column.field != nullptr) line += fit_column(cell(column), column.width, marked);
    line += column.suffix;
  }
  return line + "\n";
}

std::string lines_of(std::span<const Column> columns, bool marked, std::span<const Row> rows) {
  std::string text;
  for (const Row& row : rows) {
    text += line_of(columns, marked, [&](const Column& column) {
      return in_unit(column.field->text(row), column.unit);
    });
  }
  return text;
}

int width_from(std::string_view digits) {
  return static_cast<int>(std::min(parse_number(digits).value_or(0), kMaxColumnWidth));
}

// "%.18i %t": a dot puts a field to the right.
Result<std::vector<Column>> squeue_columns(std::string_view format) {
  std::vector<Column> columns(1);
  for (std::size_t at = 0; at < format.size(); ++at) {
    if (format[at] != '%' || format.substr(at, 2) == "%%") {
      columns.back().suffix += format[at];
      at += format[at] == '%' ? 1 : 0;
      continue;
    }
    const bool right = format.substr(at, 2) == "%.";
    const std::size_t digits = at + (right ? 2 : 1);
    at = format.find_first_not_of("0123456789", digits);
    if (at == std::string_view::npos)
      return Error{"the format ends without its last field's letter"};
    const Field* field = BOBBIN_TRY(field_by_letter(format[at]));
    columns.push_back({field, width_from(format.substr(digits, at - digits)) * (right ? 1 : -1)});
  }
  return columns;
}

// "JobID,Name:.30|"
Result<std::vector<Column>> named_squeue_columns(std::span<const std::string> names) {
  constexpr int kUsualWidth = 20;
  std::vector<Column> columns;
  for (const std::string_view name : names) {
    const std::size_t colon = name.find(':');
    Column column{.width = -kUsualWidth};
    column.field = BOBBIN_TRY(field_by_long_name(name.substr(0, colon)));
    if (colon != std::string_view::npos) {
      const bool right = name.substr(colon, 2) == ":.";
      const std::string_view rest = name.substr(colon + (right ? 2 : 1));
      const std::size_t end = std::min(rest.find_first_not_of("0123456789"), rest.size());
      column.width = width_from(rest.substr(0, end)) * (right ? 1 : -1);
      column.suffix = rest.substr(end);
    }
    columns.push_back(std::move(column));
  }
  return columns;
}

// "P", "-i": by squeue's letters, the first deciding.
Status sort_rows(std::span<const std::string> keys, std::vector<Row>& rows) {
  for (std::size_t i = keys.size(); i-- > 0;) {
    const Field* field = BOBBIN_TRY(field_by_letter(keys[i].back()));
    const bool falling = keys[i].starts_with('-');
    std::ranges::stable_sort(rows, [&](const Row& a, const Row& b) {
      const int order = ::strverscmp(field->text(a).c_str(), field->text(b).c_str());
      return falling ? order > 0 : order < 0;
    });
  }
  return {};
}

// "JobID,JobName%30"
Result<std::vector<Column>> sacct_columns(const CommandLine& line, bool parsable) {
  std::vector<std::string> names = line.list("format");
  if (names.empty()) {
    names = split(line.find("brief") ? "JobID State ExitCode"
                                     : "JobID JobName Partition Account AllocCPUS State ExitCode",
                  " ");
  }
  std::vector<Column> columns;
  for (const std::string_view name : names) {
    const std::size_t percent = name.find('%');
    const Field* field = BOBBIN_TRY(field_by_name(name.substr(0, percent)));
    int width = field->width;
    if (percent != std::string_view::npos) {
      const bool left = name.substr(percent, 2) == "%-";
      width = width_from(name.substr(percent + (left ? 2 : 1))) * (left ? -1 : 1);
    }
    columns.push_back(
        {field, parsable ? 0 : width, parsable ? line.find("delimiter").value_or("|") : " "});
  }
  const std::string unit = upper_case(line.find("units").value_or(""));
  if (unit.size() > 1 || unit.find_first_not_of("KMGT") != std::string::npos) {
    return Error{fmt::format("--units={} is not known", unit), "write K, M, G or T"};
  }
  for (Column& column : columns) {
    if (column.field->name == "MaxRSS" || column.field->name == "ReqMem") column.unit = unit[0];
  }
  if (line.find("parsable2")) columns.back().suffix.clear();
  return columns;
}

// "2031-05-17", "2031-05-17T09:30[:00]", "09:30[:00]", "today" or "now[-2hours]".
Result<Stamp> parse_moment(const std::string& text) {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, std::int64_t>>(
      {{"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86400}, {"weeks", 604800}});
  if (text == "now") return stamp();
  if (text.starts_with("now-")) {
    const std::size_t end = std::min(text.find_first_not_of("0123456789", 4), text.size());
    const auto count = parse_number(std::string_view(text).substr(4, end - 4));
    for (const auto& [name, seconds] : kUnits) {
      if (!count || *count > UINT32_MAX || !name.starts_with(text.substr(end))) continue;
      const std::chrono::seconds ago(static_cast<std::int64_t>(*count) * seconds);
      return ago < std::chrono::floor<std::chrono::seconds>(stamp()) ? stamp() - ago : Stamp();
    }
  }
  for (const char* form : {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d", "%H:%M:%S", "%H:%M",
                           "today", "midnight"}) {
    const std::time_t present = std::time(nullptr);
    std::tm parts{};
    ::localtime_r(&present, &parts);
    parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
    parts.tm_isdst = -1;
    const char* end = ::strptime(text.c_str(), form, &parts);
    if (end == nullptr || *end != '\0') continue;
    return Stamp(std::chrono::seconds(std::clamp<std::time_t>(std::mktime(&parts), 0, UINT32_MAX)));
  }
  return Error{fmt::format("'{}' is not a time", text), "write 2031-05-17T09:30 or now-2hours"};
}

Result<Selection> common_selection(const CommandLine& line, std::string_view states) {
  if (!line.operands.empty()) {
    return Error{fmt::format("'{}' is not an option", line.operands.front()), "name jobs with -j"};
  }
  Selection selection{.users = line.list("user"),
                      .names = line.list("name"),
                      .partitions = line.list("partition"),
                      .each_element = line.find("array").has_value()};
  for (const Option& option : line.options) {
    if (option.name != "jobs") continue;
    std::string ids = option.value;
    // The script's step is all that we know of a job.
    if (ids.ends_with(".batch")) ids.resize(ids.rfind('.'));
    std::ranges::move(BOBBIN_TRY(parse_job_names(std::array{ids})),
                      std::back_inserter(selection.jobs));
  }
  if (line.find(states)) selection.states = BOBBIN_TRY(parse_states(line.list(states)));
  return selection;
}

}  // namespace

Result<int> squeue(Words words) {
  const auto line = BOBBIN_TRY(parse_command_line(words, kSqueueSyntax, true));
  if (const auto helped = answer_help(line, "squeue [OPTION...]", kSqueueSyntax)) return *helped;
  const std::string format = line.find("format").value_or(
      line.find("long") ? "%.18i %.9P %.8j %.8u %.8T %.10M %.10l %.6D %R"
                        : "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R");
  const auto columns = BOBBIN_TRY(line.find("Format") ? named_squeue_columns(line.list("Format"))
                                                      : squeue_columns(format));
  Selection selection = BOBBIN_TRY(common_selection(line, "states"));
  if (line.find("me")) selection.users = {std::to_string(::geteuid())};
  if (selection.states) selection.ended_since = stamp() - kShownAfterEnd;
  if (!selection.states) selection.states = std::vector{State::kPending, State::kRunning};
  cli::Desk desk;
  if (selection.jobs.size() == 1) BOBBIN_TRY(desk.job(selection.jobs.front().job));
  auto rows = BOBBIN_TRY(list_rows(desk, selection));
  BOBBIN_TRY(sort_rows(line.list("sort"), rows));
  const std::string header =
      line_of(columns, false, [](const Column& column) { return column.field->title; });
  return answer((line.find("noheader") ? "" : header) + lines_of(columns, false, rows));
}

Result<int> sacct(Words words) {
  const auto line = BOBBIN_TRY(parse_command_line(words, kSacctSyntax, true));
  if (const auto helped = answer_help(line, "sacct [OPTION...]", kSacctSyntax)) return *helped;
  const bool parsable = line.find("parsable") || line.find("parsable2");
  const auto columns = BOBBIN_TRY(sacct_columns(line, parsable));
  Selection selection = BOBBIN_TRY(common_selection(line, "state"));
  if (selection.users.empty() && selection.jobs.empty() && !line.find("allusers")) {
    selection.users = {std::to_string(::geteuid())};
  }
  selection.ended_since = BOBBIN_TRY(parse_moment(line.find("starttime").value_or("today")));
  cli::Desk desk;
  auto rows = BOBBIN_TRY(list_rows(desk, selection));
  if (const auto end = line.find("endtime")) {
    const Stamp until = BOBBIN_TRY(parse_moment(*end));
    std::erase_if(rows, [&](const Row& row) { return row.job->info.submitted > until; });
  }
  std::string header =
      line_of(columns, true, [](const Column& column) { return column.field->name; });
  if (!parsable) {
    header += line_of(columns, true, [](const Column& column) {
      return std::string(std::abs(column.width), '-');
    });
  }
  return answer((line.find("noheader") ? "" : header) + lines_of(columns, true, rows));
}

}  // namespace bobbin::slurm
