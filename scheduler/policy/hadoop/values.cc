#include "scheduler/policy/hadoop/values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

namespace bobbin::hadoop {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

template <class Integer>
std::optional<Integer> parse_integer(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && is_digit(text[1])) text.remove_prefix(1);
  Integer value = 0;
  const auto [stop, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (fault != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

template <class Real>
std::optional<Real> parse_real(std::string_view text) {
  text = trimmed(text);
  const Real sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text == "NaN") return std::numeric_limits<Real>::quiet_NaN();
  if (text == "Infinity") return sign * std::numeric_limits<Real>::infinity();
  if (text.empty() || (!is_digit(text[0]) && text[0] != '.')) return std::nullopt;
  if (std::string_view("fFdD").find(text.back()) != std::string_view::npos) text.remove_suffix(1);
  Real value = 0;
  const auto [stop, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (fault != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return sign * value;
}

// In units of 10^-12.
std::optional<__int128> unit_size(std::string_view unit) {
  static constexpr auto kDecimal =
      std::to_array<std::string_view>({"p", "n", "u", "m", "", "k", "M", "G", "T", "P"});
  static constexpr auto kBinary = std::to_array<std::string_view>({"Ki", "Mi", "Gi", "Ti", "Pi"});
  __int128 size = 1;
  for (const std::string_view name : kDecimal) {
    if (name == unit) return size;
    size *= 1000;
  }
  size = 1'000'000'000'000;
  for (const std::string_view name : kBinary) {
    size *= 1024;
    if (name == unit) return size;
  }
  return std::nullopt;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const auto blank = [](char c) { return static_cast<unsigned char>(c) <= ' '; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> pieces;
  for (text = trimmed(text); !text.empty();) {
    const std::size_t end = std::min(text.find_first_of(",\n"), text.size());
    pieces.emplace_back(trimmed(text.substr(0, end)));
    text = trimmed(text.substr(end));  // a line break beside a comma is not a second separator
    if (text.starts_with(',')) text = trimmed(text.substr(1));
  }
  while (!pieces.empty() && pieces.back().empty()) pieces.pop_back();
  return pieces;
}

std::optional<std::int32_t> parse_int(std::string_view text) {
  return parse_integer<std::int32_t>(text);
}
std::optional<std::int64_t> parse_long(std::string_view text) {
  return parse_integer<std::int64_t>(text);
}
std::optional<float> parse_float(std::string_view text) { return parse_real<float>(text); }
std::optional<double> parse_double(std::string_view text) { return parse_real<double>(text); }

std::optional<std::int64_t> convert_units(std::int64_t amount, std::string_view from,
                                          std::string_view to) {
  const auto from_size = unit_size(from);
  const auto to_size = unit_size(to);
  __int128 exact = 0;
  if (!from_size || !to_size || __builtin_mul_overflow(*from_size, amount, &exact)) {
    return std::nullopt;
  }
  exact /= *to_size;
  if (exact != static_cast<std::int64_t>(exact)) return std::nullopt;
  return static_cast<std::int64_t>(exact);
}

}  // namespace bobbin::hadoop
