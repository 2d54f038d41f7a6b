// Values as Java and Hadoop parse them, for files whose meaning must not differ from theirs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bobbin::hadoop {

// Without the spaces and control characters at its ends.
std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);

// The trimmed pieces between commas and newlines. Empty ones stay, except at the end.
std::vector<std::string> split_list(std::string_view text);

// Decimal digits, perhaps after a sign, and nothing else: not even spaces.
std::optional<std::int32_t> parse_int(std::string_view text);
std::optional<std::int64_t> parse_long(std::string_view text);
// These also take spaces at the ends, an exponent, a final f or d, NaN and Infinity.
std::optional<float> parse_float(std::string_view text);
std::optional<double> parse_double(std::string_view text);

// An amount in one of YARN's units (p, n, u, m, none, k, M, G, T, P, Ki, Mi, Gi, Ti, Pi) as one in
// another, rounded down. Nothing if a unit is unknown or the result overflows.
std::optional<std::int64_t> convert_units(std::int64_t amount, std::string_view from,
                                          std::string_view to);

}  // namespace bobbin::hadoop
