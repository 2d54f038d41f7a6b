// What the server writes down as jobs run, whichever door they came through, and who waits to hear
// that one has ended. It owns the store. On the event loop's thread.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "scheduler/store/dependencies.h"
#include "scheduler/store/store.h"
#include "tools/server/machine.h"
#include "tools/server/remover.h"

namespace bobbin {

// All that is needed to store a try's result. It travels with the task, so a later server has it
// too, and is a stored record (core/channel/stored.h).
struct TryNote {
  static constexpr std::string_view kTag = "try";

  std::string tag{kTag};
  std::string item;
  Stamp started{};
  Resource size;
  Duration time_limit{};
  AskId ask;
  std::uint32_t round = 0;
  UserId user;
  std::uint64_t folder = 0;
  Digest identity;
  BOBBIN_FIELDS(tag, item, started, size, time_limit, ask, round, user, folder, identity)

  // Nothing if it is another door's.
  static std::optional<TryNote> of(const Survivor& task);
};

inline std::uint64_t folder_key(std::string_view directory) { return digest_of(directory).low; }

class Books {
 public:
  // With so many writes unstored, nothing new starts: some tens of megabytes here and in the
  // launchers.
  static constexpr std::size_t kMaxUnstored = 50'000;

  struct Listener {
    std::function<void(const store::Changed&)> changed;  // others may have become ready too
    std::function<void()> damaged;
  };

  Books(EventLoop& loop, Machine& machine) : loop_(loop), machine_(machine) {}
  // Opens the store in the folder `state`.
  Status load(const std::string& state, Listener listener);
  // Ends recovery. From then on, jobs are forgotten `keep` after their end.
  void start(Duration keep);
  // Removes the states of private servers under `base` that have not been used for that long.
  void sweep_private_states(const std::string& base);
  // Commits what it can, and nothing afterwards. Returns whether submitted jobs are left to run.
  bool shut();

  store::Store& store() { return *store_; }
  [[nodiscard]] std::vector<std::string> warnings() const;
  // Why nothing may start now, or empty.
  [[nodiscard]] std::string overload() const;
  [[nodiscard]] bool overloaded() const { return store_->backlog() >= kMaxUnstored; }
  // Of a submitted job.
  [[nodiscard]] std::string log_dir(AppId job) const;

  void open(const control::JobInfo& job) { open(store::StoredJob{job}); }
  void open(const store::StoredJob& job);
  void started(AppId job, Stamp when);
  // So that the next server ends it, if this one does not live to.
  void cancelling(AppId job, const std::string& why);
  void progressed(AppId job, const am::Progress& tasks);
  void launched(const TryNote& note);
  void record(AppId job, const control::TryRecord& ended);
  void record(AppId job, TaskTry task, TryNote note, const TaskExit& exit);
  // See store::end_job.
  void close(const control::JobInfo& job, bool revivable = false);
  // For what other calls of the store have changed.
  void announce(const store::Changed& changed);

  // A job that has ended, until that is committed.
  [[nodiscard]] const control::JobInfo* closing(AppId job) const;
  // Calls `then` once the job has ended, or the server stops.
  void await(AppId job, store::Store::Then<control::JobInfo> then);
  void dismiss_waiters(const Error& why);

 private:
  std::function<void()> settling();
  void on_health(const Status& health);
  void tell_waiters(const control::JobInfo& job);
  void expire();

  EventLoop& loop_;
  Machine& machine_;
  Listener listener_;
  std::string state_;
  std::vector<std::string> warnings_;
  Duration keep_{};
  std::optional<std::uint64_t> settled_;  // exits; unset during recovery
  std::unordered_map<AppId, control::JobInfo> closing_;
  std::multimap<AppId, store::Store::Then<control::JobInfo>> waiters_;
  Timer expiry_{loop_, [this] { expire(); }};
  Remover remover_;
  std::unique_ptr<store::Store> store_;
};

}  // namespace bobbin
