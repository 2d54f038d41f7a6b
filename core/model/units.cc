#include "core/model/units.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <csignal>
#include <cstring>
#include <optional>
#include <span>

#include "core/model/gpus.h"
#include "core/model/resource.h"

namespace bobbin {
namespace {

// Far above any machine or job, and far below what overflows once scaled or summed.
constexpr double kMaxMemoryMb = 1e12;
constexpr double kMaxSeconds = 1e9;
constexpr double kMaxCores = 1e9;

struct Unit {
  std::string_view name;
  double factor;
};

constexpr double kK = 1024;
constexpr auto kMemoryUnits = std::to_array<Unit>({{"b", 1 / (kK * kK)},
                                                   {"k", 1 / kK},
                                                   {"kb", 1 / kK},
                                                   {"kib", 1 / kK},
                                                   {"ki", 1 / kK},
                                                   {"m", 1},
                                                   {"mb", 1},
                                                   {"mib", 1},
                                                   {"mi", 1},
                                                   {"g", kK},
                                                   {"gb", kK},
                                                   {"gib", kK},
                                                   {"gi", kK},
                                                   {"t", kK* kK},
                                                   {"tb", kK* kK},
                                                   {"tib", kK* kK},
                                                   {"ti", kK* kK}});
constexpr auto kTimeUnits = std::to_array<Unit>({{"ms", 1e-3},
                                                 {"s", 1},
                                                 {"sec", 1},
                                                 {"m", 60},
                                                 {"min", 60},
                                                 {"h", 3600},
                                                 {"hr", 3600},
                                                 {"d", 86400}});

void skip_blanks(std::string_view& text) {
  while (!text.empty() && (text[0] == ' ' || text[0] == '\t')) text.remove_prefix(1);
}

// Takes an unsigned decimal number, and the blanks around it, off the front.
std::optional<double> take_number(std::string_view& text) {
  skip_blanks(text);
  if (text.find_first_of("0123456789.") != 0) return std::nullopt;
  double value = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), value, std::chars_format::fixed);
  if (error != std::errc{}) return std::nullopt;
  text.remove_prefix(end - text.begin());
  skip_blanks(text);
  return value;
}

// Takes a number with its unit off the front.
std::optional<double> take_amount(std::string_view& text, std::span<const Unit> units) {
  const auto number = take_number(text);
  std::string name;
  for (; !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0;
       text.remove_prefix(1)) {
    name += static_cast<char>(std::tolower(text[0]));
  }
  skip_blanks(text);
  for (const Unit& unit : units) {
    if (number && unit.name == name) return *number * unit.factor;
  }
  return std::nullopt;
}

bool is_bare_number(std::string_view text) { return take_number(text) && text.empty(); }

// [DAYS-]HOURS:MINUTES:SECONDS
std::optional<double> clock_seconds(std::string_view text) {
  double days = 0;
  auto part = take_number(text);
  if (part && text.starts_with('-')) {
    days = *part;
    text.remove_prefix(1);
    part = take_number(text);
  }
  if (!part) return std::nullopt;
  double total = days * 24 + *part;
  for (int field = 0; field < 2; ++field) {
    if (!text.starts_with(':')) return std::nullopt;
    text.remove_prefix(1);
    part = take_number(text);
    if (!part || *part >= 60) return std::nullopt;
    total = total * 60 + *part;
  }
  return text.empty() ? std::optional(total) : std::nullopt;
}

std::optional<double> summed_seconds(std::string_view text) {
  double total = 0;
  do {
    const auto amount = take_amount(text, kTimeUnits);
    if (!amount) return std::nullopt;
    total += *amount;
  } while (!text.empty());
  return total;
}

}  // namespace

Result<std::int64_t> parse_memory_mb(std::string_view text) {
  if (is_bare_number(text)) {
    return Error{fmt::format("the size '{}' has no unit", text),
                 fmt::format("write {0}M or {0}G", text)};
  }
  std::string_view rest = text;
  const auto mb = take_amount(rest, kMemoryUnits);
  if (!mb || !rest.empty() || *mb <= 0 || *mb > kMaxMemoryMb) {
    return Error{fmt::format("'{}' is not a usable size", text),
                 "write a positive number and K, M, G or T, as in 512M or 1.5G"};
  }
  return static_cast<std::int64_t>(std::ceil(*mb));
}

Result<Duration> parse_duration(std::string_view text) {
  if (is_bare_number(text)) {
    return Error{fmt::format("the time '{}' has no unit", text),
                 fmt::format("write {0}s, {0}m or {0}h", text)};
  }
  if (std::ranges::count(text, ':') == 1) {
    return Error{fmt::format("the time '{}' could mean hours or minutes", text),
                 "give all three parts, as in 1:30:00, or units, as in 1h30m"};
  }
  const auto seconds =
      text.find(':') == std::string_view::npos ? summed_seconds(text) : clock_seconds(text);
  if (!seconds || *seconds < 1e-3 || *seconds > kMaxSeconds) {
    return Error{fmt::format("'{}' is not a usable time", text),
                 "write a positive number and ms, s, m, h or d, as in 90m, or 1:30:00"};
  }
  return std::chrono::round<Duration>(std::chrono::duration<double>(*seconds));
}

Result<std::int64_t> parse_cores(std::string_view text) {
  std::string_view rest = text;
  const auto cores = take_number(rest);
  if (!cores || !rest.empty() || *cores < 1e-3 || *cores > kMaxCores) {
    return Error{fmt::format("'{}' is not a usable number of cores", text),
                 "write a number from 0.001 up, as in 4 or 0.25"};
  }
  return std::llround(*cores * kMilli);
}

Result<std::int64_t> parse_gpus(std::string_view text) {
  std::string_view rest = text;
  const auto gpus = take_number(rest);
  if (!gpus || !rest.empty() || (*gpus > 0 && *gpus < 1e-3) || *gpus > kMaxCores) {
    return Error{fmt::format("'{}' is not a usable number of GPUs", text),
                 "write whole devices or a fraction of one, as in 2 or 0.5"};
  }
  return std::llround(*gpus * kMilli);
}

Result<std::int64_t> parse_amount(std::string_view text) {
  std::string_view rest = text;
  const bool bare = is_bare_number(text);
  const auto amount = bare ? take_number(rest) : take_amount(rest, kMemoryUnits);
  if (!amount || !rest.empty() || *amount > kMaxMemoryMb ||
      (bare && *amount > std::floor(*amount))) {
    return Error{fmt::format("'{}' is not a usable amount", text),
                 "write a whole number, or a size such as 20G, which counts in MB"};
  }
  return static_cast<std::int64_t>(std::ceil(*amount));
}

Result<std::int64_t> parse_rate(std::string_view text) {
  std::string_view rest = text;
  if (rest.ends_with("/s")) rest.remove_suffix(2);
  if (is_bare_number(rest)) {
    return Error{fmt::format("the rate '{}' has no unit", text),
                 fmt::format("write {0}K or {0}M, for so much a second", rest)};
  }
  const auto mb = take_amount(rest, kMemoryUnits);
  if (!mb || !rest.empty() || *mb < 1 / kK || *mb > kMaxMemoryMb) {
    return Error{fmt::format("'{}' is not a usable rate", text),
                 "write the bytes a second from 1K up, as in 100M"};
  }
  return std::llround(*mb * kMegabyte);
}

Result<int> parse_signal(std::string_view text) {
  std::string name(text);
  if (::strncasecmp(name.c_str(), "SIG", 3) == 0) name.erase(0, 3);
  for (int signal = 1; signal < NSIG; ++signal) {
    const char* known = ::sigabbrev_np(signal);
    if (text == std::to_string(signal)) return signal;
    if (known != nullptr && ::strcasecmp(known, name.c_str()) == 0) return signal;
  }
  return Error{fmt::format("'{}' is not a signal", text), "write one such as USR1, USR2 or TERM"};
}

std::string format_bytes(std::int64_t bytes) {
  constexpr std::string_view kUnits = "BKMGTP";
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= kK && unit + 1 < kUnits.size(); ++unit) amount /= kK;
  amount = amount < 100 ? std::round(amount * 10) / 10 : std::round(amount);
  return fmt::format("{:g}{}", amount, kUnits[unit]);
}

std::string format_duration(Duration duration) {
  const std::int64_t ms = std::chrono::round<std::chrono::milliseconds>(duration).count();
  if (ms < 1000) return fmt::format("{}ms", ms);
  if (ms < 59'950) return fmt::format("{:g}s", std::round(static_cast<double>(ms) / 100) / 10);
  const std::int64_t s = (ms + 500) / 1000;
  if (s < 3600) return fmt::format("{}m{:02}s", s / 60, s % 60);
  if (s < 86400) return fmt::format("{}h{:02}m", s / 3600, s / 60 % 60);
  return fmt::format("{}d{:02}h", s / 86400, s / 3600 % 24);
}

std::string format_cores(std::int64_t millicores) {
  return fmt::format("{:.12g} core{}", static_cast<double>(millicores) / kMilli,
                     millicores == kMilli ? "" : "s");
}

std::string format_gpus(std::int64_t thousandths) {
  return fmt::format("{:.12g} GPU{}", static_cast<double>(thousandths) / kMilli,
                     thousandths == kMilli ? "" : "s");
}

std::string format_amount(std::int64_t amount, std::string_view name) {
  return name == kGpuName ? format_gpus(amount) : fmt::format("{} of {}", amount, name);
}

}  // namespace bobbin
