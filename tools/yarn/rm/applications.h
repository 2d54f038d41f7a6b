// All applications of the YARN door: it admits them, hands them their notices, and remembers the
// last that ended. On the event loop's thread.
#pragma once

#include "tools/yarn/rm/application.h"
#include "tools/yarn/rm/cluster.h"
#include "tools/yarn/rm/users.h"

namespace bobbin::yarn {

class Applications final : public Cluster {
 public:
  // Ids that have been given out and not yet used, for each user of a shared server. Beyond it,
  // the oldest lapses.
  static constexpr std::size_t kMaxPromised = 100'000;
  // Hadoop's own limits on an application's tags.
  static constexpr std::size_t kMaxTags = 10;
  static constexpr std::size_t kMaxTagBytes = 100;

  explicit Applications(Context& context) : context_(context), users_(context) {}

  Context& context() { return context_; }
  Users& users() { return users_; }
  // Null if it is unknown.
  [[nodiscard]] Application* get(AppId id) const;
  [[nodiscard]] Result<Application*> get(const ApplicationKey& key) const;
  Result<Application*> to_change(const std::string& user, const ApplicationKey& key);
  // Those that have not concluded.
  [[nodiscard]] const std::map<AppId, Application*>& live() const { return live_; }

  // Takes over those of earlier servers, with the containers that still run. Only while the
  // scheduler is paused.
  void recover(Ledger::Contents contents);

  // Returns whether it was about one of these.
  bool hear(const Notice& notice);
  void flush();
  // Calls `then` at the end of the first turn in which `condition` holds.
  void when(std::function<bool()> condition, std::function<void()> then);

  [[nodiscard]] Millis started() const override { return context_.identity.started; }
  [[nodiscard]] const std::string& own_user() const override { return users_.own_name(); }
  [[nodiscard]] const std::string& root() const override { return context_.root; }
  [[nodiscard]] const Kinds& types() const override { return context_.types(); }
  [[nodiscard]] Resource smallest() const override;
  [[nodiscard]] Resource largest(const std::string& queue = {}) const override;
  [[nodiscard]] std::string tracking_url(const ApplicationKey& key) const override {
    return context_.tracking_url(key);
  }
  void refresh(std::function<void()> then) override;
  [[nodiscard]] std::vector<NodeRecord> nodes() const override;
  [[nodiscard]] control::Queues queues() const override { return context_.premises.queues(); }
  [[nodiscard]] std::vector<const ApplicationRecord*> applications() const override;
  [[nodiscard]] Result<const ApplicationRecord*> find(const ApplicationKey& key) const override;
  [[nodiscard]] bool may_view(const std::string& user, const ApplicationRecord& app) override {
    return users_.may(user, Users::Access::kView, app);
  }
  ApplicationKey new_application(const std::string& user) override;
  Status submit(const std::string& user, Submission submission) override;
  void when_stored(std::function<void()> then) override {
    context_.ledger.after([then = std::move(then)](const Status&) { then(); });
  }
  Result<bool> kill(const std::string& user, const ApplicationKey& key,
                    const std::string& why) override;
  Status move(const std::string& user, const ApplicationKey& key,
              const std::string& queue) override;
  Result<std::int32_t> prioritize(const std::string& user, const ApplicationKey& key,
                                  std::int32_t priority) override;

 private:
  Status complete(Submission& submission) const;
  std::set<AppId>& promised_to(const std::string& user);
  Application& add(ApplicationRecord record, const Standing& standing);
  Application& enter(ApplicationRecord record, const Standing& standing);
  Applicant applicant_of(const ApplicationRecord& record);
  void admit(Application& app);
  void schedule(Application& app);
  [[nodiscard]] bool has_room_for(const Demand& master) const;
  void admit_held();
  void forget_oldest();

  Context& context_;
  Users users_;
  // By the only user who may use them. Anybody may use those of "".
  std::map<std::string, std::set<AppId>> promised_;
  std::map<AppId, std::unique_ptr<Application>> all_;
  std::map<AppId, Application*> live_;
  std::deque<AppId> held_;    // back from the scheduler
  bool review_held_ = false;  // they, or the room for them, may have changed
  std::deque<AppId> concluded_;
  std::set<AppId> stirred_;
  std::list<std::pair<std::function<bool()>, std::function<void()>>> waiters_;
};

}  // namespace bobbin::yarn
