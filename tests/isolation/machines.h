// Machines of real shapes, as the XML that lstopo would write on them.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace bobbin::testing::machines {

using Bits = std::set<unsigned>;

struct Object {
  std::string type;
  int index = -1;
  std::string attributes;
  std::vector<Object> children;
  std::string infos;

  [[nodiscard]] Bits all(std::string_view wanted) const {
    Bits found;
    if (type == wanted) found.insert(index);
    for (const Object& child : children) found.merge(child.all(wanted));
    return found;
  }
};

inline std::string mask(const Bits& bits) {
  std::vector<std::uint32_t> words(bits.empty() ? 1 : *bits.rbegin() / 32 + 1);
  for (const unsigned bit : bits) words[words.size() - 1 - bit / 32] |= 1U << (bit % 32);
  std::string text;
  for (const std::uint32_t word : words) text += fmt::format(",{:#010x}", word);
  return text.substr(1);
}

inline std::string info(std::string_view name, std::string_view value) {
  return fmt::format("<info name=\"{}\" value=\"{}\"/>\n", name, value);
}

inline std::string element(const Object& object, const Bits& cpus_above, Bits numa) {
  const bool memory = object.type == "NUMANode";
  const Bits cpus = memory ? cpus_above : object.all("PU");
  Bits near = memory ? Bits() : numa;
  near.merge(object.all("NUMANode"));
  std::string text = fmt::format("<object type=\"{}\"", object.type);
  if (object.index >= 0) text += fmt::format(" os_index=\"{}\"", object.index);
  if (object.type != "Bridge" && object.type != "PCIDev" && object.type != "OSDev") {
    text +=
        fmt::format(R"( cpuset="{0}" complete_cpuset="{0}" nodeset="{1}" complete_nodeset="{1}")",
                    mask(cpus), mask(near));
  }
  text += object.attributes + ">\n" + object.infos;
  for (const Object& child : object.children) {
    if (child.type == "NUMANode") numa.insert(child.index);
  }
  for (const Object& child : object.children) text += element(child, cpus, numa);
  return text + "</object>\n";
}

inline std::string document(std::vector<Object> children, const std::string& kinds = "") {
  return "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<topology version=\"2.0\">\n" +
         element({"Machine", 0, "", std::move(children)}, {}, {}) + kinds + "</topology>\n";
}

inline Object memory(int index, std::int64_t gigabytes, const std::string& more = "") {
  return {"NUMANode", index, fmt::format(" local_memory=\"{}\"{}", gigabytes << 30, more)};
}

inline Object cache(int level, std::vector<Object> children = {}) {
  return {fmt::format("L{}Cache", level), -1,
          fmt::format(R"( cache_size="{}" depth="{}" cache_linesize="64" cache_type="0")",
                      1 << (19 + level), level),
          std::move(children)};
}

inline Object core(const std::vector<int>& cpus) {
  Object core{"Core", cpus.front()};
  for (const int cpu : cpus) core.children.push_back({"PU", cpu});
  return core;
}

// `type` is the class, and `model` the vendor and the device.
inline Object pci(const char* address, const char* type, const char* model,
                  std::vector<Object> children = {}) {
  return {"PCIDev", -1,
          fmt::format(R"( pci_busid="0000:{}" pci_type="{} [{}] [0000:0000] 00")", address, type,
                      model),
          std::move(children)};
}

inline Object a100(const char* address, int number) {
  const Object nvml{
      "OSDev",
      -1,
      fmt::format(R"( name="nvml{}" osdev_type="1")", number),
      {},
      info("GPUModel", "NVIDIA A100") + info("NVIDIAUUID", fmt::format("GPU-a{}00-5e", number))};
  const Object cuda{"OSDev", -1, fmt::format(R"( name="cuda{}" osdev_type="5")", number)};
  return {"Bridge",
          -1,
          fmt::format(R"( bridge_type="0-1" depth="0" bridge_pci="0000:[{0:.2}-{0:.2}]")", address),
          {pci(address, "0302", "10de:20b0", {cuda, nvml})}};
}

// Two EPYC 7543 with four NUMA nodes each: 64 cores, whose second threads are 64 to 127. It has
// four GPUs, on the NUMA nodes 3, 1, 7 and 5, and a management controller's display adapter.
inline std::string epyc() {
  std::vector<Object> packages{{"Package", 0}, {"Package", 1}};
  for (int numa = 0; numa < 8; ++numa) {
    Object group{"Group", -1, "", {memory(numa, 32), cache(3), cache(3)}};
    for (int i = 0; i < 8; ++i) {
      const int cpu = 8 * numa + i;
      group.children[1 + i / 4].children.push_back(cache(2, {core({cpu, cpu + 64})}));
    }
    if (numa == 0) group.children.push_back(pci("62:00.0", "0300", "1a03:2000"));
    if (numa == 3) group.children.push_back(a100("01:00.0", 0));
    if (numa == 1) group.children.push_back(a100("41:00.0", 1));
    if (numa == 7) group.children.push_back(a100("81:00.0", 2));
    if (numa == 5) group.children.push_back(a100("c1:00.0", 3));
    packages[numa / 4].children.push_back(std::move(group));
  }
  return document(std::move(packages));
}

// Two Xeon Max, each in two sub-NUMA clusters of six cores under one L3. Beside each cluster's DRAM
// (0 to 3) is high-bandwidth memory (4 to 7), and the second package has a CXL card (8). Core 1 is
// offline, as is the second thread of core 2. Only the PCI bus tells of its two GPUs.
inline std::string xeon() {
  std::vector<Object> packages{{"Package", 0, "", {cache(3)}},
                               {"Package", 1, "", {memory(8, 64), cache(3)}}};
  for (int cluster = 0; cluster < 4; ++cluster) {
    Object group{
        "Group", -1, "", {memory(cluster, 32), memory(4 + cluster, 16, " subtype=\"HBM\"")}};
    for (int cpu = 6 * cluster; cpu < 6 * cluster + 6; ++cpu) {
      if (cpu == 1) continue;
      group.children.push_back(cache(2, {cpu == 2 ? core({cpu}) : core({cpu, cpu + 24})}));
    }
    packages[cluster / 2].children.back().children.push_back(std::move(group));
  }
  packages[0].children.push_back(pci("03:00.0", "0300", "102b:0536"));  // the console's Matrox
  packages[1].children.push_back(pci("b1:00.0", "0300", "10de:2230"));
  packages[1].children.push_back(pci("b1:00.1", "0403", "10de:1aef"));  // its sound
  packages[1].children.push_back(pci("ca:00.0", "0300", "10de:2230"));
  return document(std::move(packages));
}

// A Core i9-12900K: eight fast cores with two threads, of which two are favoured, and eight slow
// ones in two clusters. It has its own display adapter, and a graphics card.
inline std::string hybrid() {
  Object shared = cache(3);
  for (int cpu = 0; cpu < 16; cpu += 2) shared.children.push_back(cache(2, {core({cpu, cpu + 1})}));
  for (const int cpu : {16, 20}) {
    shared.children.push_back(
        cache(2, {core({cpu}), core({cpu + 1}), core({cpu + 2}), core({cpu + 3})}));
  }
  std::string kinds;
  for (const auto& [cpus, speed] :
       {std::pair("0x00ff0000", "3900"), {"0x0000f0ff", "5100"}, {"0x00000f00", "5200"}}) {
    kinds += fmt::format("<cpukind cpuset=\"{}\">\n{}</cpukind>\n", cpus,
                         info("FrequencyMaxMHz", speed));
  }
  return document({{"Package", 0, "", {memory(0, 64), shared}},
                   pci("00:02.0", "0300", "8086:4680"),
                   pci("01:00.0", "0300", "10de:2684")},
                  kinds);
}

// A Ryzen with graphics of its own, which come before its Radeon card on the bus.
inline std::string ryzen() {
  return document({{"Package", 0, "", {memory(0, 32), core({0, 2}), core({1, 3})}},
                   pci("05:00.0", "0300", "1002:164e"),
                   pci("05:00.2", "1080", "1022:1649"),
                   pci("0a:00.0", "0300", "1002:744c")});
}

}  // namespace bobbin::testing::machines
