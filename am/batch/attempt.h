// One attempt at a submitted job: the batch AM, given just the tasks that earlier attempts have
// left and that the job it follows has let through. Like Batch, it has no I/O, and its host passes
// it the server's messages.
#pragma once

#include <deque>
#include <set>

#include "am/batch/plan.h"
#include "am/batch/work_order.h"

namespace bobbin::batch {

class Attempt final : private TaskSource {
 public:
  struct Terms {
    WorkOrder order;
    std::string script;  // the path of its copy
    AppId follows;
    std::uint32_t max_running = 0;
  };

  // `plan` has its machine and all its items.
  Attempt(Plan plan, Terms terms);
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;

  void hear(const am::FromServer& message);
  Batch& batch() { return batch_; }

 private:
  struct Range {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
  };

  std::optional<Task> next() override;
  Task take(TaskKey key) override;
  [[nodiscard]] bool exhausted() const override;
  [[nodiscard]] std::uint64_t known() const override { return plan_.known(); }

  [[nodiscard]] const am::Recalled* past_of(std::uint64_t key) const;
  [[nodiscard]] std::uint32_t failures_of(const am::Recalled& past) const;
  [[nodiscard]] bool has_failed(const am::Recalled& past) const;
  [[nodiscard]] bool is_settled(const am::Recalled& past) const;
  void let_through(Range range);
  void credit();

  Plan plan_;
  Terms terms_;
  std::vector<am::Recalled> past_;  // ascending
  std::set<std::uint64_t> adopted_;
  std::deque<Range> open_;                          // to be given out
  std::map<std::uint64_t, std::uint64_t> unheard_;  // ranges of which the parent has not spoken
  bool parent_ended_ = false;
  bool anew_ = false;  // a gang, of which those that have succeeded must meet the others again
  Batch batch_;
};

}  // namespace bobbin::batch
