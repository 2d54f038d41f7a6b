// Command lines as Slurm's programs read them, and how ours speak.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"

namespace bobbin::slurm {

using Words = std::span<const std::string>;

enum class Takes : std::uint8_t { kNothing, kValue, kOptionalValue };

struct Syntax {
  const char* name;
  char letter = 0;
  Takes takes = Takes::kValue;
};

struct Option {
  std::string name;  // the long one, in full
  std::string value;
  std::string origin;  // such as "job.sh line 3"; empty on the command line

  // "--time=5"
  [[nodiscard]] std::string word() const;
  // The error, with this option and its origin in front.
  [[nodiscard]] Error blame(const Error& error) const;
};

struct CommandLine {
  std::vector<Option> options;
  std::vector<std::string> operands;

  // The last value given.
  [[nodiscard]] std::optional<std::string> find(std::string_view name) const;
  // Every value given, parted at commas.
  [[nodiscard]] std::vector<std::string> list(std::string_view name) const;
};

// Options may follow operands only if `mixed`. Long names may be shortened. --help, --usage and
// --version are always known.
Result<CommandLine> parse_command_line(Words words, std::span<const Syntax> known, bool mixed);
// Answers those three, if one was given.
std::optional<int> answer_help(const CommandLine& line, std::string_view usage,
                               std::span<const Syntax> honoured);

// Without empty parts.
std::vector<std::string> split(std::string_view text, std::string_view separators);
std::string upper_case(std::string_view text);
// Digits alone.
std::optional<std::uint64_t> parse_number(std::string_view text);

// `name` must outlive the process's messages.
void speak_as(std::string_view name);
// "sbatch: error: what; remedy" on standard error. Returns Slurm's exit status for that.
int complain(const Error& error);
void caution(std::string_view text);
// On standard output.
Result<int> answer(std::string_view text);

}  // namespace bobbin::slurm
