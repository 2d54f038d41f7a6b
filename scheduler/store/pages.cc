#include "scheduler/store/pages.h"

#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace bobbin::store {
namespace {

constexpr std::string_view kMagic = "SQLite format 3";
constexpr std::size_t kLogHeader = 32;
constexpr std::size_t kFrameHeader = 24;

std::string read_at(const Fd& file, std::size_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  if (::pread(file.get(), bytes.data(), size, static_cast<off_t>(offset)) < 0) {
    std::ranges::fill(bytes, '\0');
  }
  return bytes;
}

std::size_t size_of(const Fd& file) {
  struct stat status{};
  return ::fstat(file.get(), &status) == 0 ? status.st_size : 0;
}

// The log's checksum, which goes on from one frame to the next. Its words are in the byte order of
// the machine that wrote them, which is this one.
std::uint64_t checksum(std::uint64_t before, std::string_view bytes) {
  auto first = static_cast<std::uint32_t>(before >> 32);
  auto second = static_cast<std::uint32_t>(before);
  for (std::size_t at = 0; at < bytes.size(); at += 8) {
    std::uint32_t words[2];
    std::memcpy(words, &bytes[at], sizeof words);
    first += words[0] + second;
    second += words[1] + first;
  }
  return std::uint64_t{first} << 32 | second;
}

}  // namespace

std::uint64_t number_at(std::string_view bytes, std::size_t at, std::size_t size) {
  std::uint64_t number = 0;
  for (std::size_t i = at; i < at + size; ++i) {
    number = number << 8 | (i < bytes.size() ? static_cast<unsigned char>(bytes[i]) : 0U);
  }
  return number;
}

Result<Pages> Pages::open(const std::string& path) {
  Pages pages;
  pages.file_ = BOBBIN_TRY(open_file(path, O_RDONLY));
  const std::string header = read_at(pages.file_, 0, 18);
  const std::uint64_t size = number_at(header, 16, 2);
  if (header.starts_with(kMagic) && size >= 512 && std::has_single_bit(size)) {
    pages.page_size_ = size;
  }
  pages.count_ = static_cast<PageNumber>(size_of(pages.file_) / pages.page_size_);
  if (Result<Fd> log = open_file(path + "-wal", O_RDONLY)) {
    pages.log_ = *std::move(log);
    pages.index_log();
  }
  return pages;
}

// A frame is sound if its checksum follows from the one that stands before it, so sound frames can
// be told beyond a hole too. Those with another salt are left over from before a checkpoint.
void Pages::index_log() {
  const std::string header = read_at(log_, 0, kLogHeader);
  std::uint64_t salt = number_at(header, 16, 8);
  std::uint64_t sum = number_at(header, 24, 8);
  const std::size_t frame_size = kFrameHeader + page_size_;
  const std::size_t end = size_of(log_);
  bool broken = false;
  std::vector<std::pair<PageNumber, std::size_t>> uncommitted;
  for (std::size_t at = kLogHeader; at + frame_size <= end; at += frame_size) {
    const std::string frame = read_at(log_, at, frame_size);
    const std::string_view bytes = frame;
    if (salt == 0) salt = number_at(bytes, 8, 8);  // the log's own header is lost
    const std::uint64_t before = std::exchange(sum, number_at(bytes, 16, 8));
    if (salt == 0 || number_at(bytes, 8, 8) != salt ||
        checksum(checksum(before, bytes.substr(0, 8)), bytes.substr(kFrameHeader)) != sum) {
      broken = true;
      continue;
    }
    uncommitted.emplace_back(number_at(bytes, 0, 4), at + kFrameHeader);
    const auto count_at_commit = static_cast<PageNumber>(number_at(bytes, 4, 4));
    if (count_at_commit == 0) continue;
    if (broken && !std::exchange(hole_, true)) before_hole_ = logged_;
    for (const auto& [number, offset] : uncommitted) logged_[number] = offset;
    uncommitted.clear();
    count_ = std::max(count_, count_at_commit);
  }
}

std::string Pages::read(PageNumber number) const {
  if (const auto found = logged_.find(number); found != logged_.end()) {
    return read_at(log_, found->second, page_size_);
  }
  // Page 0 is read as one past the end.
  return read_at(file_, (number == 0 ? count_ : number - 1) * page_size_, page_size_);
}

bool Pages::is_only_a_log() const { return size_of(file_) == 0 && !logged_.empty(); }

std::uint64_t Pages::user_version() const {
  const std::string first = read(1);
  return first.starts_with(kMagic) ? number_at(first, 60, 4) : 0;
}

// The lists are known by their looks, since the header that leads to them may be lost: the next
// list, a count, and so many page numbers.
std::vector<bool> Pages::free_pages() const {
  std::vector<bool> free(std::size_t{count_} + 1);
  for (PageNumber number = 2; number <= count_; ++number) {
    const std::string page = read(number);
    const std::uint64_t listed = number_at(page, 4, 4);
    if (number_at(page, 0, 4) > count_ || listed == 0 || listed > page_size_ / 4 - 2) continue;
    std::vector<PageNumber> list{number};
    for (std::size_t i = 0; i < listed; ++i) list.push_back(number_at(page, 8 + 4 * i, 4));
    if (std::ranges::min(list) < 2 || std::ranges::max(list) > count_) continue;
    for (const PageNumber each : list) free[each] = true;
  }
  // The first list may be empty.
  if (const std::uint64_t first = number_at(read(1), 32, 4); first <= count_) free[first] = true;
  return free;
}

bool Pages::is_blank(PageNumber number) const {
  return number >= 1 && number <= count_ &&
         read(number).find_first_not_of('\0') == std::string::npos;
}

// One blank page alone may be a value that ends in zeros.
bool Pages::is_zeroed(PageNumber number) const {
  return is_blank(number) && (is_blank(number - 1) || is_blank(number + 1));
}

}  // namespace bobbin::store
