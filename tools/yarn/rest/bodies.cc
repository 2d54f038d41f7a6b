#include "tools/yarn/rest/bodies.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tools/yarn/net/crypto.h"
#include "tools/yarn/rest/call.h"

namespace bobbin::yarn::rest {
namespace {

// Of milliseconds: a century, which is as good as for ever and still fits a Duration.
constexpr std::int64_t kLongestInterval = std::int64_t{100} * 365 * 24 * 3600 * 1000;

// A place in a body, which may be vacant. It keeps the body's first fault and then goes on with
// empty values, so that reading a member is one line.
class Member {
 public:
  Member(const nlohmann::json* value, std::string path, Status& verdict)
      : value_(value != nullptr && !value->is_null() ? value : nullptr),
        path_(std::move(path)),
        verdict_(&verdict) {}

  explicit operator bool() const { return value_ != nullptr; }

  void fail(std::string_view why, std::string remedy = {}) const {
    if (!*verdict_) return;
    *verdict_ = refusal(400, fmt::format("{} {}", path_.empty() ? "the body" : path_, why),
                        std::move(remedy));
  }

  Member operator[](const std::string& name) const {
    const nlohmann::json* found = nullptr;
    if (value_ != nullptr && !value_->is_object()) fail("is not an object");
    if (value_ != nullptr && value_->contains(name)) found = &(*value_)[name];
    return {found, path_.empty() ? name : path_ + "." + name, *verdict_};
  }

  [[nodiscard]] Member required() const {
    if (value_ == nullptr) fail("is missing");
    return *this;
  }

  [[nodiscard]] bool blank() const {
    return value_ == nullptr || value_->empty() || (value_->is_string() && text().empty());
  }

  [[nodiscard]] std::vector<Member> items() const {
    if (value_ == nullptr) return {};
    if (!value_->is_array()) return {*this};
    std::vector<Member> all;
    for (const nlohmann::json& item : *value_) {
      all.emplace_back(&item, fmt::format("{}[{}]", path_, all.size()), *verdict_);
      if (!all.back().required()) break;
    }
    return all;
  }

  // The items of {"name": [...]}. Without `name`, whatever it holds would be lost unnoticed.
  [[nodiscard]] std::vector<Member> list(const std::string& name) const {
    if (blank()) return {};
    if (!value_->contains(name)) {
      fail(fmt::format("has no member '{}'", name), fmt::format(R"(write {{"{}": [...]}})", name));
    }
    return (*this)[name].items();
  }

  [[nodiscard]] std::string text(const std::string& otherwise = {}) const {
    if (value_ == nullptr) return otherwise;
    if (value_->is_string()) return value_->get<std::string>();
    if (value_->is_primitive()) return value_->dump();
    fail("is not a string");
    return otherwise;
  }

  [[nodiscard]] std::int64_t number(std::int64_t least, std::int64_t most) const {
    if (value_ == nullptr) return 0;
    const auto found = value_->is_primitive() ? whole_number(text()) : std::nullopt;
    if (found && *found >= least && *found <= most) return *found;
    fail(fmt::format("is not a whole number from {} to {}", least, most));
    return 0;
  }

  [[nodiscard]] std::int32_t int32() const {
    return static_cast<std::int32_t>(number(INT32_MIN, INT32_MAX));
  }

  // Its position among `choices`.
  [[nodiscard]] std::size_t choice(const std::vector<std::string_view>& choices) const {
    const std::string word = required().text();
    const auto found = choose({}, word, choices);
    if (found) return std::ranges::find(choices, *found) - choices.begin();
    fail(fmt::format("is '{}'", word), found.error().remedy);
    return 0;
  }

  [[nodiscard]] bool truth() const { return value_ != nullptr && choice({"false", "true"}) == 1; }

 private:
  const nlohmann::json* value_;
  std::string path_;
  Status* verdict_;
};

// Gives what `read` makes of the body, unless it met a fault.
template <class Read>
auto read_body(std::string_view body, Read read) -> Result<std::invoke_result_t<Read, Member>> {
  nlohmann::json document;
  try {
    document = nlohmann::json::parse(body);
  } catch (const nlohmann::json::exception& failure) {
    const std::string_view why = failure.what();
    return refusal(400, fmt::format("the body is not JSON: {}", why.substr(why.find(' ') + 1)));
  }
  Status verdict;
  auto value = read(Member(&document, "", verdict));
  if (!verdict) return verdict.error();
  return value;
}

// "hdfs://host:8020/a%20b", "file:/a" or "/a".
void read_location(const Member& member, LocalResource& resource) {
  const std::string text = member.required().text();
  std::string_view rest = text;
  if (const std::size_t colon = rest.find(':'); colon < rest.find('/')) {
    resource.scheme = rest.substr(0, colon);
    rest.remove_prefix(colon + 1);
  }
  if (rest.starts_with("//")) {
    resource.authority = rest.substr(2, rest.find('/', 2) - 2);
    rest.remove_prefix(2 + resource.authority.size());
  }
  const auto path = percent_decode(rest.substr(0, rest.find_first_of("?#")), false);
  if (!path || !path->starts_with('/')) {
    return member.fail("is not a URL with an absolute path", "write it like file:///tmp/job.jar");
  }
  resource.path = *path;
}

LocalResource read_local_resource(const Member& entry) {
  using Type = LocalResource::Type;
  using Visibility = LocalResource::Visibility;
  LocalResource resource{.key = entry["key"].required().text()};
  const Member value = entry["value"].required();
  read_location(value["resource"], resource);
  resource.type = static_cast<Type>(value["type"].choice({"FILE", "ARCHIVE", "PATTERN"}));
  resource.visibility =
      static_cast<Visibility>(value["visibility"].choice({"PUBLIC", "PRIVATE", "APPLICATION"}));
  resource.timestamp = value["timestamp"].required().number(0, INT64_MAX);
  resource.pattern = value["pattern"].text();
  return resource;
}

// Hadoop takes either alphabet, padded or not.
std::string read_base64(const Member& member) {
  std::string text = member.text();
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  text.append((4 - text.size() % 4) % 4, '=');
  const auto bytes = from_base64(text);
  if (!bytes) member.fail("is not base64");
  return bytes.value_or("");
}

void read_launch(const Member& spec, Submission& submission) {
  LaunchSpec& launch = submission.launch;
  for (const Member& entry : spec["local-resources"].list("entry")) {
    launch.resources.push_back(read_local_resource(entry));
  }
  for (const Member& entry : spec["environment"].list("entry")) {
    launch.environment[entry["key"].required().text()] = entry["value"].text();
  }
  for (const Member& entry : spec["service-data"].list("entry")) {
    launch.service_data[entry["key"].required().text()] = read_base64(entry["value"]);
  }
  for (const Member& entry : spec["application-acls"].list("entry")) {
    const bool view = entry["key"].choice({"VIEW_APP", "MODIFY_APP"}) == 0;
    (view ? submission.view_acl : submission.modify_acl) = entry["value"].text();
  }
  for (const Member& command : spec["commands"].list("command")) {
    launch.commands.push_back(command.text());
  }
  if (!submission.unmanaged && launch.commands.empty()) {
    spec["commands"].fail("is missing", R"(write {"command": "..."}, or set unmanaged-AM)");
  }
  for (const char* kind : {"tokens", "secrets"}) {
    if (spec["credentials"][kind].list("entry").empty()) continue;
    spec["credentials"].fail("is not supported over REST", "leave it out, or submit by RPC");
  }
}

Resource read_size(const Member& size, const Kinds& types) {
  Resource amounts;
  for (const Member& item : size["resourceInformations"].list("resourceInformation")) {
    const Kind* kind = types.find(item["name"].required().text());
    if (kind == nullptr) {
      item["name"].fail("is not a resource of this cluster", "declare it in resource-types.xml");
    } else if (kind->index == Resource::kCores) {
      amounts[kind->index] = item["value"].number(0, INT32_MAX) * kMilli;
    } else {
      const std::string unit = item["units"].text();
      const auto amount =
          kind->take(item["value"].number(0, INT64_MAX), unit.empty() ? kind->unit : unit);
      if (!amount) item["units"].fail("is not a unit, or makes the value too large");
      amounts[kind->index] = amount.value_or(0);
    }
  }
  if (size["memory"]) amounts[Resource::kMemory] = size["memory"].number(0, INT32_MAX);
  if (size["vCores"]) amounts[Resource::kCores] = size["vCores"].number(0, INT32_MAX) * kMilli;
  return amounts;
}

std::optional<std::string> read_label(const Member& label) {
  return label ? std::optional(label.text()) : std::nullopt;
}

Submission submission_of(const Member& body, const Kinds& types) {
  Submission submission;
  const auto key = ApplicationKey::parse(body["application-id"].text());
  if (!key) {
    body["application-id"].fail("is missing, or not an application's id",
                                "get one from POST /ws/v1/cluster/apps/new-application");
  }
  submission.key = key.value_or(ApplicationKey{});
  submission.name = body["application-name"].text(submission.name);
  submission.queue = body["queue"].text();
  submission.type = body["application-type"].text(submission.type);
  // -1 is Hadoop's "undefined".
  if (const Member priority = body["priority"]; priority && priority.int32() != -1) {
    submission.priority = priority.int32();
  }
  for (const Member& tag : body["application-tags"].list("tag")) submission.tags.insert(tag.text());
  submission.unmanaged = body["unmanaged-AM"].truth();
  read_launch(body["am-container-spec"], submission);
  submission.size =
      read_size(submission.unmanaged ? body["resource"] : body["resource"].required(), types);
  submission.label = read_label(body["app-node-label-expression"]);
  submission.master_label = read_label(body["am-container-node-label-expression"]);
  submission.max_attempts = std::max(body["max-app-attempts"].int32(), 0);
  submission.failures_lapse = std::chrono::milliseconds(std::clamp<std::int64_t>(
      body["attempt-failures-validity-interval"].number(-1, INT64_MAX), 0, kLongestInterval));
  submission.keep_containers = body["keep-containers-across-application-attempts"].truth();
  for (const char* name : {"reservation-id", "log-aggregation-context"}) {
    if (!body[name].blank()) body[name].fail("is not supported", "leave it out");
  }
  return submission;
}

}  // namespace

Result<Submission> read_submission(std::string_view body, const Kinds& types) {
  return read_body(body, [&](const Member& root) { return submission_of(root, types); });
}

Result<StateChange> read_state_change(std::string_view body) {
  return read_body(body, [](const Member& root) {
    return StateChange{root["state"].required().text(), root["diagnostics"].text()};
  });
}

Result<std::string> read_queue(std::string_view body) {
  return read_body(body, [](const Member& root) {
    if (root["queue"].blank()) root["queue"].fail("is missing");
    return root["queue"].text();
  });
}

Result<std::int32_t> read_priority(std::string_view body) {
  return read_body(body, [](const Member& root) { return root["priority"].required().int32(); });
}

}  // namespace bobbin::yarn::rest
