#include "scheduler/policy/capacity/mappings.h"

#include <fmt/core.h>

#include <algorithm>

#include "scheduler/policy/hadoop/values.h"
#include "scheduler/policy/hadoop/xml.h"

namespace bobbin::capacity {
namespace {

using hadoop::Property;

constexpr std::string_view kVariables[] = {"%user",        "%primary_group", "%secondary_group",
                                           "%application", "%specified",     "%default"};

bool is_variable(std::string_view part) { return std::ranges::count(kVariables, part) > 0; }

void replace_all(std::string& text, std::string_view old, std::string_view with) {
  for (std::size_t at = text.find(old); at != std::string::npos;
       at = text.find(old, at + with.size())) {
    text.replace(at, old.size(), with);
  }
}

// A dot in a user's or a group's name would start another level.
std::string as_queue_name(std::string name) {
  replace_all(name, ".", "_dot_");
  return name;
}

// "u:USER:QUEUE" and "g:GROUP:QUEUE", or by job name "NAME:QUEUE".
Status read_list(const Property* property, bool by_job_name, std::vector<Mapping>& mappings) {
  if (property == nullptr) return {};
  for (const std::string& text : hadoop::split_list(property->value)) {
    if (text.empty()) continue;
    std::vector<std::string> parts;
    for (const std::string& part : split(text, ":")) {
      if (!hadoop::trimmed(part).empty()) parts.emplace_back(hadoop::trimmed(part));
    }
    if (by_job_name ? parts.size() != 2
                    : parts.size() != 3 || (parts[0] != "u" && parts[0] != "g")) {
      return property->error(
          fmt::format("'{}' is no mapping", text),
          by_job_name ? "write NAME:QUEUE" : "write u:USER:QUEUE or g:GROUP:QUEUE");
    }
    Mapping mapping{.subject = Mapping::Subject::kJobName,
                    .matches = parts[parts.size() - 2],
                    .target = parts.back(),
                    .title = "the mapping " + text,
                    .origin = property->origin};
    if (!by_job_name && parts[0] == "g") mapping.subject = Mapping::Subject::kGroup;
    if (!by_job_name && parts[0] == "u") {
      mapping.subject = parts[1] == "%user" ? Mapping::Subject::kAnyone : Mapping::Subject::kUser;
    }
    mappings.push_back(std::move(mapping));
  }
  return {};
}

Result<std::vector<Mapping>> read_json(const Reading& reading, const Keys& keys,
                                       const Property& format) {
  if (const Property* text = keys.find("mapping-rule-json")) {
    return parse_json_mappings(text->value, text->origin);
  }
  const Property* file = keys.find("mapping-rule-json-file");
  if (file == nullptr) {
    reading.warnings.push_back(
        format.warning("neither mapping-rule-json nor mapping-rule-json-file is set"));
    return std::vector<Mapping>{};
  }
  std::string path(hadoop::trimmed(file->value));
  if (!path.starts_with('/'))
    path.insert(0, file->origin.file.substr(0, file->origin.file.rfind('/') + 1));
  const Result<std::string> text = hadoop::read_plain_file(path);
  if (!text) return file->error(text.error().what, "give the path of a file of rules");
  return parse_json_mappings(*text, {path});
}

// The whole path of a mapping's target, if it is a leaf or could be created as one.
Result<std::string> resolve(const Model& model, const std::string& target, bool create) {
  if (std::ranges::count(split(target, "."), "") > 0) {
    return Error{fmt::format("the path '{}' has an empty part", target), "name a queue"};
  }
  std::string path = BOBBIN_TRY(model.expand(target));
  const QueueId nearest = model.nearest(path);
  const auto missing = std::ranges::count(path.substr(model.path(nearest).size()), '.');
  if (missing == 0) {
    if (model.tree[nearest].leaf) return path;
    return Error{fmt::format("{} is a parent", path), "name one of its leaves"};
  }
  const Role role = model[nearest].role;
  if (create && missing <= (role == Role::kFlexibleParent  ? 2
                            : role == Role::kManagedParent ? 1
                                                           : 0)) {
    return path;
  }
  return Error{fmt::format("there is no queue {}, and it may not be created", path),
               "add it, or let its parent create queues"};
}

Status check_target(const Model& model, const std::string& target) {
  const std::vector<std::string> parts = split(target, ".");
  if (std::ranges::none_of(parts, is_variable)) {
    BOBBIN_TRY(resolve(model, target, true));
    return {};
  }
  if (is_variable(parts[0])) return {};
  std::string fixed = parts[0];
  for (std::size_t i = 1; !is_variable(parts[i]); ++i) fixed.append(".").append(parts[i]);
  const std::string path = BOBBIN_TRY(model.expand(fixed));
  const QueueId nearest = model.nearest(path);
  const auto missing = std::ranges::count(path.substr(model.path(nearest).size()), '.');
  if (missing == 0 ? !model.tree[nearest].leaf : missing == 1 && model[nearest].creates())
    return {};
  return Error{fmt::format("{} is no parent", path), "give it children, or let it create queues"};
}

// One job's way through the mappings.
class Mapper {
 public:
  Mapper(const Model& model, const Applicant& applicant) : model_(model), applicant_(applicant) {
    const std::vector<std::string>& groups = applicant.user.groups;
    values_["%user"] = as_queue_name(applicant.user.name);
    values_["%application"] = applicant.job_name;
    values_["%specified"] = applicant.queue == "default" ? "" : applicant.queue;
    values_["%default"] = "root.default";
    if (!groups.empty()) values_["%primary_group"] = as_queue_name(groups[0]);
  }

  Result<std::string> run() {
    for (const Mapping& mapping : model_.basis->mappings) {
      if (!applies(mapping)) continue;
      if (mapping.action == Mapping::Action::kSetDefault) {
        values_["%default"] = filled_in(mapping.target);
        continue;
      }
      if (mapping.action == Mapping::Action::kReject) {
        return mapping.origin.error(mapping.title + " rejects the job",
                                    "ask whoever keeps the queues");
      }
      Result<std::string> path = resolve(model_, path_of(mapping.target), mapping.create);
      if (path) return path;
      if (mapping.fallback == Mapping::Fallback::kSkip) continue;
      std::string why =
          fmt::format("{} finds no queue for the job: {}", mapping.title, path.error().what);
      if (mapping.fallback == Mapping::Fallback::kDefault) {
        Result<std::string> usual = resolve(model_, values_["%default"], false);
        if (usual) return usual;
        why += fmt::format(", nor is {} a leaf to fall back on", values_["%default"]);
      }
      return mapping.origin.error(why, path.error().remedy);
    }
    return std::string();
  }

 private:
  [[nodiscard]] std::string filled_in(std::string text) const {
    for (const auto& [name, value] : values_) replace_all(text, name, value);
    return text;
  }

  [[nodiscard]] bool applies(const Mapping& mapping) const {
    const std::string wanted = filled_in(mapping.matches);
    switch (mapping.subject) {
      case Mapping::Subject::kUser:
        return wanted == applicant_.user.name;
      case Mapping::Subject::kGroup:
        return std::ranges::count(applicant_.user.groups, wanted) > 0;
      case Mapping::Subject::kJobName:
        return wanted == applicant_.job_name;
      case Mapping::Subject::kAnyone:
        break;
    }
    return true;
  }

  // Here only a whole part can be a variable.
  [[nodiscard]] std::string path_of(const std::string& target) const {
    std::string path;
    for (const std::string& part : split(target, ".")) {
      if (part == "%secondary_group" && !applicant_.user.groups.empty()) {
        path += secondary_group(path);
      } else {
        const auto value = values_.find(part);
        path += value == values_.end() ? part : value->second;
      }
      path += '.';
    }
    path.pop_back();
    return path;
  }

  // The first that has a queue there.
  [[nodiscard]] std::string secondary_group(const std::string& prefix) const {
    for (const std::string& group : std::span(applicant_.user.groups).subspan(1)) {
      if (model_.find(prefix + as_queue_name(group))) return as_queue_name(group);
    }
    return {};
  }

  const Model& model_;
  const Applicant& applicant_;
  std::map<std::string, std::string> values_;
};

}  // namespace

Status read_mappings(const Reading& reading, Basis& basis) {
  const Keys keys(reading.properties, {std::string(kPrefix)});
  basis.mappings_override = keys.boolean("queue-mappings-override.enable", false);
  const Property* format = keys.find("mapping-rule-format");
  const Property* by_job_name =
      reading.properties.find("yarn.scheduler.queue-placement-rules.app-name");
  if (format == nullptr || format->value == "legacy") {
    BOBBIN_TRY(read_list(keys.find("queue-mappings"), false, basis.mappings));
    return read_list(by_job_name, true, basis.mappings);
  }
  if (format->value != "json")
    return format->error("there is no such format", "use legacy or json");
  if (by_job_name != nullptr) {
    reading.warnings.push_back(
        by_job_name->warning("it is ignored, since mapping-rule-format is json"));
  }
  basis.mappings = BOBBIN_TRY(read_json(reading, keys, *format));
  return {};
}

Status check_mappings(const Model& model) {
  for (const Mapping& mapping : model.basis->mappings) {
    if (mapping.action != Mapping::Action::kPlace) continue;
    if (const Status checked = check_target(model, mapping.target); !checked) {
      return mapping.origin.error(
          fmt::format("{} leads nowhere: {}", mapping.title, checked.error().what),
          checked.error().remedy);
    }
  }
  return {};
}

Result<std::string> apply_mappings(const Model& model, const Applicant& applicant) {
  const bool chosen = !applicant.queue.empty() && applicant.queue != "default";
  if (chosen && !model.basis->mappings_override) return std::string();
  return Mapper(model, applicant).run();
}

}  // namespace bobbin::capacity
