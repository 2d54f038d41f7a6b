// The ResourceManager as its clients see it, by RPC or REST. Every Error has a Fault. On the event
// loop's thread. A record that is returned lasts until control goes back to the loop.
#pragma once

#include <functional>

#include "tools/yarn/net/fault.h"
#include "tools/yarn/rm/kinds.h"
#include "tools/yarn/rm/records.h"

namespace bobbin::yarn {

// In every call, `user` is the name that the client claims.
class Cluster {
 public:
  virtual ~Cluster() = default;

  [[nodiscard]] virtual Millis started() const = 0;  // the cluster's part of every id
  [[nodiscard]] virtual const std::string& own_user() const = 0;
  [[nodiscard]] virtual const std::string& root() const = 0;  // of its Workspaces
  [[nodiscard]] virtual const Kinds& types() const = 0;
  // Of a container, in `queue` or anywhere.
  [[nodiscard]] virtual Resource smallest() const = 0;
  [[nodiscard]] virtual Resource largest(const std::string& queue = {}) const = 0;
  // "http://127.0.0.1:8088/proxy/application_1700000000000_0001/"
  [[nodiscard]] virtual std::string tracking_url(const ApplicationKey& key) const = 0;

  // Calls `then` from a later turn, when the nodes', queues' and applications' figures are fresh.
  virtual void refresh(std::function<void()> then) = 0;
  [[nodiscard]] virtual std::vector<NodeRecord> nodes() const = 0;  // by NodeId
  [[nodiscard]] virtual control::Queues queues() const = 0;
  // Oldest first.
  [[nodiscard]] virtual std::vector<const ApplicationRecord*> applications() const = 0;
  [[nodiscard]] virtual Result<const ApplicationRecord*> find(const ApplicationKey& key) const = 0;
  [[nodiscard]] virtual bool may_view(const std::string& user, const ApplicationRecord& app) = 0;

  virtual ApplicationKey new_application(const std::string& user) = 0;
  // Submitting again does nothing. As in YARN, one that its queue rejects is FAILED and no Error.
  virtual Status submit(const std::string& user, Submission submission) = 0;
  // Calls `then` when a successor would know all that has been done, or the store has failed. No
  // change is acknowledged before that.
  virtual void when_stored(std::function<void()> then) = 0;
  // Returns whether it has ended by now.
  virtual Result<bool> kill(const std::string& user, const ApplicationKey& key,
                            const std::string& why) = 0;
  virtual Status move(const std::string& user, const ApplicationKey& key,
                      const std::string& queue) = 0;
  // Returns the priority that it gets.
  virtual Result<std::int32_t> prioritize(const std::string& user, const ApplicationKey& key,
                                          std::int32_t priority) = 0;
};

}  // namespace bobbin::yarn
