// Which applications may be granted anything. Each must get past max-parallel-apps, and then past
// the limits on what a leaf's AMs, and one user's among them, may take.
#pragma once

#include "scheduler/policy/capacity/books.h"

namespace bobbin::capacity {

// The limits on AMs under one label.
Resource queue_am_limit(const Books& books, const Queue& leaf, LabelId label);
Resource user_am_limit(const Books& books, const Queue& leaf, const User& user, LabelId label);

class Activation {
 public:
  explicit Activation(Books& books) : books_(books) {}

  // One that is moved keeps the right to run that it had.
  void join(const AppShare& share);
  void leave(App& app, bool moved);
  void reprioritize(App& app);
  // After a change of the rules or of the cluster.
  void review();

  // The queue whose max-parallel-apps keeps it parked, or null.
  [[nodiscard]] static const Queue* crowded_queue(const App& app);
  [[nodiscard]] std::int32_t parallel_limit(std::string_view user) const;

 private:
  [[nodiscard]] bool may_run(const App& app) const;
  void unpark(App& app);
  void unpark_all();
  void count_running(const App& app, int sign);
  void activate_pending(Queue& leaf);
  void activate(App& app);
  void set_stage(App& app, App::Stage stage);

  Books& books_;
  std::vector<App*> parked_;  // by id
  ByUser<std::int32_t> running_;
};

}  // namespace bobbin::capacity
