// The queues as text: their tree, and what a reload did to it.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "core/base/text.h"
#include "core/model/gpus.h"
#include "core/model/units.h"
#include "tools/cli/size_text.h"
#include "tools/cli/table.h"
#include "tools/cli/views.h"

namespace bobbin::cli {
namespace {

using control::Queues;
using control::QueueShare;
using control::QueueStatus;

constexpr Table::Align kRight = Table::Align::kRight;
constexpr std::size_t kMostListed = 12;  // a reload may touch a thousand queues

std::string joined(std::span<const std::string> words, std::size_t most = SIZE_MAX) {
  std::string text;
  for (const std::string& word : words.first(std::min(words.size(), most))) {
    text.append(text.empty() ? "" : ", ").append(word);
  }
  return words.size() > most ? fmt::format("{} and {} more", text, words.size() - most) : text;
}

// Three digits tell 33.3 from 33, and 0.277 from nothing.
std::string brief(double number) {
  return number >= 100 ? fmt::format("{:.0f}", number) : fmt::format("{:.3g}", number);
}

// A column of amounts: percent, cores and memory, each aligned, and no wider than need be.
class Amounts {
 public:
  void add(std::optional<double> percent, const Resource& amount) {
    // Fair's shares are of memory alone, unless its policy is drf.
    const bool uncounted = amount.millicores() == 0 && amount.memory_mb() > 0;
    const std::string cores = brief(static_cast<double>(amount.millicores()) / kMilli) + "c";
    rows_.push_back({percent ? brief(*percent) + "%" : "-", uncounted ? "-" : cores,
                     memory_cell(amount.memory_mb())});
    for (std::size_t i = 0; i < widths_.size(); ++i) {
      widths_[i] = std::max(widths_[i], rows_.back()[i].size());
    }
  }
  // With a space before it, so that columns lie further apart than their parts.
  [[nodiscard]] std::string cell(std::size_t row) const {
    std::string text;
    for (std::size_t i = 0; i < widths_.size(); ++i) {
      text += fmt::format(" {:>{}}", rows_[row][i], widths_[i]);
    }
    return text;
  }

 private:
  std::vector<std::array<std::string, 3>> rows_;
  std::array<std::size_t, 3> widths_{};
};

std::string limits_cell(const Queues& all, const QueueStatus& queue, std::size_t label) {
  const QueueShare& share = queue.shares[label];
  std::vector<std::string> phrases;
  if (queue.stopped) phrases.emplace_back("STOPPED");
  if (queue.dynamic) phrases.emplace_back("made for a job");
  phrases.insert(phrases.end(), share.limits.begin(), share.limits.end());
  for (std::size_t i = 0; i < all.resource_names.size(); ++i) {
    const std::size_t kind = Resource::kFirstNamed + i;
    if (share.maximum[kind] >= all.labels[label].capacity[kind]) continue;
    const std::string& name = all.resource_names[i];
    phrases.push_back(name == kGpuName ? "at most " + format_gpus(share.maximum[kind])
                                       : fmt::format("at most {} {}", share.maximum[kind], name));
  }
  return joined(phrases);
}

std::string heading(const Queues& all, std::size_t index) {
  const control::LabelStatus& label = all.labels[index];
  std::string subject = fmt::format("{} policy", all.policy);
  if (index > 0) {
    subject =
        fmt::format("{} label {}", label.exclusive ? "exclusive" : "shared", printable(label.name));
  } else if (all.labels.size() > 1) {
    subject += ", nodes without a label";
  }
  if (label.capacity == Resource{}) return subject + ": no nodes in service\n";
  return fmt::format("{}: {}\n", subject, size_text(label.capacity, all.resource_names));
}

std::string indented_name(std::string_view path) {
  const auto depth = static_cast<std::size_t>(std::ranges::count(path, '.'));
  return std::string(2 * depth, ' ').append(path.substr(path.rfind('.') + 1));
}

std::string tree_text(const Queues& all, std::size_t label, bool with_use) {
  std::vector<const QueueStatus*> shown;
  Amounts guaranteed;
  Amounts maximum;
  Amounts used;
  for (const QueueStatus& queue : all.queues) {
    const QueueShare& share = queue.shares[label];
    // Most queues have nothing to do with most labels.
    const bool apart = share.max_pct == 0 && share.guaranteed_pct == 0;
    if (label > 0 && apart && share.running + share.waiting == 0) continue;
    shown.push_back(&queue);
    guaranteed.add(share.guaranteed_pct, share.guaranteed);
    maximum.add(share.max_pct, share.maximum);
    // Tasks run on while their nodes drain.
    const Resource& in_service = all.labels[label].capacity;
    used.add(in_service == Resource{} ? std::nullopt
                                      : std::optional(100 * dominant_share(share.used, in_service)),
             share.used);
  }
  if (shown.empty()) return heading(all, label) + "no queue has a share of them\n";
  std::vector<Table::Column> columns{{"QUEUE"}, {"GUARANTEED", kRight}, {"MAXIMUM", kRight}};
  if (with_use) {
    columns.insert(columns.end(), {{"USED", kRight}, {"RUN", kRight}, {"WAIT", kRight}});
  }
  columns.push_back({"LIMITS"});
  Table table(std::move(columns));
  for (std::size_t row = 0; row < shown.size(); ++row) {
    const QueueShare& share = shown[row]->shares[label];
    std::vector<std::string> cells{indented_name(shown[row]->path), guaranteed.cell(row),
                                   maximum.cell(row)};
    if (with_use) {
      cells.insert(cells.end(), {share.running > 0 ? used.cell(row) : "-",
                                 std::to_string(share.running), std::to_string(share.waiting)});
    }
    cells.push_back(limits_cell(all, *shown[row], label));
    table.add(std::move(cells));
  }
  return heading(all, label) + table.text();
}

}  // namespace

std::string queues_text(const Queues& queues, bool with_use) {
  std::string text;
  for (std::size_t label = 0; label < queues.labels.size(); ++label) {
    text += (label > 0 ? "\n" : "") + tree_text(queues, label, with_use);
  }
  return text;
}

std::string reloaded_text(const control::Reloaded& reloaded) {
  std::string text = fmt::format("reloaded the {} policy's queues from {}\n", reloaded.policy,
                                 printable(reloaded.folder));
  const auto list = [&](std::string_view what, const std::vector<std::string>& paths) {
    if (paths.empty()) return;
    text += fmt::format("{}: {}\n", what, printable(joined(paths, kMostListed)));
  };
  list("added", reloaded.added);
  list("changed", reloaded.changed);
  list("removed", reloaded.removed);
  if (reloaded.added.empty() && reloaded.changed.empty() && reloaded.removed.empty()) {
    text +=
        "'bobbin queues' shows no change; ACLs, mappings and the like are as the files now say\n";
  }
  return text;
}

}  // namespace bobbin::cli
