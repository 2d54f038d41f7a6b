#include "tools/sim/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "scheduler/sim/play.h"
#include "tools/sim/figures.h"
#include "tools/sim/notes.h"

namespace bobbin::study {
namespace {

using Json = nlohmann::ordered_json;

// ASCII only, so that no control character reaches a terminal; what is not UTF-8 becomes U+FFFD.
std::string dump(const Json& json) {
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

// To the millionth as in the CSV, and whole numbers without a point.
Json number(double value) {
  constexpr double kLargestExact = 0x1p53;
  const double rounded = value == std::floor(value) ? value : std::round(value * 1e6) / 1e6;
  if (rounded == std::floor(rounded) && rounded < kLargestExact) {
    return static_cast<std::int64_t>(rounded);
  }
  return rounded;
}

Json run_json(const Study& study, const Run& run) {
  Json object;
  object["run"] = run.name;
  object["policy"] = run.policy;
  object["conf"] = run.conf.empty() ? Json() : Json(run.conf);
  object["load"] = number(run.load);
  object["backfill"] = word_for(run.backfill);
  object["seed"] = study.seed ? Json(*study.seed) : Json();
  object["trace"] = study.trace.file;
  object["format"] = format_name(study.trace.format);
  Json& cluster = object["cluster"];
  cluster["nodes"] = study.cluster.nodes.size();
  cluster["racks"] = study.cluster.racks;
  cluster["cores"] = number(static_cast<double>(study.cluster.total.millicores()) / kMilli);
  cluster["memory_mb"] = study.cluster.total.memory_mb();
  for (const auto& figure : run_figures()) {
    object[std::string(figure.key)] = number(figure.value(run.outcome.figures));
  }
  Json& queues = object["queues"] = Json::array();
  for (const sim::QueueOutcome& queue : run.outcome.queues) {
    Json& entry = queues.emplace_back();
    entry["queue"] = queue.name;
    for (const auto& figure : queue_figures()) {
      entry[std::string(figure.key)] = number(figure.value(queue));
    }
  }
  Json& skips = object["skips"] = Json::array();
  for (const auto& [count, first] : skip_groups(study, run)) {
    Json& entry = skips.emplace_back();
    entry["jobs"] = count;
    entry["first_job"] = first.id;
    entry["line"] = first.line;
    entry["reason"] = first.reason;
  }
  return object;
}

}  // namespace

std::string json_report(const Study& study) {
  Json list = Json::array();
  for (const Run& run : study.runs) list.push_back(run_json(study, run));
  return dump(list.size() == 1 ? list.front() : list);
}

std::string rows_json(std::span<const sim::Row> rows) {
  Json list = Json::array();
  for (const sim::Row& row : rows) {
    Json& object = list.emplace_back();
    object["type"] = row.type;
    for (const sim::Row::Field& field : row.fields) {
      std::visit([&](const auto& value) { object[std::string(field.name)] = value; }, field.value);
    }
  }
  return dump(list);
}

}  // namespace bobbin::study
