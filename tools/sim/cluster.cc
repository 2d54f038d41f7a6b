#include "tools/sim/cluster.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/config/settings.h"
#include "core/model/units.h"
#include "isolation/topology/carve.h"
#include "tools/sim/words.h"

namespace bobbin::study {
namespace {

using Nodes = std::vector<sim::TraceCluster::Node>;

// For a trace that names no machine. Few enough that its jobs compete, and enough that their AMs
// leave room for tasks.
constexpr std::size_t kDefaultNodes = 10;

std::string say_size(const Resource& size) {
  const std::string cores = size.whole_cores() ? counted(size.millicores() / kMilli, "core")
                                               : format_cores(size.millicores());
  if (size.memory_mb() > INT64_MAX / kMegabyte)
    return fmt::format("{} and {}M", cores, size.memory_mb());
  return fmt::format("{} and {}", cores, format_bytes(size.memory_mb() * kMegabyte));
}

Result<Nodes> carved(const Arguments& arguments) {
  const std::size_t count = arguments.node_count;
  const Settings settings =
      BOBBIN_TRY(load_settings({.conf = arguments.confs.empty() ? "" : arguments.confs.front(),
                                .carve = arguments.carve,
                                .nodes = count == 0 ? "" : std::to_string(count),
                                .topology = arguments.topology}));
  const Topology topology = BOBBIN_TRY(
      read_topology(settings.machine.topology, read_allowance(Membership::of_this_process())));
  Nodes nodes;
  for (const VirtualNode& node : BOBBIN_TRY(carve(topology, settings.machine))) {
    const Resource& size = node.info.capacity;
    nodes.push_back({{node.info.name, std::to_string(node.info.rack)},
                     Resource::of(size.memory_mb(), size.millicores())});
  }
  return nodes;
}

// Further nodes repeat the sizes and racks of those that there are.
void resize(Nodes& nodes, std::size_t count) {
  const std::size_t known = nodes.size();
  nodes.resize(count);
  for (std::size_t i = known; i < count; ++i) {
    nodes[i] = nodes[i % known];
    nodes[i].host.name = fmt::format("node{}", i);
  }
}

// In whole cores, with the memory that goes with them; the first nodes get what is left over.
Status share_out(const Resource& total, Nodes& nodes) {
  const auto count = static_cast<std::int64_t>(nodes.size());
  const std::int64_t cores = total.millicores() / kMilli;
  if (count > 1 && (cores < count || total.memory_mb() < cores)) {
    return Error{fmt::format("--cluster: {} cannot be shared out over {}", say_size(total),
                             counted(nodes.size(), "node")),
                 "--cluster is the size of the whole; give the size of each with --node-size"};
  }
  Resource left = total;
  for (std::int64_t i = count - 1; i > 0; --i) {
    const std::int64_t own = cores / count + (i < cores % count ? 1 : 0);
    const std::int64_t memory =
        total.memory_mb() / cores * own + total.memory_mb() % cores * own / cores;
    left -= nodes[i].size = Resource::of(memory, own * kMilli);
  }
  nodes.front().size = left;
  return {};
}

// A log knows only its processors, so a node for each keeps their memory.
Resource with_a_core_for_each(const Resource& machine, std::size_t nodes) {
  const std::int64_t cores = machine.millicores() / kMilli;
  const std::int64_t wanted = std::max(cores, static_cast<std::int64_t>(nodes));
  return Resource::of(machine.memory_mb() / cores * wanted, wanted * kMilli);
}

Result<Nodes> described(const Arguments& arguments, const sim::Trace& trace, const Sizes& sizes,
                        std::string& origin) {
  const bool in_trace = !trace.cluster.nodes.empty();
  const std::string own = trace.format == sim::TraceFormat::kHistory ? "the server" : "the trace";
  Nodes nodes = trace.cluster.nodes;
  if (!in_trace) nodes.push_back({{"node0", ""}, sizes.options.node});
  const Resource first = nodes.front().size;
  std::string count_from = "--nodes";
  if (!arguments.nodes_file.empty()) {
    Result<sim::TraceCluster> read = sim::read_nodes(arguments.nodes_file, sizes.options);
    if (!read) return Error{"--nodes: " + read.error().what, read.error().remedy};
    nodes = std::move(read->nodes);
    count_from = arguments.nodes_file;
  } else if (arguments.node_count > 0) {
    resize(nodes, arguments.node_count);
  } else if (arguments.cluster) {
    resize(nodes, 1);
    count_from = "--cluster";
  } else {
    if (!in_trace) resize(nodes, kDefaultNodes);
    count_from = in_trace ? own : "bobbin's default";
  }

  std::string size_from = own;
  if (arguments.cluster) {
    BOBBIN_TRY(share_out(*arguments.cluster, nodes));
    size_from = "--cluster";
  } else if (arguments.node_size) {
    for (auto& node : nodes) node.size = *arguments.node_size;
    size_from = "--node-size";
  } else if (in_trace && trace.format == sim::TraceFormat::kSwf && arguments.nodes_file.empty()) {
    BOBBIN_TRY(share_out(with_a_core_for_each(first, nodes.size()), nodes));
  } else if (nodes.front().size == sizes.options.node) {
    size_from = sizes.file.empty() ? "SLS's default size" : sizes.file;
  }
  origin = "from " + count_from + (size_from == count_from ? "" : " and " + size_from);
  return nodes;
}

// Puts each node that the trace names where a replay looks for that host.
void seat_hosts(const std::vector<sim::TraceHost>& hosts, Nodes& nodes) {
  std::map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < nodes.size(); ++i) places.emplace(nodes[i].host.name, i);
  for (std::size_t host = 0; host < std::min(hosts.size(), nodes.size()); ++host) {
    const auto found = places.extract(hosts[host].name);
    if (found.empty()) continue;
    std::swap(nodes[host], nodes[found.mapped()]);
    const auto displaced = places.find(nodes[found.mapped()].host.name);
    if (displaced != places.end()) displaced->second = found.mapped();
  }
}

}  // namespace

std::string Cluster::text() const {
  if (nodes.size() == 1) return fmt::format("1 node of {}, {}", say_size(total), origin);
  const Resource& first = nodes.front().capacity;
  const bool alike =
      std::ranges::count(nodes, first, &sim::ReplayNode::capacity) == std::ssize(nodes);
  return fmt::format("{}{}{} ({} in all), {}", counted(nodes.size(), "node"),
                     alike ? " of " + say_size(first) : "",
                     racks > 1 ? " in " + counted(racks, "rack") : "", say_size(total), origin);
}

Result<Cluster> make_cluster(const Arguments& arguments, const sim::Trace& trace,
                             const Sizes& sizes) {
  Cluster cluster{.origin = arguments.topology.empty() ? "from --carve" : "from --topology"};
  const bool machine = !arguments.topology.empty() || !arguments.carve.empty();
  Nodes nodes =
      BOBBIN_TRY(machine ? carved(arguments) : described(arguments, trace, sizes, cluster.origin));
  if (nodes.size() > sim::kMostNodes) {
    return Error{fmt::format("the cluster has {}, and the most is {}",
                             counted(nodes.size(), "node"), say_count(sim::kMostNodes)),
                 "give a smaller count with --nodes"};
  }
  seat_hosts(trace.hosts, nodes);
  std::map<std::string, std::uint32_t> racks;
  for (auto& node : nodes) {
    const std::uint32_t rack = racks.emplace(node.host.rack, racks.size()).first->second;
    cluster.nodes.push_back({node.size, rack});
    cluster.names.push_back(std::move(node.host.name));
    cluster.total += node.size;
  }
  cluster.racks = racks.size();
  return cluster;
}

}  // namespace bobbin::study
