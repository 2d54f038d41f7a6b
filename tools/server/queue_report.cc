#include "tools/server/queue_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/model/units.h"
#include "isolation/topology/carve.h"
#include "isolation/topology/gpus.h"
#include "tools/cli/print.h"
#include "tools/cli/server_flags.h"
#include "tools/cli/views.h"
#include "tools/server/configuration.h"

namespace bobbin {
namespace {

using control::QueueStatus;

// By QueueId, the gone among them.
std::vector<QueueStatus> statuses(const Rules& rules, const ClusterSize& cluster) {
  std::vector<QueueStatus> all;
  for (const QueueTree::Queue& queue : rules.queues().queues()) {
    all.push_back({queue.path, queue.leaf});
  }
  for (std::size_t label = 0; label < rules.labels().size(); ++label) {
    std::vector<QueueBounds> bounds = rules.bounds(cluster, {static_cast<std::uint16_t>(label)});
    for (std::size_t id = 0; id < all.size(); ++id) {
      QueueBounds& due = bounds[id];
      all[id].stopped = due.stopped;
      all[id].dynamic = due.dynamic;
      all[id].shares.push_back(
          {due.guaranteed_pct, due.max_pct, due.guaranteed, due.maximum, std::move(due.limits)});
    }
  }
  return all;
}

void count_job(const Rules& rules, const control::JobInfo& job, std::vector<QueueStatus>& all) {
  const auto leaf = rules.queues().find(job.queue);
  if (job.ended() || !leaf) return;
  const auto& labels = rules.labels();
  const auto label = std::ranges::find(labels, job.label, &Label::name) - labels.begin();
  for (QueueId id = *leaf;; id = rules.queues()[id].parent) {
    control::QueueShare& share = all[id.value].shares.at(label);
    share.used += job.granted;
    ++(job.running > 0 ? share.running : share.waiting);
    if (id == QueueId{}) return;
  }
}

std::string encoded(const QueueStatus& queue) { return wire::encode(queue); }

void add_node(ClusterSize& cluster, const Resource& capacity, LabelId label) {
  cluster.total += capacity;
  cluster.largest_node = each_max(cluster.largest_node, capacity);
  cluster.by_label[label.value] += capacity;
}

// The nodes that a server would have.
Status add_this_machine(Configuration& configuration, ClusterSize& cluster) {
  const MachineSettings machine = configuration.machine();
  const Topology topology =
      BOBBIN_TRY(read_topology(machine.topology, read_allowance(Membership::of_this_process())));
  NodeLabels labels = configuration.node_labels();
  std::vector<NodeInfo> nodes;
  for (VirtualNode& node : BOBBIN_TRY(carve(topology, machine))) {
    add_node(cluster, node.info.capacity, labels[node.info.name]);
    nodes.push_back(std::move(node.info));
  }
  return configuration.check_labels(nodes);
}

Result<std::string> check(std::span<const std::string> words) {
  using Use = Configuration::Use;
  const auto arguments = BOBBIN_TRY(cli::parse_queues_arguments(words));
  std::optional<Resource> node;
  if (arguments.cluster) node = BOBBIN_TRY(parse_cluster(*arguments.cluster));
  Settings settings = BOBBIN_TRY(load_settings(arguments.flags));
  if (!node) BOBBIN_TRY(find_gpus(settings.machine));
  auto configuration =
      BOBBIN_TRY(Configuration::load(std::move(settings), node ? Use::kCluster : Use::kServer));
  const Rules& rules = *configuration.rules();
  ClusterSize cluster{.by_label = std::vector<Resource>(rules.labels().size())};
  if (node) {
    std::size_t kind = Resource::kFirstNamed;
    for (const NamedResource& named : configuration.machine().resources) {
      (*node)[kind++] = named.amount;
    }
    add_node(cluster, *node, {});
  } else {
    BOBBIN_TRY(add_this_machine(configuration, cluster));
  }
  cli::warn(configuration.warnings());
  const control::Queues queues = report_queues(rules, cluster);
  return arguments.json ? cli::queues_json(queues) : cli::queues_text(queues, /*with_use=*/false);
}

}  // namespace

control::Queues report_queues(const Rules& rules, const ClusterSize& cluster,
                              std::span<const control::JobInfo> jobs) {
  control::Queues report{rules.common().policy, rules.common().resource_names};
  for (const Label& label : rules.labels()) {
    report.labels.push_back({label.name, label.exclusive, cluster.by_label[report.labels.size()]});
  }
  std::vector<QueueStatus> all = statuses(rules, cluster);
  for (const control::JobInfo& job : jobs) count_job(rules, job, all);
  for (std::vector<QueueId> pending{{}}; !pending.empty();) {
    const QueueId id = pending.back();
    pending.pop_back();
    report.queues.push_back(std::move(all[id.value]));
    const std::vector<QueueId>& children = rules.queues()[id].children;
    pending.insert(pending.end(), children.rbegin(), children.rend());
  }
  return report;
}

void compare_queues(const control::Queues& before, const control::Queues& after,
                    control::Reloaded& into) {
  std::map<std::string_view, const QueueStatus*> old;
  for (const QueueStatus& queue : before.queues) old[queue.path] = &queue;
  for (const QueueStatus& queue : after.queues) {
    const auto was = old.extract(queue.path);
    if (was.empty()) {
      into.added.push_back(queue.path);
    } else if (encoded(*was.mapped()) != encoded(queue)) {
      into.changed.push_back(queue.path);
    }
  }
  for (const auto& [path, queue] : old) into.removed.emplace_back(path);
}

Result<Resource> parse_cluster(std::string_view text, std::string_view option) {
  const auto failure = [&](const std::string& what) {
    return Error{fmt::format("{}: {}", option, what),
                 "write the memory and the cores, as in 102400M,100"};
  };
  const std::size_t comma = text.find(',');
  if (comma == text.npos) return failure(fmt::format("'{}' is not a machine's size", text));
  const auto memory = parse_memory_mb(text.substr(0, comma));
  if (!memory) return failure(memory.error().what);
  const auto cores = parse_cores(text.substr(comma + 1));
  if (!cores) return failure(cores.error().what);
  return Resource::of(*memory, *cores);
}

int check_queues(std::span<const std::string> words) { return cli::finish(check(words)); }

}  // namespace bobbin
