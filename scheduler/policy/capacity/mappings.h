// The rules that choose a job's queue by its user, groups or name, in Hadoop's two notations.
#pragma once

#include "scheduler/policy/capacity/reading.h"

namespace bobbin::capacity {

Status read_mappings(const Reading& reading, Basis& basis);
// `origin` is where the text stands.
Result<std::vector<Mapping>> parse_json_mappings(const std::string& text,
                                                 const hadoop::Origin& origin);

// Refuses a target that no job could ever be placed in.
Status check_mappings(const Model& model);

// The whole path of the leaf that they choose, which may have to be created; empty if none applies.
Result<std::string> apply_mappings(const Model& model, const Applicant& applicant);

}  // namespace bobbin::capacity
