#include "scheduler/policy/capacity/keys.h"

#include <fmt/core.h>

#include <cmath>

namespace bobbin::capacity {

using hadoop::Property;

std::string key_of(std::string_view path, std::string_view name) {
  return fmt::format("{}{}.{}", kPrefix, path, name);
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  while (true) {
    const std::size_t end = text.find_first_of(separators);
    pieces.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

Keys Keys::under_label(std::string_view label) const {
  Keys keys = *this;
  if (label.empty()) return keys;
  for (std::string& prefix : keys.prefixes_) prefix += fmt::format("{}{}.", kLabelInfix, label);
  return keys;
}

const Property* Keys::find(std::string_view name) const {
  for (std::string key : prefixes_) {
    // The properties remember each key that is sought, to suggest it for a misspelling. That would
    // be too many for all queues, so report_strays() makes those suggestions itself.
    if (key.append(name).starts_with(kPrefix) && properties_.peek(key) == nullptr) continue;
    if (const Property* property = properties_.find(key)) return property;
  }
  return nullptr;
}

std::vector<std::pair<std::string, const Property*>> Keys::starting_with(
    std::string_view start) const {
  std::vector<std::pair<std::string, const Property*>> found;
  for (std::string prefix : prefixes_) {
    for (const Property* property : properties_.with_prefix(prefix.append(start))) {
      found.emplace_back(property->key.substr(prefix.size()), property);
    }
  }
  return found;
}

Result<std::int32_t> Keys::integer(std::string_view name, std::int32_t otherwise) const {
  const Property* property = find(name);
  return property != nullptr ? properties_.integer(property->key, otherwise) : otherwise;
}

Result<std::int64_t> Keys::long_integer(std::string_view name, std::int64_t otherwise) const {
  const Property* property = find(name);
  return property != nullptr ? properties_.long_integer(property->key, otherwise) : otherwise;
}

Result<float> Keys::real(std::string_view name, float otherwise) const {
  const Property* property = find(name);
  if (property == nullptr) return otherwise;
  const float value = BOBBIN_TRY(properties_.real(property->key, otherwise));
  if (!std::isfinite(value)) return property->error("that is not finite", "give a plain number");
  return value;
}

bool Keys::boolean(std::string_view name, bool otherwise) const {
  const Property* property = find(name);
  return property != nullptr ? properties_.boolean(property->key, otherwise) : otherwise;
}

}  // namespace bobbin::capacity
