// Reads a file or pipe of items into a list, a block at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "am/batch/items.h"
#include "am/batch/lines.h"
#include "am/batch/work_order.h"
#include "core/base/fd.h"

namespace bobbin::cli {

class ListReader {
 public:
  // Of a list that is held whole. It ends the reading of one that has no end.
  static constexpr std::uint64_t kMaxWholeItems = 20'000'000;

  // `source` is a file.
  static Result<ListReader> open(const batch::SourceText& source);

  [[nodiscard]] const std::string& name() const { return name_; }
  // The descriptor to wait for, or -1 if `list` is closed or holds enough for now.
  [[nodiscard]] int wanted_fd(const batch::ItemList& list) const;

  // Reads once. The end of the input, or an error, closes the list.
  Status read(batch::ItemList& list);
  Status read_all(batch::ItemList& list, std::uint64_t most = kMaxWholeItems);
  // Instead of items, all that a table's file holds.
  Result<std::string> read_table();
  // Waits for the first item, and takes what else is there and wanted. A file that is longer than
  // that is counted and checked to its end, though not held.
  Status read_start(batch::ItemList& list);

  // About blanks at the ends of lines in a saved file, which its author probably cannot see.
  [[nodiscard]] std::optional<std::string> warning() const;

 private:
  ListReader(Fd fd, const std::string& name, bool commands, bool nul)
      : fd_(std::move(fd)), name_(name), commands_(commands), lines_(name, commands, nul) {}

  // Returns whether there may be more.
  Result<bool> read_block(batch::LineSplitter& lines, const batch::LineSplitter::Sink& sink) const;
  Status count_rest(batch::ItemList& list) const;

  Fd fd_;
  std::string name_;
  bool commands_;
  batch::LineSplitter lines_;
};

}  // namespace bobbin::cli
