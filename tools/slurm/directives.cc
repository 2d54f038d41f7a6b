#include "tools/slurm/directives.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "tools/slurm/request.h"

namespace bobbin::slurm {
namespace {

constexpr std::string_view kDirectiveMark = "#SBATCH";

Status check_text(std::string_view script) {
  if (script.empty()) return Error{"it is empty"};
  if (script.starts_with("\xEF\xBB\xBF")) {
    return Error{"it starts with a byte order mark", "save it as UTF-8 without one"};
  }
  if (script.find('\0') != std::string_view::npos) {
    return Error{"it is a program, or text in UTF-16", "give a program with --wrap"};
  }
  if (script.find("\r\n") != std::string_view::npos) {
    return Error{"it has DOS line endings (CRLF)", "convert it with dos2unix"};
  }
  if (script.starts_with("#!")) return {};
  return Error{"its first line names no interpreter", "start it with #!/bin/bash"};
}

// Unlike a shell's, a backslash escapes within either kind of quotes, and # starts a comment within
// a word.
Result<std::vector<std::string>> directive_words(std::string_view line) {
  std::vector<std::string> words;
  bool within = false;
  char quote = 0;
  for (std::size_t at = 0; at < line.size() && (quote != 0 || line[at] != '#'); ++at) {
    const char c = line[at];
    if (quote == 0 && (c == ' ' || c == '\t')) {
      within = false;
      continue;
    }
    if (!std::exchange(within, true)) words.emplace_back();
    if (c == '\\') {
      if (++at == line.size()) return Error{"it ends in a backslash", "start a new #SBATCH line"};
      words.back() += line[at];
    } else if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = c == quote ? '\0' : c;
    } else {
      words.back() += c;
    }
  }
  if (quote == 0) return words;
  return Error{fmt::format("a {} is not closed", quote), "close it, or put a backslash before it"};
}

Result<std::vector<Option>> directive_options(std::string_view text) {
  const auto words = BOBBIN_TRY(directive_words(text));
  CommandLine line = BOBBIN_TRY(parse_command_line(words, syntax_of(Program::kSbatch), false));
  if (line.operands.empty()) return std::move(line.options);
  return Error{fmt::format("'{}' is not an option", line.operands.front()),
               "put a value with spaces in quotes, and # before a comment"};
}

}  // namespace

Result<Directives> read_directives(std::string_view script, std::string_view name) {
  if (const Status usable = check_text(script); !usable) {
    return Error{fmt::format("{}: {}", name, usable.error().what), usable.error().remedy};
  }
  Directives directives;
  bool in_head = true;
  for (std::size_t number = 1; !script.empty(); ++number) {
    const std::string_view line = script.substr(0, script.find('\n'));
    script.remove_prefix(std::min(line.size() + 1, script.size()));
    if (!line.starts_with(kDirectiveMark)) {
      const std::size_t first = line.find_first_not_of(" \t");
      in_head = in_head && (first == std::string_view::npos || line[first] == '#');
      continue;
    }
    const std::string origin = fmt::format("{} line {}", name, number);
    if (!in_head) {
      directives.cautions.push_back(origin + ": #SBATCH lines after the first command are ignored");
      break;
    }
    auto options = directive_options(line.substr(kDirectiveMark.size()));
    if (!options) {
      return Error{fmt::format("{}: {}", origin, options.error().what), options.error().remedy};
    }
    for (Option& option : *options) {
      option.origin = origin;
      directives.options.push_back(std::move(option));
    }
  }
  return directives;
}

}  // namespace bobbin::slurm
