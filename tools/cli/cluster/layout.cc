#include "tools/cli/cluster/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <string_view>

#include "core/model/resource.h"

namespace bobbin::cli::cluster {
namespace {

// For each try: the grace between SIGTERM and SIGKILL, and its launch.
constexpr double kSecondsAroundTry = 6;
// Slurm's minutes are 32 bits. No site allows a tenth of this.
constexpr double kMostMinutes = 1e8;

std::int64_t in_wholes(std::int64_t thousandths) { return (thousandths + kMilli - 1) / kMilli; }

// A server keeps back a sixteenth of its memory, within these bounds (docs/isolation.md).
std::int64_t with_servers_margin(std::int64_t memory_mb) {
  return memory_mb + std::clamp<std::int64_t>(memory_mb / 15 + 1, 256, 8192);
}

// Whether `word` is one of these options, with or without a value.
bool is_any_of(std::string_view word, std::initializer_list<std::string_view> names) {
  const auto name = word.starts_with("--") ? word.substr(0, word.find('=')) : word.substr(0, 2);
  return std::ranges::count(names, name) > 0;
}

}  // namespace

Layout lay_out(std::uint64_t tasks, const Needs& needs, const Bounds& bounds) {
  // Slurm grants only whole GPUs and cores, so fractions fill one.
  const std::int64_t fraction = needs.milligpus > 0 ? needs.milligpus : needs.millicores;
  auto lanes = std::clamp<std::uint64_t>(kMilli / fraction, 1, tasks);
  if (bounds.max_running > 0) lanes = std::min<std::uint64_t>(lanes, bounds.max_running);

  Layout layout{.tasks = tasks, .lanes = static_cast<std::uint32_t>(lanes)};
  layout.throttle = bounds.max_running / layout.lanes;
  const std::uint32_t wanted =
      bounds.elements > 0 ? bounds.elements : std::max(kDefaultElements, layout.throttle);
  layout.elements = static_cast<std::uint32_t>(
      std::min<std::uint64_t>((tasks + lanes - 1) / lanes, std::min(wanted, bounds.max_array)));
  if (layout.throttle >= layout.elements) layout.throttle = 0;

  layout.cores = in_wholes(needs.millicores * layout.lanes);
  layout.gpus = in_wholes(needs.milligpus * layout.lanes);
  if (needs.memory_mb > 0) layout.memory_mb = with_servers_margin(needs.memory_mb * layout.lanes);
  if (needs.time_limit > Duration{}) {
    const std::uint64_t at_once = lanes * layout.elements;
    const std::uint64_t turns = (tasks + at_once - 1) / at_once;
    const double each = std::chrono::duration<double>(needs.time_limit).count() + kSecondsAroundTry;
    const double seconds = each * static_cast<double>(turns) * (bounds.retries + 1.0);
    layout.minutes = std::llround(std::min(std::ceil(seconds / 60) + 1, kMostMinutes));
  }
  return layout;
}

Status check_slurm_options(std::span<const std::string> given) {
  for (const std::string& word : given) {
    const auto refuse = [&](std::string_view why, std::string remedy) {
      return Error{fmt::format("--slurm-option: '{}' {}", word, why), std::move(remedy)};
    };
    if (word.size() < 2 || !word.starts_with('-') || word == "--" ||
        word.find(' ') < word.find('=')) {
      return refuse("is not one option of sbatch",
                    "give each with its value, as in --slurm-option=--partition=short");
    }
    if (is_any_of(word, {"--array", "-a"})) {
      return refuse("is bobbin's to set", "use --elements and -j, or bobbin's own --array");
    }
    if (is_any_of(word, {"--output", "-o", "--error", "-e"})) {
      return refuse("is bobbin's to set", "use bobbin's own -o and -e");
    }
    if (is_any_of(word,
                  {"--chdir", "-D", "--wrap", "--wait", "-W", "--test-only", "--quiet", "-Q"})) {
      return refuse("would keep bobbin from following its job", "leave it out");
    }
  }
  return {};
}

std::vector<std::string> sbatch_options(const Layout& layout, const std::string& name,
                                        std::span<const std::string> given) {
  std::vector<std::string> options{
      "--job-name=" + name,
      fmt::format("--array=0-{}{}", layout.elements - 1,
                  layout.throttle > 0 ? fmt::format("%{}", layout.throttle) : "")};
  // sbatch refuses some pairs of options, in place of taking the later.
  const auto add = [&](std::string option, std::initializer_list<std::string_view> rivals) {
    if (std::ranges::none_of(given, [&](const auto& word) { return is_any_of(word, rivals); })) {
      options.push_back(std::move(option));
    }
  };
  add(fmt::format("--cpus-per-task={}", layout.cores), {"--cpus-per-task", "-c", "--cpus-per-gpu"});
  // Or a site that counts hardware threads would grant half the cores.
  add("--threads-per-core=1",
      {"--threads-per-core", "--hint", "--ntasks-per-core", "--extra-node-info", "-B"});
  if (layout.memory_mb > 0) {
    add(fmt::format("--mem={}M", layout.memory_mb), {"--mem", "--mem-per-cpu", "--mem-per-gpu"});
  }
  std::vector<std::string> theirs(given.begin(), given.end());
  if (layout.gpus > 0) {
    const auto gres = std::find_if(theirs.rbegin(), theirs.rend(), [](const std::string& word) {
      return word.starts_with("--gres=");
    });
    if (gres == theirs.rend()) {
      add(fmt::format("--gres=gpu:{}", layout.gpus),
          {"--gpus", "-G", "--gpus-per-node", "--gpus-per-task"});
    } else if (gres->find("gpu") == std::string::npos) {  // only the last --gres counts
      *gres += fmt::format(",gpu:{}", layout.gpus);
    }
  }
  if (layout.minutes > 0) add(fmt::format("--time={}", layout.minutes), {"--time", "-t"});
  add("--export=ALL", {"--export"});
  add("--no-requeue", {"--requeue"});
  options.insert(options.end(), theirs.begin(), theirs.end());
  return options;
}

}  // namespace bobbin::cli::cluster
