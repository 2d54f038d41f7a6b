// Whether a queue takes a job, and with which priority. Each refusal names the setting that
// decides.
#pragma once

#include "scheduler/policy/capacity/model.h"

namespace bobbin::capacity {

struct Destination {
  QueueId leaf;
  std::optional<Model> grown;  // if the tree had to change for it
};

// By the mappings, or else by the name that the job gives.
Result<Destination> find_destination(const Model& model, const Applicant& applicant,
                                     const Census& census);
// A leaf that is there already.
Result<QueueId> find_leaf(const Model& model, std::string_view name);

// Its ACLs, its state and its counts of jobs.
Status check_entry(const Model& model, QueueId leaf, const Person& user, const Census& census);

Result<std::int32_t> priority_in(const Model& model, QueueId leaf, const Person& user,
                                 std::optional<std::int32_t> asked);

}  // namespace bobbin::capacity
