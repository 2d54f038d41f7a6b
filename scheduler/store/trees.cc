#include "scheduler/store/trees.h"

#include <algorithm>
#include <bit>

namespace bobbin::store {
namespace {

enum PageType : std::uint8_t { kIndexInner = 2, kTableInner = 5, kIndexLeaf = 10, kTableLeaf = 13 };

constexpr std::size_t kFileHeader = 100;
// So many zeros at the edge of a blank page are taken for part of the same damage.
constexpr std::size_t kSuspectZeros = 16;

// Takes it from the front of `bytes`.
std::optional<std::uint64_t> take_varint(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (int length = 1; !bytes.empty(); ++length) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    if (length == 9) return number << 8 | byte;
    number = number << 7 | (byte & 0x7fU);
    if (byte < 0x80) return number;
  }
  return std::nullopt;
}

bool take_value(std::uint64_t type, std::string_view& body, std::vector<Record::Value>& values) {
  constexpr std::size_t kSizes[] = {0, 1, 2, 3, 4, 6, 8, 8, 0, 0};
  if (type == 10 || type == 11) return false;
  const std::uint64_t size = type < 10 ? kSizes[type] : (type - 12) / 2;
  if (size > body.size()) return false;
  const std::string_view bytes = body.substr(0, size);
  body.remove_prefix(size);
  Record::Value& value = values.emplace_back();
  if (type >= 12 && type % 2 == 0) {
    value = Blob{bytes};
  } else if (type >= 12) {
    value = bytes;
  } else if (type >= 8) {
    value = static_cast<std::int64_t>(type - 8);
  } else if (type == 7) {
    value = std::bit_cast<double>(number_at(bytes, 0, size));
  } else if (type != 0) {
    const std::uint64_t unused = 64 - 8 * size;
    value = static_cast<std::int64_t>(number_at(bytes, 0, size) << unused) >> unused;
  }
  return true;
}

bool decode(std::string_view payload, std::vector<Record::Value>& values) {
  std::string_view types = payload;
  const std::uint64_t header = take_varint(types).value_or(0);
  const std::size_t taken = payload.size() - types.size();
  if (header <= taken || header > payload.size()) return false;
  types = types.substr(0, header - taken);
  std::string_view body = payload.substr(header);
  while (!types.empty()) {
    const std::optional<std::uint64_t> type = take_varint(types);
    if (!type || !take_value(*type, body, values)) return false;
  }
  return body.empty();
}

// How much of a payload lies in its cell.
std::size_t local_size(std::size_t payload, std::size_t page, bool has_rowid) {
  const std::size_t most = has_rowid ? page - 35 : (page - 12) * 64 / 255 - 23;
  if (payload <= most) return payload;
  const std::size_t least = (page - 12) * 32 / 255 - 23;
  const std::size_t filling = least + (payload - least) % (page - 4);
  return filling <= most ? filling : least;
}

}  // namespace

TreeReader::Losses TreeReader::walk(PageNumber root, const Visit& visit) {
  Losses losses;
  for (std::vector<PageNumber> left{root}; !left.empty();) {
    const PageNumber number = left.back();
    left.pop_back();
    const std::vector<PageNumber> below = read_page(number, visit, losses);
    left.insert(left.end(), below.rbegin(), below.rend());
  }
  return losses;
}

void TreeReader::glean(const Visit& visit) {
  Losses ignored;
  for (PageNumber number = 2; number <= pages_.count(); ++number) read_page(number, visit, ignored);
}

std::vector<PageNumber> TreeReader::read_page(PageNumber number, const Visit& visit,
                                              Losses& losses) {
  const bool fresh = number != 0 && number < seen_.size() && !seen_[number];
  const std::string whole = fresh ? pages_.read(number) : "";
  const std::size_t start = number == 1 ? kFileHeader : 0;
  const std::uint64_t type = number_at(whole, start, 1);
  const bool inner = type == kIndexInner || type == kTableInner;
  if (!inner && type != kIndexLeaf && type != kTableLeaf) {
    ++losses.pages;
    return {};
  }
  seen_[number] = true;

  const std::string_view page = trusted_part(whole, number);
  const std::size_t pointers = start + (inner ? 12 : 8);
  const std::size_t cells = number_at(page, start + 3, 2);
  std::vector<PageNumber> below;
  for (std::size_t i = 0; i < cells; ++i) {
    std::size_t at = number_at(page, pointers + 2 * i, 2);
    if (at < pointers + 2 * cells) at = page.size();
    if (inner) {
      below.push_back(at + 4 <= page.size() ? number_at(page, at, 4) : 0);
      at += 4;
    }
    if (type == kTableInner) continue;
    if (at >= page.size() || !read_cell(page.substr(at), type == kTableLeaf, visit)) {
      ++losses.records;
    }
  }
  if (inner) below.push_back(number_at(page, start + 8, 4));
  return below;
}

// Zeros that begin in mid-page leave a record that still decodes, with wrong values.
std::string_view TreeReader::trusted_part(std::string_view page, PageNumber number) const {
  const std::size_t end = page.find_last_not_of('\0') + 1;
  const bool cut = page.size() - end >= kSuspectZeros && number < pages_.count() &&
                   !seen_[number + 1] && number_at(pages_.read(number + 1), 0, 8) == 0;
  return cut ? page.substr(0, end) : page;
}

bool TreeReader::read_cell(std::string_view cell, bool has_rowid, const Visit& visit) {
  Record record;
  const std::uint64_t size = take_varint(cell).value_or(0);
  if (has_rowid) record.rowid = static_cast<std::int64_t>(take_varint(cell).value_or(0));
  if (size > pages_.count() * pages_.page_size()) return false;
  const std::size_t local = local_size(size, pages_.page_size(), has_rowid);
  if (cell.size() < local + (local < size ? 4 : 0)) return false;
  std::string payload(cell.substr(0, local));
  if (!read_overflow(number_at(cell, local, 4), size, payload)) return false;
  if (!decode(payload, record.values)) return false;
  visit(record);
  return true;
}

bool TreeReader::read_overflow(PageNumber next, std::size_t size, std::string& payload) {
  while (payload.size() < size) {
    if (next < 2 || next > pages_.count()) return false;
    const std::string whole = pages_.read(next);
    const std::size_t wanted = std::min(size - payload.size(), whole.size() - 4);
    // Its start is lost with the end of a blank page, or its end with the start of one.
    const bool begins_blank = whole.find_first_not_of('\0') >= kSuspectZeros;
    if (begins_blank || trusted_part(whole, next).size() < 4 + wanted) return false;
    payload.append(whole, 4, wanted);
    next = number_at(whole, 0, 4);
  }
  return true;
}

}  // namespace bobbin::store
