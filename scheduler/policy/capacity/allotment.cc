#include "scheduler/policy/capacity/allotment.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "scheduler/policy/hadoop/site.h"
#include "scheduler/policy/hadoop/values.h"

namespace bobbin::capacity {
namespace {

using hadoop::Property;
using hadoop::ResourceTypes;
using hadoop::Warnings;

constexpr float kLargestWeight = 10000;  // Hadoop's
constexpr std::string_view kDigits = "0123456789.";
constexpr std::string_view kForms =
    "write a percentage such as 40, a weight such as 2w, or a size such as [memory=4096,vcores=2]";

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

bool is_bracketed(std::string_view text, std::string_view also_allowed) {
  if (text.size() < 3 || text.front() != '[' || text.back() != ']') return false;
  return std::ranges::all_of(text.substr(1, text.size() - 2), [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           also_allowed.find(c) != std::string_view::npos;
  });
}
bool is_size(std::string_view text) { return is_bracketed(text, "_.,-=/ "); }
bool is_vector(const std::string& text) {
  const std::string tight = without_spaces(text);
  return is_bracketed(tight, "_.,-=/%") && tight.find('=') != std::string::npos &&
         !tight.starts_with("[=") && !tight.ends_with("=]");
}

struct Entry {
  std::string name;
  std::string number;
  std::string suffix;
};

// Of "[name=12Gi,...]".
std::vector<Entry> entries_of(std::string_view bracketed) {
  std::vector<Entry> entries;
  const std::string_view inside = hadoop::trimmed(bracketed.substr(1, bracketed.size() - 2));
  for (const std::string& pair : split(inside, ",")) {
    const std::vector<std::string> sides = split(pair, "=");
    if (sides.size() < 2 || sides[1].empty()) continue;
    const std::size_t length = sides[1].find_last_of("0123456789. ") + 1;
    entries.push_back({std::string(hadoop::trimmed(sides[0])), sides[1].substr(0, length),
                       sides[1].substr(length)});
  }
  return entries;
}

bool is_unit(std::string_view text) { return hadoop::convert_units(0, text, "").has_value(); }

Result<std::int64_t> amount_of(const Property& property, const Entry& entry, std::size_t kind,
                               const ResourceTypes& types) {
  const std::optional<std::int64_t> amount = hadoop::parse_long(entry.number)
                                                 ? types.amount(kind, entry.number + entry.suffix)
                                                 : std::nullopt;
  if (amount && *amount >= 0 && *amount <= hadoop::Site::kUnlimited) return *amount;
  return property.error(
      fmt::format("'{}{}' is no amount of {}", entry.number, entry.suffix, entry.name),
      "write a whole number, with no space around it and perhaps a unit, as in 1536 or 4Gi");
}

Result<Resource> read_size(const Property* property, const ResourceTypes& types) {
  Resource size;
  if (property == nullptr || !is_size(property->value)) return size;
  for (const Entry& entry : entries_of(property->value)) {
    const std::optional<std::size_t> kind = types.kind(entry.name);
    if (!kind || !is_unit(entry.suffix)) continue;
    size[*kind] = BOBBIN_TRY(amount_of(*property, entry, *kind, types));
  }
  return size.memory_mb() == 0 ? Resource{} : size;
}

Result<Part> read_part(const Property& property, Entry entry, std::size_t kind,
                       const ResourceTypes& types) {
  const std::optional<float> value = hadoop::parse_float(entry.number);
  if (!value || *value < 0 || *value > static_cast<float>(hadoop::Site::kUnlimited)) {
    return property.error(fmt::format("{} has no usable number", entry.name), kForms);
  }
  if (entry.suffix == "%") return Part{Unit::kPercent, *value};
  if (entry.suffix == "w") return Part{Unit::kWeight, *value};
  if (entry.suffix.empty() || !is_unit(entry.suffix)) {
    return Part{Unit::kAbsolute,
                *value * static_cast<double>(kind == Resource::kCores ? kMilli : 1)};
  }
  entry.number = std::to_string(static_cast<std::int64_t>(*value));
  return Part{Unit::kAbsolute,
              static_cast<double>(BOBBIN_TRY(amount_of(property, entry, kind, types)))};
}

Result<std::optional<CapacityVector>> read_vector(const Property* property,
                                                  const ResourceTypes& types, Warnings& warnings) {
  std::optional<CapacityVector> vector;
  if (property == nullptr) return vector;
  const std::string text = without_spaces(property->value);
  if (!is_vector(text)) {
    const std::size_t length = std::min(text.find_first_not_of(kDigits), text.size());
    const std::string suffix = split(text.substr(length), "\r\n").front();
    const std::optional<float> value = hadoop::parse_float(text.substr(0, length));
    if (value && (suffix.empty() || suffix == "w")) {
      vector = uniform_vector(suffix.empty() ? Unit::kPercent : Unit::kWeight, *value);
    }
    return vector;
  }
  vector.emplace();
  for (const Entry& entry : entries_of(text)) {
    const std::optional<std::size_t> kind = types.kind(entry.name);
    if (!kind) {
      warnings.push_back(property->warning(fmt::format(
          "'{}' is ignored, since it is neither memory, vcores nor in resource-types.xml",
          entry.name)));
      continue;
    }
    if (entry.suffix != "%" && entry.suffix != "w" && !is_unit(entry.suffix)) {
      warnings.push_back(property->warning(
          fmt::format("the unit '{}' is unknown; use Mi, Gi or Ti", entry.suffix)));
    }
    (*vector)[*kind] = BOBBIN_TRY(read_part(*property, entry, *kind, types));
  }
  if ((*vector)[Resource::kMemory].value == 0) vector.reset();
  return vector;
}

Result<float> read_number(const Property& property, std::string_view text) {
  const std::optional<float> value = hadoop::parse_float(text);
  if (!value || !std::isfinite(*value)) return property.error("that is no number", kForms);
  return *value;
}

// As a fraction; `otherwise` if it has another form.
Result<float> read_percentage(const Property* property, float otherwise) {
  if (property == nullptr || is_size(property->value) || is_vector(property->value) ||
      property->value.ends_with('w')) {
    return otherwise;
  }
  const float value = BOBBIN_TRY(read_number(*property, property->value));
  if (value < 0 || value > 100) {
    return property->error("that is out of range", "give a percentage from 0 to 100");
  }
  return value / 100;
}

// Only without a label may it be -1, and it is held to no range.
Result<float> read_unlabelled_maximum(const Property* property, Warnings& warnings) {
  if (property == nullptr || is_size(property->value) || is_vector(property->value)) return 1.0F;
  const std::optional<float> value = hadoop::parse_float(property->value);
  if (!value || !std::isfinite(*value)) {
    return property->error(
        "that is no maximum",
        "write a percentage such as 75, or a size such as [memory=4096,vcores=2]");
  }
  if (*value == -1) return 1.0F;
  if (*value < 0 || *value > 100) {
    warnings.push_back(property->warning("that is out of range; give 0 to 100, or -1 for 100"));
  }
  return *value / 100;
}

Result<float> read_weight(const Property* property) {
  if (property == nullptr || !property->value.ends_with('w')) return Allotment::kNoWeight;
  const std::string& text = property->value;
  const float weight = BOBBIN_TRY(read_number(*property, text.substr(0, text.find('w'))));
  if ((weight < 0 && weight != Allotment::kNoWeight) || weight > kLargestWeight) {
    return property->error("that is out of range", "give a weight from 0w to 10000w");
  }
  return weight;
}

// Hadoop loads these values, and then makes nothing of them.
void warn_if_lost(const Property* property, const Resource& size,
                  const std::optional<CapacityVector>& vector, bool legacy, Warnings& warnings) {
  if (property == nullptr) return;
  const bool bracketed = is_size(property->value) || is_vector(property->value);
  const bool relative = vector && std::ranges::any_of(*vector, [](const Part& part) {
                          return part.unit != Unit::kAbsolute;
                        });
  if (bracketed && legacy && relative) {
    warnings.push_back(property->warning(
        fmt::format("percentages and weights in brackets count only if {} is false",
                    key_of("legacy-queue-mode.enabled"))));
  } else if (bracketed && (legacy ? size == Resource{} : !vector)) {
    warnings.push_back(property->warning(
        "it counts as not set; a size needs memory above zero, and no space before its bracket"));
  } else if (!legacy && !vector && hadoop::trimmed(property->value) != "-1") {
    warnings.push_back(property->warning(
        "it counts as not set; outside legacy mode, only digits may start the value"));
  }
}

}  // namespace

CapacityVector uniform_vector(Unit unit, double value) {
  CapacityVector vector;
  vector.fill({unit, value});
  return vector;
}

Result<Allotment> read_allotment(const Keys& keys, AllotmentPlace place, const ResourceTypes& types,
                                 Warnings& warnings) {
  const Property* least = keys.find("capacity");
  const Property* most = keys.find("maximum-capacity");
  Allotment allotment;
  if (least != nullptr) allotment.origin = least->origin;
  if (most != nullptr) allotment.maximum_key = most->key;
  allotment.weight = BOBBIN_TRY(read_weight(least));
  allotment.absolute = least != nullptr && is_size(least->value);
  allotment.minimum_size = BOBBIN_TRY(read_size(least, types));
  allotment.maximum_size = BOBBIN_TRY(read_size(most, types));
  if (!place.labelled) allotment.maximum = BOBBIN_TRY(read_unlabelled_maximum(most, warnings));
  if (place.root) {
    allotment.capacity = 1;
    allotment.minimum_vector = uniform_vector(Unit::kPercent, 100);
    if (least != nullptr && allotment.weight < 0 && hadoop::parse_float(least->value) != 100) {
      warnings.push_back(least->warning("it is ignored: the root always has all the nodes"));
    }
    return allotment;
  }
  allotment.capacity = BOBBIN_TRY(read_percentage(least, 0));
  if (place.labelled) allotment.maximum = BOBBIN_TRY(read_percentage(most, 1));

  allotment.minimum_vector = BOBBIN_TRY(read_vector(least, types, warnings));
  const std::optional<CapacityVector> ceiling = BOBBIN_TRY(read_vector(most, types, warnings));
  allotment.maximum_vector = ceiling.value_or(CapacityVector{});
  if (most != nullptr &&
      std::ranges::count(allotment.maximum_vector, Unit::kWeight, &Part::unit) > 0) {
    if (!place.legacy) return most->error("a maximum cannot be a weight", "give a percentage");
    warnings.push_back(most->warning("it is ignored: a maximum cannot be a weight"));
  }
  warn_if_lost(least, allotment.minimum_size, allotment.minimum_vector, place.legacy, warnings);
  warn_if_lost(most, allotment.maximum_size, ceiling, place.legacy, warnings);
  if (place.legacy && most != nullptr) {
    const bool sized = allotment.maximum_size != Resource{};
    if (allotment.absolute ? allotment.maximum != 1 : sized) {
      warnings.push_back(most->warning(
          "it is ignored: in legacy mode, capacity and maximum must both be sizes, or neither"));
    } else if (allotment.maximum < allotment.capacity && allotment.maximum >= 0) {
      warnings.push_back(most->warning("that is below its capacity, which it may never reach"));
    }
  }
  return allotment;
}

}  // namespace bobbin::capacity
