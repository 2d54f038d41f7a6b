// `bobbin run`: hosts the batch AM in the command itself, until its tasks have ended.
#pragma once

#include <span>
#include <string>

namespace bobbin::cli {

// Takes the words after `run`, and returns the exit status.
int run_command(std::span<const std::string> arguments);

struct RunOptions;
int run_options(const RunOptions& options);

}  // namespace bobbin::cli
