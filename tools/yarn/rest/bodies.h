// The JSON that clients send, as checked values. As in Hadoop, a number or a truth may be written
// as a string, a list of one as its item, and unknown members are ignored. An Error names the
// member.
#pragma once

#include "tools/yarn/rm/kinds.h"
#include "tools/yarn/rm/records.h"

namespace bobbin::yarn::rest {

struct StateChange {
  std::string state;
  std::string diagnostics;
};

Result<Submission> read_submission(std::string_view body, const Kinds& types);
Result<StateChange> read_state_change(std::string_view body);
Result<std::string> read_queue(std::string_view body);
Result<std::int32_t> read_priority(std::string_view body);

}  // namespace bobbin::yarn::rest
