// Words with placeholders such as {}, {2/.} and {sample}: parsed once, filled in for each task.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bobbin::batch {

// What one task's placeholders stand for.
struct Values {
  std::span<const std::string> items;  // one from each source
  std::uint64_t number = 0;
  std::int64_t cores = 0;
  std::int64_t memory_mb = 0;
  std::span<const std::string> cells;  // of its row of a table
};

struct Placeholder {
  enum class Kind : std::uint8_t {
    kItem,
    kWithoutExtension,
    kName,
    kFolder,
    kNameWithoutExtension,
    kNumber,
    kCores,
    kMemory,
  };

  Kind kind = Kind::kItem;
  std::size_t source = 0;  // from 1; 0 is every source
  std::string typed;       // for errors
  std::size_t column = 0;  // from 1, if it stands for a cell and not for a source
  bool misspelt = false;   // only resembles that column's name

  [[nodiscard]] bool of_grant() const { return kind == Kind::kCores || kind == Kind::kMemory; }
  // Adds its value to `out`: several, if it stands for every source.
  void fill(const Values& values, std::vector<std::string>& out) const;
};

// texts[0], holes[0], texts[1], ... texts[n].
struct Word {
  std::vector<std::string> texts{""};
  std::vector<Placeholder> holes;

  // Braces that are no placeholder stay as typed, and {{2}} gives {2}.
  static Word parse(std::string_view typed, std::span<const std::string> columns = {});
  static Word literal(std::string_view text) { return {.texts = {std::string(text)}}; }

  void append(const Word& more);
  // One text, in which spaces part the items of several sources.
  [[nodiscard]] std::string fill(const Values& values) const;
  // As a program's arguments: one, or one for each source if the word is a placeholder alone.
  void fill(const Values& values, std::vector<std::string>& arguments) const;
};

// The texts with a space between each two.
std::string join(std::span<const std::string> texts);

}  // namespace bobbin::batch
