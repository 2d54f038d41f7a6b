#include "scheduler/policy/fair/amounts.h"

#include <fmt/core.h>

#include <cmath>

#include "scheduler/policy/hadoop/values.h"

namespace bobbin::fair {
namespace {

using hadoop::trimmed;
using Pieces = std::vector<std::string_view>;

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kSpaces = " \t\n\v\f\r";
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";
constexpr const char* kForms =
    "write '4096 mb, 4 vcores', 'memory-mb=4096, vcores=4', '50%' or '50% memory, 25% cpu'";

std::int64_t scaled(std::int64_t amount, double factor, Round round, std::int64_t step) {
  const std::int64_t steps = amount / step;
  const double exact =
      std::clamp(static_cast<double>(steps) * factor, -double{kUnlimited}, double{kUnlimited});
  return static_cast<std::int64_t>(round == Round::kUp ? std::ceil(exact) : exact) * step;
}

// As in Java, empty pieces at the end are dropped.
Pieces split(std::string_view text, char separator) {
  Pieces pieces;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    pieces.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  while (!pieces.empty() && pieces.back().empty()) pieces.pop_back();
  return pieces;
}

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

struct Number {
  std::string_view text;  // empty if there is none
  std::string_view rest;  // after any spaces
};

// Such as "-12" or "12.5".
Number leading_number(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  std::string_view rest = skip(digits, kDigits);
  if (rest.size() == digits.size()) return {{}, text};
  if (rest.starts_with('.')) rest = skip(rest.substr(1), kDigits);
  return {text.substr(0, text.size() - rest.size()), skip(rest, kSpaces)};
}

Result<std::string_view> piece_with(const Pieces& pieces, std::string_view word) {
  for (const std::string_view piece : pieces) {
    if (piece.find(word) != std::string_view::npos) return trimmed(piece);
  }
  return Error{fmt::format("it gives no '{}'", word), kForms};
}

// "12.5% WORD"
Result<double> fraction(std::string_view piece, std::string_view word) {
  const Number number = leading_number(piece);
  const auto percent = hadoop::parse_double(number.text);
  if (!percent || *percent < 0 || !number.rest.starts_with('%') ||
      skip(number.rest.substr(1), kSpaces) != word) {
    return Error{fmt::format("'{}' is not a percentage of zero or more", piece),
                 "give all its amounts as percentages, or none"};
  }
  return *percent / 100;
}

Result<Amounts> parse_percentages(std::string_view text) {
  const Pieces pieces = split(text, ',');
  std::array<double, Resource::kKinds> fractions{};
  if (pieces.size() == 1) {
    fractions.fill(BOBBIN_TRY(fraction(trimmed(pieces[0]), "")));
    return Amounts{.fractions = fractions};
  }
  for (const auto& [kind, word] :
       {std::pair{Resource::kMemory, "memory"}, {Resource::kCores, "cpu"}}) {
    const std::string_view piece = BOBBIN_TRY(piece_with(pieces, word));
    fractions[kind] = BOBBIN_TRY(fraction(piece, word));
  }
  return Amounts{.fractions = fractions, .omits_named = true};
}

// Every number that has a word after it, as in "4096 mb 4 vcores".
Pieces numbered_words(std::string_view text) {
  Pieces pieces;
  while (!text.empty()) {
    const Number number = leading_number(text);
    const std::string_view rest = skip(number.rest, kLetters);
    const bool found = !number.text.empty() && rest.size() < number.rest.size();
    if (found) pieces.push_back(text.substr(0, text.size() - rest.size()));
    text = found ? rest : text.substr(1);
  }
  return pieces;
}

Result<std::int64_t> count_of(const Pieces& pieces, std::string_view unit) {
  const std::string_view piece = BOBBIN_TRY(piece_with(pieces, unit));
  const Number number = leading_number(piece);
  const auto whole = hadoop::parse_int(number.text.substr(0, number.text.find('.')));
  if (!whole || *whole < 0 || !number.rest.starts_with(unit)) {
    return Error{fmt::format("'{}' is not a number of {} from 0 to {}", piece, unit, INT32_MAX),
                 kForms};
  }
  return std::int64_t{*whole};
}

Result<Amounts> parse_with_units(std::string_view text) {
  Pieces pieces = split(text, ',');
  if (pieces.size() != 2) pieces = numbered_words(text);
  if (pieces.size() != 2) return Error{"it must give both memory and vcores, and no more", kForms};
  const std::int64_t memory = BOBBIN_TRY(count_of(pieces, "mb"));
  const std::int64_t vcores = BOBBIN_TRY(count_of(pieces, "vcores"));
  return Amounts{.absolute = Resource::of(memory, vcores * kMilli), .omits_named = true};
}

Result<std::size_t> kind_named(std::string_view name, const hadoop::ResourceTypes& types) {
  std::string known;
  for (std::size_t kind = 0; kind < types.size(); ++kind) {
    if (types.all[kind].name == name) return kind;
    known.append(known.empty() ? "" : ", ").append(types.all[kind].name);
  }
  return Error{fmt::format("there is no resource '{}'", name),
               fmt::format("choose from {}, or declare it in resource-types.xml", known)};
}

Result<Amounts> parse_named(std::string_view text, const hadoop::ResourceTypes& types,
                            std::int64_t unnamed) {
  Amounts amounts{.absolute = all_kinds(unnamed)};
  if (text.find('%') != std::string_view::npos) amounts.fractions.emplace().fill(1);
  for (const std::string_view piece : split(text, ',')) {
    const Pieces sides = split(piece, '=');
    if (sides.size() != 2) {
      return Error{fmt::format("'{}' is not of the form name=amount", trimmed(piece)), kForms};
    }
    const std::size_t kind = BOBBIN_TRY(kind_named(trimmed(sides[0]), types));
    const std::string_view value = trimmed(sides[1]);
    if (amounts.fractions) {
      (*amounts.fractions)[kind] = BOBBIN_TRY(fraction(value, ""));
      continue;
    }
    const auto count = hadoop::parse_long(value);
    if (!count || *count < 0) {
      return Error{fmt::format("'{}' is not a whole number of zero or more", value),
                   "write it without a unit"};
    }
    amounts.absolute[kind] =
        std::min(std::min(*count, kUnlimited) * grain(kind, false), kUnlimited);
  }
  return amounts;
}

}  // namespace

Resource scaled(const Resource& amount, double factor, Round round, bool native) {
  Resource result;
  for (std::size_t kind = 0; kind < Resource::kKinds; ++kind) {
    if (amount[kind] != 0) result[kind] = scaled(amount[kind], factor, round, grain(kind, native));
  }
  return result;
}

Resource Amounts::of(const Resource& cluster, bool native) const {
  if (!fractions) return absolute;
  Resource result;
  for (std::size_t kind = 0; kind < Resource::kKinds; ++kind) {
    result[kind] = scaled(cluster[kind], (*fractions)[kind], Round::kDown, grain(kind, native));
  }
  return result;
}

Result<Amounts> parse_amounts(std::string_view text, const hadoop::ResourceTypes& types,
                              std::int64_t unnamed) {
  if (text.find('=') != std::string_view::npos) return parse_named(text, types, unnamed);
  const std::string lower = hadoop::lower_case(text);
  return lower.find('%') != std::string::npos ? parse_percentages(lower) : parse_with_units(lower);
}

}  // namespace bobbin::fair
