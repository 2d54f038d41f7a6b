// The keys of one queue: its own, and for a queue that was created for a job, its templates'.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "scheduler/policy/hadoop/properties.h"

namespace bobbin::capacity {

inline constexpr std::string_view kPrefix = "yarn.scheduler.capacity.";
inline constexpr std::string_view kLabelInfix = "accessible-node-labels.";

// "yarn.scheduler.capacity.PATH.NAME", or without a path a key of the whole scheduler.
std::string key_of(std::string_view path, std::string_view name);
inline std::string key_of(std::string_view name) { return std::string(kPrefix).append(name); }

// The pieces between any of `separators`, as they are. Empty ones stay.
std::vector<std::string> split(std::string_view text, std::string_view separators);

// A key is sought under each prefix in turn.
class Keys {
 public:
  Keys(const hadoop::Properties& properties, std::vector<std::string> prefixes)
      : properties_(properties), prefixes_(std::move(prefixes)) {}

  [[nodiscard]] Keys under_label(std::string_view label) const;

  [[nodiscard]] const hadoop::Property* find(std::string_view name) const;
  // All whose names start with `start`, each with the rest of its name. It marks none as read.
  [[nodiscard]] std::vector<std::pair<std::string, const hadoop::Property*>> starting_with(
      std::string_view start) const;

  [[nodiscard]] Result<std::int32_t> integer(std::string_view name, std::int32_t otherwise) const;
  [[nodiscard]] Result<std::int64_t> long_integer(std::string_view name,
                                                  std::int64_t otherwise) const;
  // NaN and Infinity are refused: Hadoop takes them, and then orders queues at random.
  [[nodiscard]] Result<float> real(std::string_view name, float otherwise) const;
  [[nodiscard]] bool boolean(std::string_view name, bool otherwise) const;

 private:
  const hadoop::Properties& properties_;
  std::vector<std::string> prefixes_;
};

}  // namespace bobbin::capacity
