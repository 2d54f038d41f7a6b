// The pages of an SQLite file and its write-ahead log, read without SQLite, which gives up at the
// first damage. The format is at sqlite.org/fileformat2.html. It never writes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/base/fd.h"

namespace bobbin::store {

using PageNumber = std::uint32_t;  // from 1

// A big-endian number. Bytes past the end count as zero.
std::uint64_t number_at(std::string_view bytes, std::size_t at, std::size_t size);

class Pages {
 public:
  // SQLite must not have the file open in this process: closing any descriptor drops its locks.
  static Result<Pages> open(const std::string& path);

  [[nodiscard]] PageNumber count() const { return count_; }
  [[nodiscard]] std::size_t page_size() const { return page_size_; }
  // All zeros if there is no such page, or it cannot be read.
  [[nodiscard]] std::string read(PageNumber number) const;
  // Whether only the log is left, which SQLite would delete without a word.
  [[nodiscard]] bool is_only_a_log() const;
  // Zero if the header is lost.
  [[nodiscard]] std::uint64_t user_version() const;

  // Whether whole commits follow a hole in the log. SQLite would drop them without a word; here
  // they count, until stop_at_hole().
  [[nodiscard]] bool log_has_hole() const { return hole_; }
  void stop_at_hole() { logged_ = before_hole_; }

  // By page number: those that hold nothing, whatever they look like.
  [[nodiscard]] std::vector<bool> free_pages() const;
  // Whether it has lost its contents to a run of zeros. SQLite's own check misses that in the last
  // page of a long value.
  [[nodiscard]] bool is_zeroed(PageNumber number) const;

 private:
  using Offsets = std::unordered_map<PageNumber, std::size_t>;  // in the log

  void index_log();
  [[nodiscard]] bool is_blank(PageNumber number) const;

  Fd file_;
  Fd log_;
  std::size_t page_size_ = 4096;  // SQLite's default, and so the store's
  PageNumber count_ = 0;
  Offsets logged_;
  Offsets before_hole_;
  bool hole_ = false;
};

}  // namespace bobbin::store
