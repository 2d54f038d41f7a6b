#include "scheduler/sim/trace/trace.h"

#include <fmt/core.h>

#include <filesystem>
#include <set>

#include "core/base/text.h"
#include "scheduler/policy/hadoop/properties.h"
#include "scheduler/sim/trace/formats.h"

namespace bobbin::sim {
namespace {

struct JsonFormat {
  TraceFormat format;
  Status (*read)(Json object, std::int64_t ordinal, TraceBuilder& builder);
  std::array<std::string_view, 3> signs;  // how keys of its first object start
};

constexpr JsonFormat kJsonFormats[] = {
    {TraceFormat::kSls, read_sls, {"job.", "am.", "num."}},
    {TraceFormat::kRumen, read_rumen, {"jobID", "mapTasks", "submitTime"}},
    {TraceFormat::kSynth, read_synth, {"workloads", "num_jobs", "rand_seed"}},
};

Result<const JsonFormat*> format_of(Json object, const Input& input) {
  for (const Json member : object) {
    for (const JsonFormat& format : kJsonFormats) {
      for (const std::string_view sign : format.signs) {
        if (member.key().starts_with(sign)) return &format;
      }
    }
  }
  const hadoop::Origin origin = input.origin(object.line());
  if (object.find("rack")) {
    return origin.error("this is a topology, not a trace", "give it to --nodes, beside a trace");
  }
  return origin.error(
      "this object has none of job.tasks (SLS), mapTasks (Rumen) and workloads "
      "(SYNTH)",
      "give a trace in one of those formats, or in SWF");
}

Result<TraceFormat> read_jobs(Input& input, TraceBuilder& builder) {
  input.skip_blanks();
  if (input.peek() == '\0') {
    return input.origin(0).error("it is empty", "give a trace in SLS, Rumen, SYNTH or SWF format");
  }
  if (input.peek() != '{' && input.peek() != '[' && input.peek() != '/') {
    BOBBIN_TRY(read_swf(input, builder));
    return TraceFormat::kSwf;
  }
  const JsonFormat* format = nullptr;
  std::int64_t ordinal = 0;
  BOBBIN_TRY(for_each_object(input, [&](Json object) -> Status {
    if (object.empty()) return {};
    if (format == nullptr) format = BOBBIN_TRY(format_of(object, input));
    return format->read(object, ++ordinal, builder);
  }));
  return format == nullptr ? TraceFormat::kSls : format->format;
}

Result<Trace> read(Input& input, const TraceOptions& options) {
  TraceBuilder builder(input, options);
  const Result<TraceFormat> format = read_jobs(input, builder);
  BOBBIN_TRY(input.failure());
  return std::move(builder).finish(BOBBIN_TRY(format));
}

Status read_rack(Json object, TraceBuilder& builder, std::set<std::string>& paths,
                 TraceCluster& cluster) {
  constexpr std::string_view kRackFields[] = {"rack", "nodes"};
  constexpr std::string_view kNodeFields[] = {"node", "memory-mb", "vcores"};
  builder.check_members(object, kRackFields);
  std::string_view rack = BOBBIN_TRY(BOBBIN_TRY(object.need("rack")).text());
  if (rack.starts_with('/')) rack.remove_prefix(1);
  const Json nodes = BOBBIN_TRY(object.need("nodes"));
  for (const Json node : BOBBIN_TRY(nodes.list_of_objects())) {
    builder.check_members(node, kNodeFields);
    // Hadoop's own sample has a node without a name, which SLS counts.
    const std::string unnamed = fmt::format("unnamed{}", cluster.nodes.size() + 1);
    const std::string_view name = BOBBIN_TRY(node.text_of("node", unnamed));
    const Resource size =
        BOBBIN_TRY(read_size(node, "memory-mb", "vcores", builder.options().node));
    if (!paths.insert(fmt::format("{}/{}", rack, name)).second) {
      builder.warn(node.line(), "a node that its rack already has is left out");
      continue;
    }
    if (std::ssize(cluster.nodes) == kMaxTraceNodes) {
      return builder.origin(node.line())
          .error(fmt::format("there are more than {} nodes", kMaxTraceNodes), "list fewer");
    }
    cluster.nodes.push_back({{printable(name), printable(rack)}, size});
  }
  return {};
}

}  // namespace

Result<Trace> read_trace(const std::string& path, const TraceOptions& options) {
  return read(*BOBBIN_TRY(Input::open(path)), options);
}

Result<Trace> parse_trace(std::string text, const std::string& file, const TraceOptions& options) {
  Input input(std::move(text), file);
  return read(input, options);
}

Result<TraceCluster> read_nodes(const std::string& path, const TraceOptions& options) {
  const std::unique_ptr<Input> input = BOBBIN_TRY(Input::open(path));
  TraceBuilder builder(*input, options);
  TraceCluster cluster;
  std::set<std::string> paths;
  const Status racks =
      for_each_object(*input, [&](Json rack) { return read_rack(rack, builder, paths, cluster); });
  BOBBIN_TRY(input->failure());
  BOBBIN_TRY(racks);
  if (cluster.nodes.empty()) {
    return input->origin(0).error(
        "it has no nodes", R"(write each rack as {"rack": "r1", "nodes": [{"node": "n1"}]})");
  }
  cluster.warnings = builder.warnings();
  return cluster;
}

Result<TraceOptions> read_sls_options(const std::string& folder) {
  TraceOptions options;
  const std::string path = folder + "/sls-runner.xml";
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return options;
  hadoop::Properties properties;
  hadoop::Warnings warnings;  // about SLS's own machinery, which a replay does not have
  BOBBIN_TRY(properties.load(path, warnings));
  const auto set = [&](std::string_view key, std::int64_t& amount, std::int64_t unit) -> Status {
    const std::int64_t value = BOBBIN_TRY(properties.long_integer(key, amount / unit));
    if (value < 1 || value > kMaxAmount) {
      return properties.peek(key)->error(
          "it is out of range", fmt::format("write a whole number from 1 to {}", kMaxAmount));
    }
    amount = value * unit;
    return {};
  };
  BOBBIN_TRY(set("yarn.sls.nm.memory.mb", options.node[Resource::kMemory], 1));
  BOBBIN_TRY(set("yarn.sls.nm.vcores", options.node[Resource::kCores], kMilli));
  BOBBIN_TRY(set("yarn.sls.container.memory.mb", options.task[Resource::kMemory], 1));
  BOBBIN_TRY(set("yarn.sls.container.vcores", options.task[Resource::kCores], kMilli));
  BOBBIN_TRY(set("yarn.sls.am.container.memory", options.master[Resource::kMemory], 1));
  BOBBIN_TRY(set("yarn.sls.am.container.vcores", options.master[Resource::kCores], kMilli));
  return options;
}

std::string_view format_name(TraceFormat format) {
  constexpr std::string_view kNames[] = {"SLS", "Rumen", "SYNTH", "SWF", "history"};
  return kNames[static_cast<std::size_t>(format)];
}

}  // namespace bobbin::sim
