// Commands for bash, in which an item is always data.
//
// An item with any character that bash gives a meaning is never written into the user's text. It is
// assigned to a variable ahead of that text, where the quoting is ours, and the placeholder becomes
// a reference to the variable. So even text that we misread cannot make bash parse an item.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "am/batch/placeholders.h"
#include "core/base/result.h"

namespace bobbin::batch {

// `text` as one word of bash, on one line and with no control character.
std::string shell_quote(std::string_view text);

// The program and arguments that run `script`.
std::vector<std::string> bash_arguments(std::string script);

// A line that runs `arguments` when given to bash.
std::string command_line(std::span<const std::string> arguments);

// Where in a script a placeholder stands.
enum class Quoting : std::uint8_t {
  kBare,
  kSingle,
  kDouble,
  kAnsi,  // $'...'
  kArithmetic,
  kDocument,
  kQuotedDocument,
};

class ShellScript {
 public:
  struct Place {
    Quoting quoting = Quoting::kBare;
    bool sticky = false;  // even plain text would join what is beside it, as in $x{} or {}>log
  };

  // The first word is shell text, and so is a later one that starts with an operator or $. Each of
  // the others stays one exact argument.
  static Result<ShellScript> parse(std::span<const Word> words);

  // Whether a further word would be run as a command.
  [[nodiscard]] bool awaits_command() const;
  // Whether fill() can refuse an item.
  [[nodiscard]] bool has_arithmetic() const;
  [[nodiscard]] Result<std::string> fill(const Values& values) const;

 private:
  Word script_;
  std::vector<Place> places_;  // of its holes
};

}  // namespace bobbin::batch
