// What --resume knows of runs on Slurm, whose servers' stores go with their allocations. It lies in
// the tasks' own folder, which every host can see. Each process appends to a file of its own.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "am/batch/batch.h"
#include "core/base/digest.h"
#include "core/base/fd.h"

namespace bobbin::cli::cluster {

// In the tasks' folder. It holds the ledger, and the spool of each run that is going on.
inline constexpr const char* kSlurmFolder = ".bobbin-slurm";

class Ledger {
 public:
  explicit Ledger(const std::string& directory = ".") : folder_(directory + "/" + kSlurmFolder) {}

  void add(const Digest& task, bool succeeded);
  // For tries that ended on this machine: those of tasks that it knows are added and flushed, so
  // that it stays the authority on them. Costs one system call in all if there is no ledger.
  void follow(const std::vector<batch::EndedTry>& tries);
  Status flush();

  // From a server's successes, which count for the tasks that it does not know, to all. Ascending.
  [[nodiscard]] std::vector<Digest> successes(std::vector<Digest> local) const;

 private:
  // Whether each task's latest try succeeded.
  [[nodiscard]] std::map<Digest, bool> read() const;

  std::string folder_;
  std::string path_;
  Fd file_;
  std::string unwritten_;
  std::optional<std::map<Digest, bool>> followed_;
};

}  // namespace bobbin::cli::cluster
