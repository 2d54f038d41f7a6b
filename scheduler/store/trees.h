// The records in SQLite's b-trees, as far as they can be read. It trusts no byte, and knows no
// table.
#pragma once

#include <functional>
#include <optional>
#include <variant>

#include "scheduler/store/database.h"
#include "scheduler/store/pages.h"

namespace bobbin::store {

struct Record {
  using Value = std::variant<std::monostate, std::int64_t, double, std::string_view, Blob>;

  std::optional<std::int64_t> rowid;  // none in an index, or a table WITHOUT ROWID
  std::vector<Value> values;          // valid during the visit
};

class TreeReader {
 public:
  using Visit = std::function<void(const Record&)>;

  // `pages` must outlive it.
  explicit TreeReader(const Pages& pages) : pages_(pages), seen_(pages.free_pages()) {}

  struct Losses {
    std::size_t pages = 0;
    std::size_t records = 0;  // in pages that could be read
  };
  Losses walk(PageNumber root, const Visit& visit);
  // The records of the pages that no walk has reached, since those above them are lost.
  void glean(const Visit& visit);

 private:
  // Returns the pages below it.
  std::vector<PageNumber> read_page(PageNumber number, const Visit& visit, Losses& losses);
  [[nodiscard]] std::string_view trusted_part(std::string_view page, PageNumber number) const;
  bool read_cell(std::string_view cell, bool has_rowid, const Visit& visit);
  bool read_overflow(PageNumber next, std::size_t size, std::string& payload);

  const Pages& pages_;
  std::vector<bool> seen_;
};

}  // namespace bobbin::store
