#include "tools/cli/run/program.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "am/batch/shell.h"

namespace bobbin::cli {
namespace {

enum class Found : std::uint8_t { kNothing, kFolder, kPlainFile, kProgram };

Found look_at(const std::string& path) {
  struct stat file{};
  if (::stat(path.c_str(), &file) != 0) return Found::kNothing;
  if (S_ISDIR(file.st_mode)) return Found::kFolder;
  return ::access(path.c_str(), X_OK) == 0 ? Found::kProgram : Found::kPlainFile;
}

std::string_view search_path(const RunOptions& options) {
  const char* inherited = std::getenv("PATH");
  std::string_view path = inherited != nullptr ? inherited : "/usr/local/bin:/usr/bin:/bin";
  for (const std::string_view setting : options.environment) {
    if (setting.starts_with("PATH=")) path = setting.substr(setting.find('=') + 1);
  }
  return path;
}

bool is_in_path(const std::string& program, std::string_view path) {
  for (std::size_t start = 0; start <= path.size();) {
    const std::size_t end = std::min(path.find(':', start), path.size());
    const std::string_view folder = end == start ? "." : path.substr(start, end - start);
    if (look_at(fmt::format("{}/{}", folder, program)) == Found::kProgram) return true;
    start = end + 1;
  }
  return false;
}

bool has_folder(const std::string& program) { return program.find('/') != std::string::npos; }

bool can_run(const std::string& program, const RunOptions& options) {
  return has_folder(program) ? look_at(program) == Found::kProgram
                             : is_in_path(program, search_path(options));
}

Status refuse_shell_text(const std::string& typed) {
  if (typed.find_first_of(" \t\n|&;<>$`") == std::string::npos) return {};
  return Error{fmt::format("'{}' is not a program, and no shell reads the command", typed),
               "add --shell, or give the program and its arguments as separate words"};
}

}  // namespace

Status check_program(const std::string& program, const RunOptions& options) {
  if (can_run(program, options)) return {};
  if (options.recipe.shell || options.recipe.command.empty()) {
    return Error{"shell commands need bash, which is not in PATH", "install it, or add its folder"};
  }
  const Found here = look_at(program);
  if (here == Found::kNothing) BOBBIN_TRY(refuse_shell_text(program));
  const std::string quoted = batch::shell_quote(program);
  if (!has_folder(program)) {
    Error error{fmt::format("there is no program '{}' in PATH", program),
                "check its spelling, or give its path"};
    if (here == Found::kProgram || here == Found::kPlainFile) {
      error.remedy = "for the file in this folder, write ./" + quoted;
    }
    if (program.find('=') != std::string::npos) error.remedy = "to set it, write --env " + quoted;
    return error;
  }
  if (here == Found::kFolder) return Error{program + " is a folder", "name a program"};
  if (here == Found::kPlainFile) {
    return Error{program + " is not executable", fmt::format("run 'chmod +x {}'", quoted)};
  }
  return Error{fmt::format("there is no program {}", program), "check its path"};
}

Status check_varying_program(const std::string& program, const RunOptions& options) {
  return can_run(program, options) ? Status() : refuse_shell_text(options.recipe.command.front());
}

Status check_descriptors(const RunOptions& options) {
  std::vector<const std::vector<std::string>*> lists{&options.recipe.command};
  for (const auto& source : options.sources) {
    if (source.kind == SourceOption::Kind::kWords) lists.push_back(&source.words);
  }
  for (const auto* words : lists) {
    for (const std::string& word : *words) {
      constexpr std::string_view kFolder = "/dev/fd/";
      if (!word.starts_with(kFolder) ||
          std::strtol(&word[kFolder.size()], nullptr, 10) <= STDERR_FILENO)
        continue;
      if (::access(word.c_str(), F_OK) != 0) continue;  // it may be one that the task opens
      return Error{word + " is open only in this command, and its tasks would not find it",
                   "put the <(...) inside a --shell command, or use a file"};
    }
  }
  return {};
}

}  // namespace bobbin::cli
