// A scheduler's configuration, checked: its queues, who may use which, and the policy that shares
// the machine among them. Rules never change, so any thread may read them. A reload, or a queue
// that is created for a job, makes a successor.
//
// What this class does by default is what bobbin.toml's own policies need.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/result.h"
#include "scheduler/policy/policy.h"
#include "scheduler/policy/queue_tree.h"

namespace bobbin {

struct Label {
  std::string name;
  bool exclusive = true;  // if not, asks without a label may borrow its idle nodes

  friend bool operator==(const Label&, const Label&) = default;
};

// Of the nodes in service.
struct ClusterSize {
  Resource total;
  Resource largest_node;           // in each kind
  std::vector<Resource> by_label;  // one for each of Rules::labels()
};

struct Person {
  UserId id;
  std::string name;
  std::vector<std::string> groups;  // the primary one first
};

struct Applicant {
  Person user;
  std::string queue;  // as asked for; may be empty
  std::string job_name;
  std::optional<std::int32_t> priority;
};

// What a door knows of the present, for the rules that depend on it.
class Census {
 public:
  [[nodiscard]] virtual const ClusterSize& cluster() const = 0;
  // Applications that have not ended, in a queue or below it.
  [[nodiscard]] virtual std::size_t apps(QueueId queue) const = 0;
  [[nodiscard]] virtual std::size_t apps(QueueId queue, std::string_view user) const = 0;

 protected:
  ~Census() = default;
};

class Rules;
using SharedRules = std::shared_ptr<const Rules>;

struct Placement {
  SharedRules rules;  // those that were asked, or a successor that has the queue
  QueueId queue;
  std::int32_t priority = 0;
};

// A queue's due under one label, as `bobbin queues` shows it.
struct QueueBounds {
  Resource guaranteed;
  Resource maximum;
  double guaranteed_pct = 0;  // of the label's nodes
  double max_pct = 100;
  bool stopped = false;
  bool dynamic = false;  // it was created for a job
  // Its order and its other limits that are in force, as short phrases: "fair", "10 jobs at once".
  std::vector<std::string> limits;
  std::string maximum_setting;  // the name of the setting that gives it a maximum of its own
};

class Rules : public std::enable_shared_from_this<Rules> {
 public:
  struct Common {
    std::string policy;  // "capacity"
    QueueTree queues;
    std::vector<Label> labels{{}};            // by LabelId; the first has no name
    std::vector<std::string> resource_names;  // of Resource's named kinds
    std::vector<std::string> warnings;        // each with its file and line
    Duration heartbeat = std::chrono::seconds(1);
  };

  explicit Rules(Common common) : common_(std::move(common)) {}
  virtual ~Rules() = default;

  [[nodiscard]] const Common& common() const { return common_; }
  [[nodiscard]] const QueueTree& queues() const { return common_.queues; }
  [[nodiscard]] const std::vector<Label>& labels() const { return common_.labels; }

  // The policy may refer to these rules until it adopts others.
  [[nodiscard]] virtual std::unique_ptr<Policy> make_policy() const = 0;

  // Where a new application goes, or why it is rejected: mappings, ACLs, states and counts.
  [[nodiscard]] virtual Result<Placement> place(const Applicant& applicant,
                                                const Census& census) const;
  // The same for an application of `owner`'s that is moved to a queue by name.
  [[nodiscard]] virtual Result<Placement> move(const Applicant& owner, QueueId from,
                                               const Census& census) const;
  // The priority that it gets when it asks for `priority`, or why it may not change.
  [[nodiscard]] virtual Result<std::int32_t> prioritize(const Person& owner, QueueId queue,
                                                        std::int32_t priority) const;
  // Whether applications' priorities play a part in the order of `leaf`.
  [[nodiscard]] virtual bool heeds_priority(QueueId /*leaf*/) const {
    return common_.policy == "share";
  }
  // Whether `user` may move or change others' applications in `queue`; with the root, also reload
  // the rules and drain nodes. A door lets the server's own user do all that without asking.
  [[nodiscard]] virtual bool administers(const Person& /*user*/, QueueId /*queue*/) const {
    return false;
  }

  // The label of an ask in `queue` that names this one, or none.
  [[nodiscard]] virtual Result<LabelId> label_for(QueueId queue,
                                                  std::optional<std::string_view> name) const;
  // Checks and rounds an ask as YARN does. Native asks are booked by demand_for() instead.
  [[nodiscard]] virtual Result<Demand> normalize(QueueId queue, const Resource& size,
                                                 const ClusterSize& cluster) const;

  // By QueueId.
  [[nodiscard]] virtual std::vector<QueueBounds> bounds(const ClusterSize& cluster,
                                                        LabelId label) const;

  // The exclusive label to whose nodes `leaf` is confined, if all queues that may use those nodes
  // are so confined; otherwise the empty label. Each such label is scheduled on its own.
  [[nodiscard]] virtual LabelId partition_of(QueueId /*leaf*/) const { return {}; }

 private:
  Common common_;
};

}  // namespace bobbin
