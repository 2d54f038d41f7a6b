// Answers about jobs: what the store has, brought up to date by what the server holds. On the event
// loop's thread. Figures of running jobs are those of the last survey.
#pragma once

#include "tools/server/jobs.h"

namespace bobbin {

class Records {
 public:
  template <class T>
  using Then = store::Store::Then<T>;

  Records(Books& books, Jobs& jobs) : books_(books), jobs_(jobs) {}

  void find(AppId id, Then<control::JobInfo> then);
  void page(const control::PageJobs& which, Then<control::Jobs> then);
  void overview(const control::Overview& which, Then<control::Jobs> then);
  void tries(const control::ListTries& which, Then<control::Tries> then);
  void successes(const control::ListSuccesses& which, UserId user, Then<control::Successes> then);
  void order(AppId id, UserId user, Then<control::Note> then);

 private:
  void freshen(control::JobInfo& job) const;
  void list(store::Store::Question<control::Jobs> question, Then<control::Jobs> then);

  Books& books_;
  Jobs& jobs_;
};

// Leaves what every user of a shared server may see.
void redact(control::JobInfo& job);
void redact(control::Tries& tries);

}  // namespace bobbin
