// YARN's ids. An application's number is its job's; the rest is the time that the cluster began.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/channel/wire.h"
#include "core/model/ids.h"

namespace bobbin::yarn {

// Since the Unix epoch. Zero is "not yet".
using Millis = std::int64_t;
Millis wall_clock();

struct ApplicationKey {
  Millis cluster = 0;
  AppId id;

  friend auto operator<=>(const ApplicationKey&, const ApplicationKey&) = default;
  [[nodiscard]] std::string text() const;  // "application_1700000000000_0001"
  static std::optional<ApplicationKey> parse(std::string_view text);
};

struct AttemptKey {
  ApplicationKey application;
  std::uint32_t number = 0;  // from 1
  BOBBIN_FIELDS(application, number)

  friend auto operator<=>(const AttemptKey&, const AttemptKey&) = default;
  [[nodiscard]] std::string text() const;  // "appattempt_1700000000000_0001_000001"
  static std::optional<AttemptKey> parse(std::string_view text);
};

struct ContainerKey {
  // As in YARN, the bits above these hold the epoch, so that no id is given out again after a
  // restart.
  static constexpr int kSerialBits = 40;
  static constexpr std::uint32_t kMaxEpoch = (1U << 23) - 1;

  AttemptKey attempt;
  std::uint64_t number = 0;
  BOBBIN_FIELDS(attempt, number)

  // From 1, which is a managed AM's own.
  [[nodiscard]] std::uint64_t serial() const { return number & ((1ULL << kSerialBits) - 1); }

  friend auto operator<=>(const ContainerKey&, const ContainerKey&) = default;
  // "container_1700000000000_0001_01_000002", or with an epoch "container_e01_1700000000000_..."
  [[nodiscard]] std::string text() const;
  static std::optional<ContainerKey> parse(std::string_view text);
};

}  // namespace bobbin::yarn
