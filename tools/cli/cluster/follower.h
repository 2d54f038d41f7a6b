// Follows a submitted array to its end: takes the elements' reports from the spool, asks squeue
// about those that fall silent, and cancels them. What the user sees is left to watch_array().
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/cluster/slurm.h"
#include "tools/cli/cluster/spool.h"
#include "tools/cli/cluster/tally.h"

namespace bobbin::cli::cluster {

class Follower {
 public:
  // Hears of each try that has ended, and of the file with its output, if it has any.
  using Listener =
      std::function<void(const Report::Try&, const std::shared_ptr<const std::string>& file)>;

  Follower(const Spool& spool, SlurmJob job, Tally tally, batch::Halt halt)
      : spool_(spool),
        job_(std::move(job)),
        tally_(std::move(tally)),
        halt_(halt),
        gone_since_(tally_.elements(), kNever) {}

  // Does what is due, and returns when to call again. `interrupt` cuts Slurm's commands short.
  Instant step(const Listener& listener, int interrupt);
  // The next step runs scancel.
  void cancel();

  [[nodiscard]] bool over() const { return tally_.all_done(); }
  [[nodiscard]] std::uint64_t id() const { return job_.id; }
  Tally& tally() { return tally_; }
  [[nodiscard]] bool halted() const { return halted_; }
  // Slurm's reason, while no element has started or runs.
  [[nodiscard]] const std::string& waits_for() const { return waits_for_; }
  // Why squeue did not answer the last time, if it did not.
  [[nodiscard]] const std::string& silence() const { return silence_; }
  // Why it could not go on, or could not cancel.
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }

 private:
  enum class Stopping : std::uint8_t { kNo, kWaiting, kAll };

  Status take_reports(const Listener& listener);
  void stop(Stopping how);
  void send_cancel(const Listener& listener, int interrupt);
  void ask_squeue(int interrupt);
  Instant close_the_gone(const Listener& listener);
  void close(std::uint32_t element, const std::optional<std::string>& cause,
             const Listener& listener);
  [[nodiscard]] std::string cause_of(std::uint32_t element) const;

  const Spool& spool_;
  SlurmJob job_;
  Tally tally_;
  batch::Halt halt_;
  std::vector<Instant> gone_since_;  // when squeue first showed each element as ended
  Survey survey_;

  Instant began_ = now();
  Instant calm_since_ = began_;  // from which the pauses between calls of squeue grow
  Instant surveyed_ = began_;
  Stopping stopping_ = Stopping::kNo;
  Stopping sent_ = Stopping::kNo;
  std::uint32_t refusals_ = 0;  // by scancel or, after it, squeue
  bool halted_ = false;
  std::string waits_for_;
  std::string silence_;
  std::optional<Error> failure_;
};

}  // namespace bobbin::cli::cluster
