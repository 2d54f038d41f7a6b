// A Cluster that is only its records: two nodes, a few queues, and what a test adds.
#pragma once

#include <algorithm>
#include <deque>

#include "tools/yarn/rm/cluster.h"

namespace bobbin::yarn {

class FakeCluster final : public Cluster {
 public:
  static constexpr Millis kStarted = 17;

  FakeCluster(EventLoop& loop, std::string root)
      : root_(std::move(root)), later_(loop, [this] {
          ++refreshes;
          for (const auto& then : std::exchange(waiting_, {})) then();
        }) {
    hadoop::ResourceTypes types;
    types.all.push_back({"yarn.io/gpu", ""});
    kinds_ = Kinds(types);
    for (std::uint32_t id = 0; id < 2; ++id) {
      const std::string host = "127.0.1." + std::to_string(id + 1);
      NodeRecord& node = all_nodes.emplace_back();
      node.address = {"node" + std::to_string(id), {host, 1}, {host, 2}, {host, 3}};
      node.status.info.capacity = Resource::of(4096, 4000);
      node.status.state = NodeState::kRunning;
    }
    const auto queue = [&](const char* path, bool leaf, double guaranteed, std::int64_t used) {
      all_queues.queues.push_back(
          {.path = path,
           .leaf = leaf,
           .shares = {
               {.guaranteed_pct = guaranteed, .max_pct = 100, .used = Resource::of(used, 0)}}});
    };
    queue("root", false, 100, 1024);
    queue("root.a", false, 50, 1024);
    queue("root.a.x", true, 25, 1024);
    queue("root.ab", true, 50, 0);
  }

  // A running application of ann's, whose AM has a container on the first node.
  ApplicationRecord& add(const std::string& title) {
    ApplicationRecord& app = apps.emplace_back();
    app.submission = {.key = new_application("ann"), .name = title};
    app.user = "ann";
    app.queue = "root.a.x";
    app.state = PublicState::kRunning;
    app.submitted = static_cast<Millis>(apps.size()) * 1000;
    const AttemptKey attempt{app.key(), 1};
    const ContainerRecord master{
        .key = {attempt, 1}, .size = Resource::of(1024, 1000), .created = 1, .started = true};
    app.attempts.push_back({.key = attempt, .state = AttemptState::kRunning, .master = master});
    app.containers[master.key] = master;
    return app;
  }

  [[nodiscard]] Millis started() const override { return kStarted; }
  [[nodiscard]] const std::string& own_user() const override { return user_; }
  [[nodiscard]] const std::string& root() const override { return root_; }
  [[nodiscard]] const Kinds& types() const override { return kinds_; }
  [[nodiscard]] Resource smallest() const override { return Resource::of(128, 1000); }
  [[nodiscard]] Resource largest(const std::string&) const override {
    return Resource::of(4096, 4000);
  }
  [[nodiscard]] std::string tracking_url(const ApplicationKey& key) const override {
    return "http://127.0.0.1:8088/proxy/" + key.text() + "/";
  }
  void refresh(std::function<void()> then) override {
    waiting_.push_back(std::move(then));
    later_.arm(now());
  }
  [[nodiscard]] std::vector<NodeRecord> nodes() const override { return all_nodes; }
  [[nodiscard]] control::Queues queues() const override { return all_queues; }
  [[nodiscard]] std::vector<const ApplicationRecord*> applications() const override {
    std::vector<const ApplicationRecord*> all;
    all.reserve(apps.size());
    for (const ApplicationRecord& app : apps) all.push_back(&app);
    return all;
  }
  [[nodiscard]] Result<const ApplicationRecord*> find(const ApplicationKey& key) const override {
    const auto found = std::ranges::find(apps, key, &ApplicationRecord::key);
    if (found == apps.end()) return fault(Fault::kApplicationNotFound, "no " + key.text());
    return &*found;
  }
  [[nodiscard]] bool may_view(const std::string& user, const ApplicationRecord& app) override {
    return user == app.user;
  }

  void when_stored(std::function<void()> then) override { then(); }
  ApplicationKey new_application(const std::string&) override { return {kStarted, {++last_}}; }
  Status submit(const std::string& user, Submission submission) override {
    apps.push_back({.submission = std::move(submission), .user = user});
    return {};
  }
  // It takes two calls.
  Result<bool> kill(const std::string& user, const ApplicationKey& key,
                    const std::string& why) override {
    ApplicationRecord* app = BOBBIN_TRY(own(user, key));
    if (std::exchange(app->diagnostics, why) == why) app->state = PublicState::kKilled;
    return app->ended();
  }
  Status move(const std::string& user, const ApplicationKey& key,
              const std::string& queue) override {
    if (queue != "ab") return Error{"no queue " + queue};
    BOBBIN_TRY(own(user, key))->queue = "root." + queue;
    return {};
  }
  Result<std::int32_t> prioritize(const std::string& user, const ApplicationKey& key,
                                  std::int32_t priority) override {
    return BOBBIN_TRY(own(user, key))->priority = std::min(priority, 5);
  }

  std::deque<ApplicationRecord> apps;
  std::vector<NodeRecord> all_nodes;
  control::Queues all_queues{.policy = "capacity",
                             .labels = {{"", true, Resource::of(8192, 8000)}}};
  int refreshes = 0;

 private:
  Result<ApplicationRecord*> own(const std::string& user, const ApplicationKey& key) {
    ApplicationRecord& app = *std::ranges::find(apps, key, &ApplicationRecord::key);
    if (user != app.user) return fault(Fault::kAccessControl, user + " may not");
    return &app;
  }

  std::string root_;
  std::string user_ = "ann";
  Kinds kinds_;
  std::uint64_t last_ = 0;
  std::vector<std::function<void()>> waiting_;
  Timer later_;
};

}  // namespace bobbin::yarn
