#include "tools/cli/queue/script.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "core/base/fd.h"
#include "core/config/paths.h"

namespace bobbin::cli {
namespace {

// A larger file is an installer with its payload, or data.
constexpr off_t kMaxScriptBytes = 4 << 20;

constexpr auto kInterpreters = std::to_array<std::string_view>(
    {"sh", "bash", "dash", "zsh", "ksh", "python", "Rscript", "perl", "julia", "ruby"});

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_interpreter(std::string_view program) {
  const std::string_view name = file_name(program);
  return std::ranges::count(kInterpreters, name.substr(0, name.find_first_of("0123456789"))) > 0;
}

// Saves reading a whole program to find that it is none.
bool starts_as_binary(const std::string& path) {
  std::array<char, 64> head{};
  const auto file = open_file(path, O_RDONLY);
  const ssize_t size = file ? ::read(file->get(), head.data(), head.size()) : 0;
  return size > 0 && std::string_view(head.data(), size).find('\0') != std::string_view::npos;
}

std::optional<FoundScript> read_script(const batch::RecipeText& recipe, std::uint32_t word) {
  const std::string& path = recipe.command[word];
  const bool varies = !recipe.literal && batch::Word::parse(path).texts != std::vector{path};
  struct stat file{};
  if (varies || ::stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) ||
      file.st_size > kMaxScriptBytes || starts_as_binary(path)) {
    return std::nullopt;
  }
  auto text = read_file(path);
  const auto real = real_path(path);
  if (!text || !real || text->find('\0') != std::string::npos) return std::nullopt;
  return FoundScript{{std::string(file_name(path)), *std::move(text)},
                     word,
                     path,
                     real->substr(0, std::max<std::size_t>(real->rfind('/'), 1))};
}

}  // namespace

bool FoundScript::is_python() const {
  const std::string_view first = std::string_view(script.text).substr(0, script.text.find('\n'));
  return script.name.ends_with(".py") ||
         (first.starts_with("#!") && first.find("python") != first.npos);
}

bool FoundScript::looks_around() const {
  constexpr auto kSigns = std::to_array<std::string_view>(
      {"dirname $0", "dirname \"$0", "dirname -- \"$0", "${0%/", "realpath \"$0",
       "readlink -f \"$0", "BASH_SOURCE", "__file__", "@__DIR__", "FindBin", "\"${0}\")",
       "require_relative", "__dir__", "include(\""});
  return std::ranges::any_of(
      kSigns, [&](std::string_view sign) { return script.text.find(sign) != std::string::npos; });
}

std::optional<FoundScript> find_script(const batch::RecipeText& recipe) {
  const std::vector<std::string>& words = recipe.command;
  if (recipe.shell || words.empty()) return std::nullopt;
  if (is_interpreter(words.front())) {
    // Past flags that take no value, as in python -u and bash -eu.
    std::uint32_t word = 1;
    while (word < words.size() && words[word].size() > 1 && words[word].starts_with('-') &&
           words[word].find_first_not_of("-euxwvBO") == std::string::npos) {
      ++word;
    }
    return word < words.size() ? read_script(recipe, word) : std::nullopt;
  }
  const bool by_path = words.front().find('/') != std::string::npos;
  return by_path && ::access(words.front().c_str(), X_OK) == 0 ? read_script(recipe, 0)
                                                               : std::nullopt;
}

}  // namespace bobbin::cli
