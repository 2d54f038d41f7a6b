// The items of a job, and how several sources combine into tasks. Nothing is stored for each task:
// its items follow from its index. Reading files is left to the caller.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"
#include "core/channel/frames.h"

namespace bobbin::batch {

// Centuries of work at any launch rate, and far from overflow.
inline constexpr std::uint64_t kMaxTasks = 1'000'000'000'000'000;

// One source's items: numbers, or texts that may still be arriving.
class ItemList {
 public:
  // "1-100", "1,5,9", "0-90:10". A first number with leading zeros sets the width: "001-100".
  static Result<ItemList> of_array(std::string_view spec);

  void add(std::string_view item);
  // Says how many there will be, ahead of their arrival.
  void expect(std::uint64_t count) { expected_ = count; }
  void close() { closed_ = true; }
  // Frees the items before `index`, which must not be asked for again.
  void forget_before(std::uint64_t index);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] bool closed() const { return closed_; }
  [[nodiscard]] std::optional<std::uint64_t> final_size() const;
  [[nodiscard]] std::size_t held_bytes() const;
  [[nodiscard]] std::string at(std::uint64_t index) const;

 private:
  struct Range {
    std::uint64_t index;  // of its first item
    std::uint64_t first;
    std::uint64_t step;
    std::size_t width;
  };

  Status add_range(std::string_view text);

  std::vector<Range> ranges_;
  ByteQueue texts_;
  std::deque<std::uint64_t> ends_;  // of each held text, counted from the first byte ever added
  std::uint64_t forgotten_bytes_ = 0;
  std::uint64_t size_ = 0;
  std::optional<std::uint64_t> expected_;
  bool closed_ = false;
};

struct Source {
  std::string name;  // for errors
  ItemList items;
  bool paired = false;  // with the source before it, item by item
  // Its numbers are never appended to the command, and are in BOBBIN_ARRAY_INDEX. It comes first.
  bool array = false;
  // The name of a table's column. A table is one source for each, paired with the one before.
  std::string column;
};

// Sources multiply, and the last changes fastest. With no source there is one task with no item.
class Items {
 public:
  // Every list must be closed, except the first if nothing is paired with it.
  static Result<Items> combine(std::vector<Source> sources);

  [[nodiscard]] const std::vector<Source>& sources() const { return sources_; }
  // The list that may still grow.
  ItemList& first_list() { return sources_.front().items; }

  // Tasks whose items have arrived.
  [[nodiscard]] std::uint64_t available() const;
  [[nodiscard]] bool closed() const { return sources_.empty() || sources_.front().items.closed(); }
  [[nodiscard]] std::optional<std::uint64_t> total() const;
  // One item from each source.
  [[nodiscard]] std::vector<std::string> row(std::uint64_t task) const;
  void forget_before(std::uint64_t task);

 private:
  [[nodiscard]] std::uint64_t tasks_for(std::uint64_t first_items) const;

  std::vector<Source> sources_;
  std::uint64_t tasks_per_first_item_ = 1;
};

}  // namespace bobbin::batch
