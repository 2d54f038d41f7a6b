#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/text.h"
#include "scheduler/policy/capacity/mappings.h"

namespace bobbin::capacity {
namespace {

using Fields = std::map<std::string, std::string>;

constexpr std::string_view kFields[] = {"type",   "matches", "policy",          "parentQueue",
                                        "create", "value",   "customPlacement", "fallbackResult"};

// The policies whose target lies under `parentQueue`.
constexpr std::pair<std::string_view, std::string_view> kNested[] = {
    {"user", "%user"},
    {"primaryGroup", "%primary_group"},
    {"secondaryGroup", "%secondary_group"},
    {"primaryGroupUser", "%primary_group.%user"},
    {"secondaryGroupUser", "%secondary_group.%user"},
    {"applicationName", "%application"},
};

Result<Fields> fields_of(const nlohmann::json& rule) {
  if (!rule.is_object()) return Error{"it is no object", "write it in braces"};
  Fields fields;
  for (auto field = rule.begin(); field != rule.end(); ++field) {
    if (std::ranges::count(kFields, field.key()) == 0) {
      const std::string_view nearest = nearest_word(field.key(), kFields);
      return Error{fmt::format("there is no field '{}'", field.key()),
                   nearest.empty() ? "remove it" : fmt::format("did you mean {}?", nearest)};
    }
    if (field->is_structured()) return Error{field.key() + " is no plain value", "give a string"};
    if (!field->is_null())
      fields[field.key()] = field->is_string() ? field->get<std::string>() : field->dump();
  }
  return fields;
}

Status read_subject(Fields& fields, Mapping& mapping) {
  const std::string& type = fields["type"];
  mapping.matches = fields["matches"];
  if (mapping.matches.empty())
    return Error{"it has no `matches`", "give a name, or * for all users"};
  if (type == "user") {
    mapping.subject = mapping.matches == "*" ? Mapping::Subject::kAnyone : Mapping::Subject::kUser;
  } else if (type == "group") {
    if (mapping.matches == "*") return Error{"* cannot stand for all groups", "use the type user"};
    mapping.subject = Mapping::Subject::kGroup;
  } else if (type == "application") {
    mapping.subject = Mapping::Subject::kJobName;
  } else {
    return Error{fmt::format("there is no type '{}'", type), "use user, group or application"};
  }
  return {};
}

Status read_action(Fields& fields, Mapping& mapping) {
  const std::string& policy = fields["policy"];
  for (const auto& [name, variables] : kNested) {
    if (name != policy) continue;
    if (fields.contains("parentQueue")) mapping.target = fields["parentQueue"] + ".";
    mapping.target += variables;
    return {};
  }
  if (policy == "specified") {
    mapping.target = "%specified";
  } else if (policy == "defaultQueue") {
    mapping.target = "%default";
    mapping.create = false;
  } else if (policy == "reject") {
    mapping.action = Mapping::Action::kReject;
  } else if (policy == "custom" || policy == "setDefaultQueue") {
    const std::string field = policy == "custom" ? "customPlacement" : "value";
    if (!fields.contains(field))
      return Error{fmt::format("it has no `{}`", field), "name a queue there"};
    mapping.target = fields[field];
    if (policy != "custom") mapping.action = Mapping::Action::kSetDefault;
  } else {
    return Error{
        fmt::format("there is no policy '{}'", policy),
        "use specified, user, primaryGroup, secondaryGroup, primaryGroupUser, "
        "secondaryGroupUser, applicationName, custom, defaultQueue, setDefaultQueue or reject"};
  }
  return {};
}

Status read_rule(const nlohmann::json& rule, Mapping& mapping) {
  Fields fields = BOBBIN_TRY(fields_of(rule));
  fields.try_emplace("create", "true");
  fields.try_emplace("fallbackResult", "skip");
  mapping.create = fields["create"] == "true";
  if (!mapping.create && fields["create"] != "false")
    return Error{"`create` is unclear", "give true or false"};
  const std::string& fallback = fields["fallbackResult"];
  if (fallback == "skip") {
    mapping.fallback = Mapping::Fallback::kSkip;
  } else if (fallback == "reject") {
    mapping.fallback = Mapping::Fallback::kReject;
  } else if (fallback != "placeDefault") {
    return Error{fmt::format("there is no fallbackResult '{}'", fallback),
                 "use skip, placeDefault or reject"};
  }
  BOBBIN_TRY(read_subject(fields, mapping));
  return read_action(fields, mapping);
}

}  // namespace

Result<std::vector<Mapping>> parse_json_mappings(const std::string& text,
                                                 const hadoop::Origin& origin) {
  constexpr std::string_view kShape =
      R"(write {"rules": [{"type": ..., "matches": ..., "policy": ...}]})";
  nlohmann::json document;
  try {
    document = nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& failure) {
    const std::string_view what = failure.what();  // after the library's "[code] "
    return origin.error(
        fmt::format("the mapping rules are not JSON: {}", what.substr(what.find(' ') + 1)), kShape);
  }
  const auto rules = document.find("rules");
  if (rules == document.end() || !rules->is_array() || document.size() != 1) {
    return origin.error("the mapping rules must be one list named `rules`", kShape);
  }
  std::vector<Mapping> mappings;
  for (const nlohmann::json& rule : *rules) {
    Mapping mapping{.title = fmt::format("mapping rule {}", mappings.size() + 1), .origin = origin};
    if (const Status read = read_rule(rule, mapping); !read) {
      return origin.error(fmt::format("{}: {}", mapping.title, read.error().what),
                          read.error().remedy);
    }
    mappings.push_back(std::move(mapping));
  }
  return mappings;
}

}  // namespace bobbin::capacity
