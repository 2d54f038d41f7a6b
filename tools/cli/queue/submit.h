// `bobbin submit`, and `bobbin am`: the AM that the server starts for a job so submitted.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "tools/cli/run/options.h"

namespace bobbin::cli {

// Sees a job just before it is handed over, and may change it.
using Amend = std::function<void(control::Deposit&, batch::WorkOrder&)>;
// The job's id, or 0 if there were no items.
Result<AppId> submit_job(RunOptions options, const Amend& amend = {});

int submit_command(std::span<const std::string> arguments);
// Its standard input is its connection to the server.
int master_command(std::span<const std::string> arguments);

}  // namespace bobbin::cli
