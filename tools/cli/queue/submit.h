// `bobbin submit`, and `bobbin am`: the AM that the server starts for a job so submitted.
#pragma once

#include <span>
#include <string>

namespace bobbin::cli {

int submit_command(std::span<const std::string> arguments);
// Its standard input is its connection to the server.
int master_command(std::span<const std::string> arguments);

}  // namespace bobbin::cli
