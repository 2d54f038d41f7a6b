#include "tools/yarn/rm/names.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <chrono>

namespace bobbin::yarn {
namespace {

// "KIND_1_2_3", with exactly N numbers.
template <std::size_t N>
std::optional<std::array<std::uint64_t, N>> numbers_of(std::string_view text,
                                                       std::string_view kind) {
  if (!text.starts_with(kind)) return std::nullopt;
  std::array<std::uint64_t, N> numbers{};
  const char* at = text.begin() + kind.size();
  for (std::uint64_t& number : numbers) {
    if (at == text.end() || *at != '_') return std::nullopt;
    const auto [end, failure] = std::from_chars(at + 1, text.end(), number);
    if (failure != std::errc() || number > INT64_MAX) return std::nullopt;
    at = end;
  }
  if (at != text.end()) return std::nullopt;
  if constexpr (N > 2) {
    if (numbers[2] > INT32_MAX) return std::nullopt;
  }
  return numbers;
}

ApplicationKey application_of(const auto& numbers) {
  return {static_cast<Millis>(numbers[0]), {numbers[1]}};
}
AttemptKey attempt_of(const auto& numbers) {
  return {application_of(numbers), static_cast<std::uint32_t>(numbers[2])};
}

}  // namespace

Millis wall_clock() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
}

std::string ApplicationKey::text() const {
  return fmt::format("application_{}_{:04}", cluster, id.value);
}

std::string AttemptKey::text() const {
  return fmt::format("appattempt_{}_{:04}_{:06}", application.cluster, application.id.value,
                     number);
}

std::string ContainerKey::text() const {
  const std::uint64_t epoch = number >> kSerialBits;
  return fmt::format("container_{}{}_{:04}_{:02}_{:06}",
                     epoch == 0 ? "" : fmt::format("e{:02}_", epoch), attempt.application.cluster,
                     attempt.application.id.value, attempt.number, serial());
}

std::optional<ApplicationKey> ApplicationKey::parse(std::string_view text) {
  const auto numbers = numbers_of<2>(text, "application");
  return numbers ? std::optional(application_of(*numbers)) : std::nullopt;
}

std::optional<AttemptKey> AttemptKey::parse(std::string_view text) {
  const auto numbers = numbers_of<3>(text, "appattempt");
  return numbers ? std::optional(attempt_of(*numbers)) : std::nullopt;
}

std::optional<ContainerKey> ContainerKey::parse(std::string_view text) {
  constexpr std::string_view kWithEpoch = "container_e";
  std::string_view kind = "container";
  std::uint64_t epoch = 0;
  if (text.starts_with(kWithEpoch)) {
    const auto [end, failure] =
        std::from_chars(text.begin() + kWithEpoch.size(), text.end(), epoch);
    if (failure != std::errc() || epoch > kMaxEpoch) return std::nullopt;
    kind = {text.begin(), end};
  }
  const auto numbers = numbers_of<4>(text, kind);
  if (!numbers || (*numbers)[3] >> kSerialBits != 0) return std::nullopt;
  return ContainerKey{attempt_of(*numbers), epoch << kSerialBits | (*numbers)[3]};
}

}  // namespace bobbin::yarn
