#include "tools/cli/cluster/ledger.h"

#include <fmt/core.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <utility>

#include "core/base/wall_clock.h"

namespace bobbin::cli::cluster {
namespace {

// A task is its user's, also in a folder that a group shares.
std::string ledger_prefix() { return fmt::format("results.{}.", ::geteuid()); }

}  // namespace

// A line is "TIME IDENTITY +" or "TIME IDENTITY -". One that a crash cut short lacks its sign.
void Ledger::add(const Digest& task, bool succeeded) {
  unwritten_ += fmt::format("{} {:016x}{:016x} {}\n", stamp().count(), task.high, task.low,
                            succeeded ? '+' : '-');
}

void Ledger::follow(const std::vector<batch::EndedTry>& tries) {
  if (tries.empty()) return;
  if (!followed_) followed_ = read();
  if (followed_->empty()) return;
  for (const batch::EndedTry& ended : tries) {
    if (ended.verdict == batch::Verdict::kSkipped || !followed_->contains(ended.identity)) continue;
    add(ended.identity, ended.verdict == batch::Verdict::kSucceeded);
  }
  (void)flush();  // a folder that cannot be written is no reason to fail a run that needs none
}

Status Ledger::flush() {
  if (unwritten_.empty()) return {};
  const std::string lines = std::exchange(unwritten_, {});
  if (!file_) {
    path_ = fmt::format("{}/{}XXXXXX", folder_, ledger_prefix());
    file_ = Fd(::mkostemp(path_.data(), O_CLOEXEC));
    if (!file_) return os_error("make a file in", folder_);
  }
  return write_all(file_.get(), lines, path_);
}

std::map<Digest, bool> Ledger::read() const {
  std::map<Digest, std::pair<std::int64_t, bool>> latest;
  std::error_code failure;
  for (std::filesystem::directory_iterator file(folder_, failure), end; !failure && file != end;
       file.increment(failure)) {
    if (!file->path().filename().string().starts_with(ledger_prefix())) continue;
    std::ifstream lines(file->path());
    for (std::string line; std::getline(lines, line);) {
      std::int64_t time = 0;
      Digest task;
      char sign = 0;
      if (std::sscanf(line.c_str(), "%19" SCNd64 " %16" SCNx64 "%16" SCNx64 " %c", &time,
                      &task.high, &task.low, &sign) != 4) {
        continue;
      }
      if (auto& known = latest[task]; time >= known.first) known = {time, sign == '+'};
    }
  }
  std::map<Digest, bool> results;
  for (const auto& [task, known] : latest) results.emplace_hint(results.end(), task, known.second);
  return results;
}

std::vector<Digest> Ledger::successes(std::vector<Digest> local) const {
  const std::map<Digest, bool> known = read();
  if (known.empty()) return local;
  std::erase_if(local, [&](const Digest& task) { return known.contains(task); });
  for (const auto& [task, succeeded] : known) {
    if (succeeded) local.push_back(task);
  }
  std::ranges::sort(local);
  return local;
}

}  // namespace bobbin::cli::cluster
