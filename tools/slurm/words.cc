#include "tools/slurm/words.h"

#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <cctype>

#include "core/base/fd.h"
#include "core/base/number.h"
#include "core/base/text.h"

namespace bobbin::slurm {
namespace {

constexpr int kFirstLongCode = 256;  // above every letter

std::string_view speaker = "bobbin-slurm";

void tell(std::string_view kind, std::string_view text) {
  (void)write_all(STDERR_FILENO, fmt::format("{}: {}: {}\n", speaker, kind, printable(text)),
                  "standard error");
}

Error unknown_word(std::string_view word, std::span<const Syntax> known) {
  word = word.substr(0, word.find('='));
  std::vector<std::string_view> names;
  for (const Syntax& syntax : known) names.emplace_back(syntax.name);
  const auto nearest = word.starts_with("--") ? nearest_word(word.substr(2), names) : "";
  return {fmt::format("bobbin's {} has no option {}", speaker, word),
          nearest.empty() || nearest == word.substr(2)
              ? fmt::format("see '{} --help'", speaker)
              : fmt::format("did you mean --{}?", nearest)};
}

}  // namespace

std::string Option::word() const { return "--" + name + (value.empty() ? "" : "=") + value; }

Error Option::blame(const Error& error) const {
  return {fmt::format("{}{}{}: {}", origin, origin.empty() ? "" : ": ", word(), error.what),
          error.remedy};
}

std::optional<std::string> CommandLine::find(std::string_view name) const {
  const auto last = std::ranges::find(options.rbegin(), options.rend(), name, &Option::name);
  return last == options.rend() ? std::nullopt : std::optional(last->value);
}

std::vector<std::string> CommandLine::list(std::string_view name) const {
  std::string all;
  for (const Option& option : options) {
    if (option.name == name) all.append(option.value).push_back(',');
  }
  return split(all, ",");
}

Result<CommandLine> parse_command_line(Words words, std::span<const Syntax> known, bool mixed) {
  std::vector<Syntax> all(known.begin(), known.end());
  all.insert(all.end(), {{"help", 'h', Takes::kNothing},
                         {"usage", 0, Takes::kNothing},
                         {"version", 'V', Takes::kNothing}});
  std::string letters = mixed ? "-:" : "+:";
  std::vector<::option> names;
  for (const Syntax& syntax : all) {
    static_assert(no_argument == 0 && required_argument == 1 && optional_argument == 2);
    const int colons = static_cast<int>(syntax.takes);
    names.push_back(
        {syntax.name, colons, nullptr, kFirstLongCode + static_cast<int>(names.size())});
    if (syntax.letter != 0) letters.append(1, syntax.letter).append(colons, ':');
  }
  names.push_back({});

  std::vector<std::string> copies(words.begin(), words.end());
  copies.emplace(copies.begin());
  std::vector<char*> argv(copies.size() + 1);
  std::ranges::transform(copies, argv.begin(), [](std::string& word) { return word.data(); });

  CommandLine line;
  optind = 0;  // starts afresh
  while (true) {
    const int code = ::getopt_long(static_cast<int>(copies.size()), argv.data(), letters.c_str(),
                                   names.data(), nullptr);
    if (code == -1) break;
    if (code == ':') return Error{fmt::format("{} lacks its value", copies[optind - 1])};
    if (code == '?' && optopt >= kFirstLongCode) {
      return Error{fmt::format("--{} takes no value", all[optopt - kFirstLongCode].name)};
    }
    if (code == '?') {
      return unknown_word(
          optopt == 0 ? copies[optind - 1] : std::string{'-', static_cast<char>(optopt)}, all);
    }
    if (code == 1) {
      line.operands.emplace_back(optarg);
      continue;
    }
    const Syntax& syntax = code >= kFirstLongCode
                               ? all[code - kFirstLongCode]
                               : *std::ranges::find(all, static_cast<char>(code), &Syntax::letter);
    line.options.push_back({syntax.name, optarg != nullptr ? optarg : ""});
  }
  line.operands.insert(line.operands.end(), copies.begin() + optind, copies.end());
  return line;
}

std::optional<int> answer_help(const CommandLine& line, std::string_view usage,
                               std::span<const Syntax> honoured) {
  std::string text;
  if (line.find("version")) {
    text = "bobbin " BOBBIN_VERSION "\n";
  } else if (line.find("help") || line.find("usage")) {
    text = fmt::format("Usage: {}\nThis is bobbin's {}, for one machine. It honours:\n", usage,
                       speaker);
    for (const Syntax& syntax : honoured) {
      text += fmt::format("  {:4}--{}{}\n",
                          syntax.letter != 0 ? fmt::format("-{},", syntax.letter) : "", syntax.name,
                          syntax.takes == Takes::kValue ? "=VALUE" : "");
    }
  } else {
    return std::nullopt;
  }
  const auto status = answer(text);
  return status ? *status : complain(status.error());
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  for (auto start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, start);
    parts.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return parts;
}

std::string upper_case(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return upper;
}

std::optional<std::uint64_t> parse_number(std::string_view text) {
  return as_whole_number<std::uint64_t>(text);
}

void speak_as(std::string_view name) { speaker = name; }

int complain(const Error& error) {
  tell("error", error.text());
  return 1;
}

void caution(std::string_view text) { tell("warning", text); }

Result<int> answer(std::string_view text) {
  BOBBIN_TRY(write_all(STDOUT_FILENO, text, "standard output"));
  return 0;
}

}  // namespace bobbin::slurm
