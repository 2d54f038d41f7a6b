#include "core/config/device_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/model/gpus.h"
#include "core/model/units.h"

namespace bobbin {
namespace {

constexpr std::int64_t kMaxAmount = 1'000'000'000'000;  // sums of amounts stay far from overflow
constexpr std::uint32_t kMaxDeclaredGpus = 1024;        // a larger number is a slip
constexpr std::uint32_t kMaxNumaId = 1023;              // the kernel's

std::optional<std::uint32_t> number_up_to(std::string_view text, std::uint32_t most) {
  std::uint32_t number = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  if (failure != std::errc() || end != text.end() || number > most) return std::nullopt;
  return number;
}

Result<std::vector<Gpu>> numbered_gpus(const std::string& text) {
  const auto count = number_up_to(text, kMaxDeclaredGpus);
  if (!count) {
    return Error{fmt::format("'{}' is not a usable number of GPUs", text),
                 fmt::format("write a whole number from 0 to {}", kMaxDeclaredGpus)};
  }
  std::vector<Gpu> gpus(*count);
  for (std::size_t i = 0; i < gpus.size(); ++i) gpus[i].id = std::to_string(i);
  return gpus;
}

Result<std::vector<Gpu>> listed_gpus(TomlTable& table) {
  std::vector<std::string> ids;
  BOBBIN_TRY(table.read_list("ids", ids));
  const auto plain = [](unsigned char c) { return std::isgraph(c) != 0 && c != ','; };
  std::vector<Gpu> gpus;
  for (const std::string& id : ids) {
    if (id.empty() || !std::ranges::all_of(id, plain)) {
      return table.at("ids", {"an id is empty, or has a comma or a space",
                              R"(give each GPU's number or UUID, as in ["0", "2"])"});
    }
    if (std::ranges::count(ids, id) > 1) {
      return table.at("ids", {fmt::format("{} is listed twice", id),
                              "list it once; tasks share a GPU by asking for fractions"});
    }
    gpus.push_back({id});
  }
  return gpus;
}

Status read_gpu_places(TomlTable& table, std::vector<Gpu>& gpus) {
  const Error unusable{fmt::format("not the NUMA nodes of {} declared GPUs", gpus.size()),
                       "beside count or ids, give one number for all, or a list with one for each"};
  std::vector<std::string> places;
  if (!table.read_list("numa", places)) {
    places.assign(1, "");
    (void)table.read("numa", places.front(), [](const std::string& text) { return Result(text); });
  }
  if (!table.has("numa")) return {};
  if (gpus.empty() || (places.size() != 1 && places.size() != gpus.size())) {
    return table.at("numa", unusable);
  }
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    const auto numa = number_up_to(places[i % places.size()], kMaxNumaId);
    if (!numa) return table.at("numa", unusable);
    gpus[i].numa = {*numa};
  }
  return {};
}

Status read_amount(TomlTable& table, std::string_view key, MachineSettings& machine) {
  std::int64_t& amount = machine.resources.emplace_back(NamedResource{std::string(key)}).amount;
  if (table.read_integer(key, amount, kMaxAmount)) return {};
  machine.sized_resources.emplace_back(key);
  if (table.read(key, amount, parse_memory_mb)) return {};
  return table.at(key, {"not a usable count or size",
                        fmt::format("write a whole number from 1 to {}, without quotes, or a size "
                                    "such as \"500G\"",
                                    kMaxAmount)});
}

Error too_many_resources() {
  return {fmt::format("more than {} named resources, of which GPUs are one", kMaxNamedResources),
          "remove some"};
}

}  // namespace

bool set_gpus(MachineSettings& machine, std::vector<Gpu> gpus) {
  std::vector<NamedResource>& resources = machine.resources;
  std::erase_if(resources, [](const NamedResource& named) { return named.name == kGpuName; });
  if (!gpus.empty()) {
    if (resources.size() == kMaxNamedResources) return false;
    // Last, so that the others have the same places on a machine without any.
    resources.push_back({std::string(kGpuName), std::ssize(gpus) * kMilli});
  }
  machine.gpus = std::move(gpus);
  return true;
}

Status read_devices(TomlTable& resources, TomlTable& gpus, MachineSettings& machine) {
  for (const std::string_view key : resources.keys()) {
    if (key == kGpuName) continue;
    if (key == "memory" || key == "cores" || key == "memory-mb" || key == "vcores") {
      return resources.at(key, {"bobbin counts this itself",
                                "to give it less, set machine.memory or machine.keep_cores"});
    }
    if (machine.resources.size() == kMaxNamedResources) {
      return resources.at(key, too_many_resources());
    }
    BOBBIN_TRY(read_amount(resources, key, machine));
  }

  const bool counted = resources.has(kGpuName);
  const char* key = gpus.has("ids") ? "ids" : "count";
  if (gpus.has(key) && (counted || (gpus.has("ids") && gpus.has("count")))) {
    return gpus.at(key, {"the GPUs are declared twice",
                         "keep only one of gpus.count, gpus.ids and resources.gpu"});
  }
  std::vector<Gpu> declared = BOBBIN_TRY(listed_gpus(gpus));
  BOBBIN_TRY(gpus.read("count", declared, numbered_gpus));
  BOBBIN_TRY(resources.read(kGpuName, declared, numbered_gpus));
  BOBBIN_TRY(read_gpu_places(gpus, declared));
  if (!counted && !gpus.has(key)) return {};
  machine.declared_gpus = declared;
  if (set_gpus(machine, std::move(declared))) return {};
  return counted ? resources.at(kGpuName, too_many_resources())
                 : gpus.at(key, too_many_resources());
}

}  // namespace bobbin
