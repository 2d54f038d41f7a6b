// Sizes, times and cores as people type and read them. Errors quote the text and show a good form;
// the caller adds where the text came from.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/clock.h"
#include "core/base/result.h"

namespace bobbin {

// "4G", "1.5gb", "512MiB": powers of 1024, rounded up to a whole MB. A unit is required.
Result<std::int64_t> parse_memory_mb(std::string_view text);
// "250ms", "90m", "1h30m", "1:30:00", "2-00:00:00". A unit is required, and "1:30" is ambiguous.
Result<Duration> parse_duration(std::string_view text);
// "4" or "0.25", as millicores.
Result<std::int64_t> parse_cores(std::string_view text);

std::string format_bytes(std::int64_t bytes);       // "512K", "1.5G"
std::string format_duration(Duration duration);     // "12ms", "3.4s", "1h05m"
std::string format_cores(std::int64_t millicores);  // "1 core", "0.25 cores"

}  // namespace bobbin
