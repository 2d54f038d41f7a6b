#include "scheduler/policy/hadoop/site.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "scheduler/policy/hadoop/values.h"

namespace bobbin::hadoop {
namespace {

constexpr std::string_view kTypesKey = "yarn.resource-types";

// One of a kind's sizes, and the key that gave it.
struct Amount {
  std::int64_t value = 0;
  std::string key;
};

std::string type_key(std::string_view name, std::string_view setting) {
  return fmt::format("{}.{}.{}", kTypesKey, name, setting);
}

// [SPACE/]NAME, where SPACE is like a host's name and NAME starts with a letter.
bool is_resource_name(std::string_view name) {
  const auto only = [](std::string_view text, std::string_view marks) {
    return !text.empty() && std::ranges::all_of(text, [&](char c) {
      return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
             marks.find(c) != std::string_view::npos;
    });
  };
  if (const std::size_t slash = name.find('/'); slash != std::string_view::npos) {
    if (!only(name.substr(0, slash), ".-")) return false;
    name.remove_prefix(slash + 1);
  }
  return only(name, "._-") && std::isalpha(static_cast<unsigned char>(name[0])) != 0;
}

Result<std::string> read_unit(const Properties& properties, const std::string& name) {
  const Property* type = properties.find(type_key(name, "type"));
  if (type != nullptr && type->value != "COUNTABLE") {
    return type->error("every resource is COUNTABLE", "remove this key");
  }
  properties.not_honoured(type_key(name, "tags"), "all resources are counted alike");
  const Property* unit = properties.find(type_key(name, "units"));
  if (unit == nullptr) return std::string();
  if (name == "yarn.io/gpu" || name == "yarn.io/fpga") {
    return unit->error("these devices are counted without a unit", "remove this key");
  }
  if (!convert_units(0, unit->value, "")) {
    return unit->error("there is no such unit",
                       "choose from p, n, u, m, k, M, G, T, P, Ki, Mi, Gi, Ti and Pi");
  }
  return unit->value;
}

Result<ResourceTypes> read_types(const Properties& properties,
                                 const std::vector<std::string>& resource_names) {
  ResourceTypes types;
  for (const std::string& name : resource_names) types.all.push_back({name});
  const std::vector<std::string> listed = properties.list(kTypesKey);
  for (const std::string& name : listed) {
    const Property& list = *properties.peek(kTypesKey);
    if (!is_resource_name(name)) {
      return list.error(fmt::format("'{}' cannot name a resource", name),
                        "start with a letter, and use letters, digits, '.', '_' and '-'");
    }
    if (std::ranges::count(listed, name) > 1) {
      return list.error(fmt::format("'{}' is named twice", name));
    }
    const std::size_t kind = types.kind(name).value_or(types.size());
    if (kind < Resource::kFirstNamed) {
      return list.error(fmt::format("'{}' is built in", name), "take it out of the list");
    }
    if (kind >= Resource::kKinds) {
      return list.error(
          fmt::format("with the nodes' own, that is more than {} resources", kMaxNamedResources),
          "take some out of the list");
    }
    types.all.resize(std::max(types.size(), kind + 1));
    types.all[kind] = {name, BOBBIN_TRY(read_unit(properties, name))};
  }
  return types;
}

class SizeReader {
 public:
  SizeReader(const Properties& properties, const ResourceTypes& types, std::size_t kind)
      : properties_(properties), types_(types), kind_(kind) {}

  // `which` is "minimum" or "maximum".
  [[nodiscard]] Result<Amount> bound(std::string_view which, std::int64_t otherwise) const {
    Amount amount{.key = own_key(which)};
    amount.value = BOBBIN_TRY(properties_.long_integer(amount.key, named() ? otherwise : -1));
    if (!named()) {
      const std::int32_t plain = BOBBIN_TRY(
          properties_.integer(scheduler_key(which), static_cast<std::int32_t>(otherwise)));
      if (amount.value == -1) amount = {plain, scheduler_key(which)};
    }
    amount.value = scaled(amount.value);
    return amount;
  }

  [[nodiscard]] Result<Amount> increment(std::int32_t otherwise) const {
    const std::string plain = scheduler_key("increment");
    if (const Property* own = properties_.find(own_key("increment"))) {
      const std::optional<std::int64_t> value = types_.amount(kind_, own->value);
      if (!value) return own->error("that is not an amount", "write one such as 512 or 1Gi");
      if (!named()) properties_.not_honoured(plain, own->key + " takes its place");
      return Amount{std::min(*value, Site::kUnlimited), own->key};
    }
    if (named()) return Amount{};
    return Amount{scaled(BOBBIN_TRY(properties_.integer(plain, otherwise))), plain};
  }

  // Blames the first of the two that a file sets.
  [[nodiscard]] Error blame(const Amount& first, const Amount& second, std::string_view why) const {
    const Property* property = properties_.peek(first.key);
    return (property != nullptr ? property : properties_.peek(second.key))->error(why);
  }

  [[nodiscard]] bool named() const { return kind_ >= Resource::kFirstNamed; }
  [[nodiscard]] std::int64_t scale() const { return kind_ == Resource::kCores ? kMilli : 1; }

 private:
  [[nodiscard]] std::int64_t scaled(std::int64_t value) const {
    return std::clamp<std::int64_t>(value, -1, Site::kUnlimited / scale()) * scale();
  }
  [[nodiscard]] std::string own_key(std::string_view which) const {
    return type_key(types_.all[kind_].name, fmt::format("{}-allocation", which));
  }
  [[nodiscard]] std::string scheduler_key(std::string_view which) const {
    return fmt::format("yarn.scheduler.{}-allocation-{}", which,
                       kind_ == Resource::kMemory ? "mb" : "vcores");
  }

  const Properties& properties_;
  const ResourceTypes& types_;
  std::size_t kind_;
};

Status read_sizes(const Properties& properties, std::string_view policy, std::size_t kind,
                  Site& site) {
  const SizeReader reader(properties, site.types, kind);
  const bool memory = kind == Resource::kMemory;
  const std::int32_t usual = reader.named() ? 0 : memory ? 1024 : 1;
  const Amount least = BOBBIN_TRY(reader.bound("minimum", usual));
  const Amount most = BOBBIN_TRY(reader.bound("maximum", reader.named() ? Site::kUnlimited
                                                         : memory       ? 8192
                                                                        : 4));
  // FifoScheduler never looks at vcores, and Fair has a step of its own, so may start from zero.
  const bool checked = policy != "fifo" || memory;
  const bool may_be_zero = policy == "fair" || reader.named();
  if (checked && least.value < (may_be_zero ? 0 : 1)) {
    return reader.blame(least, most,
                        may_be_zero ? "it must not be negative" : "it must be above zero");
  }
  if (checked && least.value > most.value) {
    return reader.blame(most, least,
                        fmt::format("the minimum allocation, {}, is above the maximum, {}",
                                    least.value / reader.scale(), most.value / reader.scale()));
  }
  site.minimum[kind] = site.increment[kind] = least.value;
  site.maximum[kind] = most.value;
  if (policy == "fair") {
    const Amount step = BOBBIN_TRY(reader.increment(usual));
    if (!reader.named() && step.value <= 0)
      return reader.blame(step, step, "it must be above zero");
    site.increment[kind] = step.value;
  }
  return {};
}

// "a, b and 3 more". One line stands for the hundreds of keys that a real site has.
std::string some_of(const std::vector<const Property*>& keys, std::size_t most) {
  std::string names;
  for (std::size_t i = 0; i < std::min(most, keys.size()); ++i) {
    names.append(i == 0 ? "" : ", ").append(keys[i]->key);
  }
  if (keys.size() > most) names += fmt::format(" and {} more", keys.size() - most);
  return names;
}

// Settings of other schedulers than the one in use.
void report_foreign(const Properties& properties, std::string_view policy, Warnings& warnings) {
  struct Family {
    std::string_view prefix;
    std::string_view policy;
  };
  static constexpr auto kFamilies = std::to_array<Family>({
      {"yarn.scheduler.capacity.", "capacity"},
      {"yarn.resourcemanager.monitor.capacity.", "capacity"},
      {"yarn.resourcemanager.scheduler.monitor.", "capacity"},
      {"yarn.scheduler.fair.", "fair"},
      {"yarn.scheduler.increment-allocation-", "fair"},
      {"yarn.scheduler.reservation-threshold.", "fair"},
  });
  for (const Family& family : kFamilies) {
    const std::vector<const Property*> keys = properties.unread(family.prefix);
    if (family.policy == policy || keys.empty()) continue;
    warnings.push_back(keys[0]->origin.warning(
        fmt::format("the policy is {}, so these settings of the {} policy are ignored: {}", policy,
                    family.policy, some_of(keys, keys.size()))));
    properties.dismiss(family.prefix);
  }
}

// Settings that change what YARN grants, and have no counterpart here.
void mark_unhonoured(const Properties& properties) {
  struct Setting {
    std::string_view key;
    std::string_view harmless;  // the value with which YARN does as bobbin does
    std::string_view why;
  };
  static constexpr std::string_view kNodes = "the nodes' sizes come from the machine";
  static constexpr auto kSettings = std::to_array<Setting>({
      {"yarn.nodemanager.resource.memory-mb", "-1", kNodes},
      {"yarn.nodemanager.resource.cpu-vcores", "-1", kNodes},
      {"yarn.node-labels.enabled", "true", "labels count whenever the nodes have them"},
      {"yarn.resourcemanager.reservation-system.enable", "false",
       "capacity cannot be booked ahead"},
      {"yarn.resourcemanager.opportunistic-container-allocation.enabled", "false",
       "every container is guaranteed"},
      {"yarn.resourcemanager.placement-constraints.handler", "disabled",
       "there are no placement constraints"},
      {"yarn.resourcemanager.resource-profiles.enabled", "false", "there are no resource profiles"},
      {"yarn.resourcemanager.application-tag-based-placement.enable", "false", "jobs have no tags"},
      {"yarn.scheduler.configuration.store.class", "file", "the queues come from the files"},
      {"yarn.scheduler.include-port-in-node-name", "false", "nodes have no ports"},
      {"yarn.resourcemanager.node-labels.am.default-node-label-expression", "",
       "an AM has its job's label"},
      {"yarn.node-labels.exclusive-enforced-partitions", "",
       "each ask has the label that it names"},
      {"yarn.resourcemanager.rm.container-allocation.expiry-interval-ms", "",
       "container_expiry in bobbin.toml decides that"},
      {"yarn.authorization-provider", "", "only the ACLs in the files are consulted"},
  });
  for (const Setting& setting : kSettings) {
    if (lower_case(properties.text(setting.key)) != setting.harmless) {
      properties.not_honoured(setting.key, setting.why);
    }
  }
  for (const Property* amount : properties.with_prefix("yarn.nodemanager.resource-type.")) {
    properties.not_honoured(amount->key, "[resources] in bobbin.toml says what the machine has");
  }
  constexpr std::string_view kPlacers = "yarn.scheduler.queue-placement-rules";
  for (const std::string& placer : properties.list(kPlacers)) {
    if (placer != "user-group" && placer != "app-name") {
      properties.not_honoured(kPlacers, "the scheduler's own mappings place every job");
    }
  }
}

}  // namespace

Result<Site> read_site(const Properties& properties, std::string_view policy,
                       const std::vector<std::string>& resource_names) {
  Site site{.types = BOBBIN_TRY(read_types(properties, resource_names))};
  for (std::size_t kind = 0; kind < site.types.size(); ++kind) {
    BOBBIN_TRY(read_sizes(properties, policy, kind, site));
  }
  site.acls_enabled = properties.boolean("yarn.acl.enable", false);
  if (const Property* admins = properties.find("yarn.admin.acl")) site.admins = Acl(admins->value);
  site.max_priority = BOBBIN_TRY(properties.integer("yarn.cluster.max-application-priority", 0));

  constexpr std::string_view kHeartbeat = "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms";
  const std::int32_t interval = BOBBIN_TRY(properties.integer(kHeartbeat, 1000));
  if (interval > 0) {
    site.heartbeat = std::chrono::milliseconds(interval);
  } else {
    properties.not_honoured(kHeartbeat, "as in Hadoop, 1000 is used unless it is above zero");
  }
  return site;
}

void report_unread_site(const Properties& properties, std::string_view policy, Warnings& warnings) {
  constexpr std::size_t kMostNamed = 3;
  constexpr std::size_t kMostSearched = 1000;  // see Properties::nearest_known
  mark_unhonoured(properties);
  report_foreign(properties, policy, warnings);
  for (const std::string_view prefix :
       {"yarn.scheduler.", "yarn.resource-types", "yarn.resourcemanager.monitor.capacity.",
        "yarn.resourcemanager.scheduler.monitor."}) {
    properties.report_unread(prefix, warnings);
  }

  // The rest is for other daemons, unless it is a slip in the first words of a scheduling key.
  std::map<std::string, std::vector<const Property*>> by_file;
  std::size_t searched = 0;
  for (const Property* property : properties.unread()) {
    if (++searched <= kMostSearched && !properties.nearest_known(property->key).empty()) {
      properties.report_unread(property->key, warnings);
    } else {
      by_file[property->origin.file].push_back(property);
    }
  }
  for (const auto& [file, keys] : by_file) {
    warnings.push_back(Origin{file}.warning("keys for other parts of Hadoop are ignored: " +
                                            some_of(keys, kMostNamed)));
  }
  properties.dismiss("");
}

}  // namespace bobbin::hadoop
