#include "scheduler/policy/fair/placement.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "scheduler/policy/hadoop/values.h"

namespace bobbin::fair {
namespace {

using hadoop::Warnings;
using hadoop::XmlElement;
using Kind = PlacementRule::Kind;

constexpr std::string_view kNested = "nestedUserQueue";
constexpr std::string_view kRuleNames[] = {
    "specified", "user",   "primaryGroup", "secondaryGroupExistingQueue",
    "default",   "reject", kNested};

std::string_view attribute(const XmlElement& element, std::string_view name) {
  const std::string* value = element.attribute(name);
  return value != nullptr ? *value : std::string_view();
}

bool well_formed(std::string_view path) {
  return path == trimmed_name(path) && !path.starts_with('.') && !path.ends_with('.');
}

std::vector<const XmlElement*> rules_in(const XmlElement& element, Warnings& warnings) {
  std::vector<const XmlElement*> rules;
  for (const XmlElement& child : element.children) {
    if (hadoop::lower_case(child.name) == "rule") {
      rules.push_back(&child);
    } else {
      warnings.push_back(child.origin.warning(
          fmt::format("<{}> is ignored; only <rule> belongs in <{}>", child.name, element.name)));
    }
  }
  return rules;
}

void read_attributes(const XmlElement& element, PlacementRule& rule, Warnings& warnings) {
  for (const auto& [name, value] : element.attributes) {
    std::string remark;
    if (name == "create") {
      const std::string word = hadoop::lower_case(value);
      rule.create = word.empty() || word == "true";
      if (!rule.create && word != "false") remark = "counts as false; write true or false";
    } else if (name == "queue" && rule.kind == Kind::kDefault) {
      if (!well_formed(value)) remark = "is no queue's name, so the rule uses root.default";
      if (remark.empty() && !value.empty()) rule.queue = whole_path(value);
    } else if (name != "name") {
      remark = "is ignored; a rule has 'create', and the default rule also 'queue'";
    }
    if (remark.empty()) continue;
    warnings.push_back(element.origin.warning(fmt::format("{}=\"{}\" {}", name, value, remark)));
  }
}

Result<PlacementRule> read_plain_rule(const XmlElement& element, Warnings& warnings) {
  const std::string_view name = attribute(element, "name");
  const auto* const known = std::ranges::find(kRuleNames, name);
  if (known == std::end(kRuleNames)) {
    const std::string_view nearest = nearest_word(name, kRuleNames);
    return element.origin.error(
        fmt::format("there is no placement rule named '{}'", name),
        nearest.empty() ? "choose specified, user, primaryGroup, secondaryGroupExistingQueue, "
                          "nestedUserQueue, default or reject"
                        : fmt::format("did you mean {}?", nearest));
  }
  PlacementRule rule{.kind = name == kNested ? Kind::kUser : static_cast<Kind>(known - kRuleNames)};
  read_attributes(element, rule, warnings);
  return rule;
}

Result<PlacementRule> read_rule(const XmlElement& element, Warnings& warnings) {
  PlacementRule rule = BOBBIN_TRY(read_plain_rule(element, warnings));
  const std::string_view name = attribute(element, "name");
  const std::vector<const XmlElement*> inner = rules_in(element, warnings);
  if (inner.empty()) {
    if (name != kNested) return rule;
    return element.origin.error("nestedUserQueue has no rule in it to name the parent queue",
                                "add one, such as <rule name=\"primaryGroup\"/>");
  }
  const XmlElement& last = *inner.back();
  if (inner.size() > 1 || !last.children.empty()) {
    warnings.push_back(element.origin.warning(
        fmt::format("of the rules in the rule {}, only the last directly in it counts", name)));
  }
  const PlacementRule parent = BOBBIN_TRY(read_plain_rule(last, warnings));
  const std::string_view parent_name = attribute(last, "name");
  const bool takes_parent = rule.kind == Kind::kUser || rule.kind == Kind::kPrimaryGroup ||
                            rule.kind == Kind::kSecondaryGroup;
  if (!takes_parent || parent.kind == rule.kind || parent.kind == Kind::kReject ||
      parent_name == kNested) {
    return last.origin.error(
        fmt::format("the rule {} cannot name a parent queue for the rule {}", parent_name, name),
        "only the user and group rules take a parent rule, which must be of another kind and "
        "neither reject nor nestedUserQueue");
  }
  rule.parent.push_back(parent);
  return rule;
}

bool always_answers(const PlacementRule& rule) {
  if (rule.kind == Kind::kReject) return true;
  return rule.create && rule.kind != Kind::kSpecified && rule.kind != Kind::kSecondaryGroup &&
         std::ranges::all_of(rule.parent, always_answers);
}

std::string queue_for(std::string_view parent, std::string_view person_or_group) {
  std::string name;
  for (const char c : trimmed_name(person_or_group)) {
    name += c == '.' ? std::string_view("_dot_") : std::string_view(&c, 1);
  }
  return parent.empty() ? whole_path(name) : fmt::format("{}.{}", parent, name);
}

Result<std::string> answer(const PlacementRule& rule, const Applicant& applicant,
                           const KnownQueues& queues) {
  const Person& user = applicant.user;
  const bool by_group = rule.kind == Kind::kPrimaryGroup || rule.kind == Kind::kSecondaryGroup;
  if (by_group && user.groups.empty()) {
    return Error{fmt::format("a placement rule needs a group, and the user {} has none",
                             printable(user.name)),
                 "give the user a group, or change queuePlacementPolicy"};
  }
  std::string parent;
  if (!rule.parent.empty()) {
    parent = BOBBIN_TRY(answer(rule.parent[0], applicant, queues));
    if (parent.empty() || queues.is_leaf(parent)) return std::string();
  }
  std::string path;
  switch (rule.kind) {
    case Kind::kSpecified:
      if (!well_formed(applicant.queue)) {
        return Error{fmt::format("'{}' is no queue's name", printable(applicant.queue)),
                     "leave out the dot or the space at its end"};
      }
      if (!applicant.queue.empty() && applicant.queue != "default") {
        path = whole_path(applicant.queue);
      }
      break;
    case Kind::kUser:
      path = queue_for(parent, user.name);
      break;
    case Kind::kPrimaryGroup:
      path = queue_for(parent, user.groups[0]);
      break;
    case Kind::kSecondaryGroup:
      // Despite its name, Hadoop 3.4 tries the primary group too.
      for (const std::string& group : user.groups) {
        if (queues.is_declared(queue_for(parent, group))) return queue_for(parent, group);
      }
      break;
    case Kind::kDefault:
      path = rule.queue;
      break;
    case Kind::kReject:
      break;
  }
  return rule.create || queues.is_declared(path) ? path : std::string();
}

}  // namespace

Result<PlacementRules> read_placement(const XmlElement& policy, Warnings& warnings) {
  if (policy.children.empty() && policy.text.empty()) {
    return policy.origin.error("<queuePlacementPolicy> is empty", "add rules, or remove it");
  }
  PlacementRules rules;
  const std::vector<const XmlElement*> elements = rules_in(policy, warnings);
  for (const XmlElement* element : elements) {
    rules.push_back(BOBBIN_TRY(read_rule(*element, warnings)));
    const bool last = element == elements.back();
    if (always_answers(rules.back()) == last) continue;
    const std::string_view name = attribute(*element, "name");
    if (last) {
      return element->origin.error(
          fmt::format("the last placement rule, {}, may leave a job without a queue", name),
          "end with the rule default or reject");
    }
    return element->origin.error(
        fmt::format("the placement rule {} always decides, so those after it are never reached",
                    name),
        "move it to the end, or give it create=\"false\"");
  }
  if (rules.empty())
    warnings.push_back(policy.origin.warning("<queuePlacementPolicy> has no rule"));
  return rules;
}

PlacementRules default_placement(bool allow_undeclared, bool user_as_default) {
  PlacementRules rules{{.kind = Kind::kSpecified, .create = allow_undeclared}};
  if (user_as_default) rules.push_back({.kind = Kind::kUser, .create = allow_undeclared});
  rules.push_back({.kind = Kind::kDefault});
  return rules;
}

Result<std::string> place_by(const PlacementRules& rules, const Applicant& applicant,
                             const KnownQueues& queues) {
  for (const PlacementRule& rule : rules) {
    std::string path = BOBBIN_TRY(answer(rule, applicant, queues));
    if (!path.empty()) return path;
  }
  return std::string();
}

std::string whole_path(std::string_view name) {
  if (name == "root" || name.starts_with("root.")) return std::string(name);
  return fmt::format("root.{}", name);
}

std::string_view trimmed_name(std::string_view name) {
  static constexpr std::string_view kBlanks[] = {
      " ",      "\t",     "\n",     "\v",     "\f",     "\r",     "\u0085", "\u00a0", "\u1680",
      "\u2000", "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006", "\u2007", "\u2008",
      "\u2009", "\u200a", "\u2028", "\u2029", "\u202f", "\u205f", "\u3000"};
  for (std::size_t before = std::string_view::npos; before != name.size();) {
    before = name.size();
    for (const std::string_view blank : kBlanks) {
      if (name.starts_with(blank)) name.remove_prefix(blank.size());
      if (name.ends_with(blank)) name.remove_suffix(blank.size());
    }
  }
  return name;
}

}  // namespace bobbin::fair
