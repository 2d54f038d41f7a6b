#include "tools/cli/cluster/tally.h"

#include <algorithm>
#include <utility>

namespace bobbin::cli::cluster {

using batch::Verdict;

Tally::Tally(const Layout& layout, std::vector<TaskKey> keys, std::uint64_t total)
    : layout_(layout), keys_(std::move(keys)), ended_(keys_.size()), elements_(layout.elements) {
  counts_.total = total;
  counts_.succeeded = counts_.resumed = total - keys_.size();
}

bool Tally::is_due(const ReportName& name) const {
  if (name.element >= elements_.size() || phase(name.element) == Phase::kDone) return false;
  const ReportName& due = elements_[name.element].due;
  return name.life == due.life ? name.number == due.number
                               : name.life > due.life && name.number == 0;
}

std::vector<Report::Try> Tally::hear(const ReportName& name, Report report) {
  Standing& standing = elements_[name.element];
  if (name.life != standing.due.life) standing.stopped.clear();
  standing.due = {name.element, name.life, name.number + 1};
  standing.phase = report.end == Report::End::kCutOff ? Phase::kCutOff : Phase::kHeard;
  set_running(standing, report.running);

  std::vector<Report::Try> news;
  for (Report::Try& ended : report.tries) {
    const auto key = std::ranges::lower_bound(keys_, ended.id.key);
    if (key == keys_.end() || *key != ended.id.key || ended_[key - keys_.begin()]) continue;
    if (ended.verdict == Verdict::kStopped) standing.stopped.insert(*key);
    if (ended.verdict == Verdict::kSucceeded || ended.verdict == Verdict::kFailed) {
      ++(ended.verdict == Verdict::kSucceeded ? counts_.succeeded : counts_.failed);
      ended_[key - keys_.begin()] = true;
    }
    news.push_back(std::move(ended));
  }
  return news;
}

std::vector<Report::Try> Tally::close(std::uint32_t element,
                                      const std::optional<std::string>& cause) {
  Standing& standing = elements_[element];
  std::vector<Report::Try> news;
  for (auto at = layout_.first_of(element); at < layout_.first_of(element + 1); ++at) {
    if (ended_[at]) continue;
    ended_[at] = true;
    if (cause) {
      ++counts_.failed;
      news.push_back(
          {{keys_[at]}, Verdict::kFailed, {.reason = EndReason::kLost, .detail = *cause}});
    } else if (standing.stopped.contains(keys_[at])) {
      ++counts_.stopped;
    } else if (news.size() < standing.running) {  // tasks start in about their order
      ++counts_.stopped;
      news.push_back({{keys_[at]}, Verdict::kStopped, {.reason = EndReason::kStopped}});
    }
  }
  set_running(standing, 0);
  standing = {.phase = Phase::kDone};
  ++done_;
  return news;
}

void Tally::set_running(Standing& standing, std::uint64_t running) {
  counts_.running += running - std::exchange(standing.running, running);
}

TaskKey Tally::first_unended() {
  while (first_unended_ < ended_.size() && ended_[first_unended_]) ++first_unended_;
  return first_unended_ < keys_.size() ? keys_[first_unended_] : TaskKey{counts_.total + 1};
}

}  // namespace bobbin::cli::cluster
