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
// "2", "0.5" or "0", as thousandths of a device.
Result<std::int64_t> parse_gpus(std::string_view text);
// Of a named resource: a whole number from 0 up, or a size such as "20G", as MB.
Result<std::int64_t> parse_amount(std::string_view text);
// "100M" or "1.5GB/s", as bytes a second. A unit is required.
Result<std::int64_t> parse_rate(std::string_view text);
// "USR2", "SIGusr2" or "12".
Result<int> parse_signal(std::string_view text);

std::string format_bytes(std::int64_t bytes);       // "512K", "1.5G"
std::string format_duration(Duration duration);     // "12ms", "3.4s", "1h05m"
std::string format_cores(std::int64_t millicores);  // "1 core", "0.25 cores"
std::string format_gpus(std::int64_t thousandths);  // "1 GPU", "0.5 GPUs"
// Of a named resource: "3 of licence", and for GPUs as format_gpus().
std::string format_amount(std::int64_t amount, std::string_view name);

}  // namespace bobbin
