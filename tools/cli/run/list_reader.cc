#include "tools/cli/run/list_reader.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <chrono>

#include "am/batch/sheet.h"
#include "core/base/clock.h"
#include "core/model/units.h"
#include "core/protocol/queue.h"
#include "tools/cli/print.h"

namespace bobbin::cli {
namespace {

// Most lists fit whole, so their length is known and a later edit of the file changes nothing. A
// longer one is read as its tasks start.
constexpr std::size_t kReadAheadBytes = 4 << 20;

// After this long, the user may not know that we are waiting for the end of a pipe.
constexpr std::chrono::seconds kSilentWait{5};

bool is_readable(int fd, int timeout_ms) {
  pollfd readable{.fd = fd, .events = POLLIN};
  return ::poll(&readable, 1, timeout_ms) > 0;
}

bool is_regular_file(int fd) {
  struct stat file{};
  return ::fstat(fd, &file) == 0 && S_ISREG(file.st_mode);
}

}  // namespace

Result<ListReader> ListReader::open(const batch::SourceText& source) {
  using Kind = batch::SourceText::Kind;
  const std::string& path = source.words.at(0);
  const bool commands = source.kind == Kind::kCommandFile || source.kind == Kind::kNulCommandFile;
  const bool nul = source.kind == Kind::kNulItemFile || source.kind == Kind::kNulCommandFile;
  if (path == "-") {
    Fd input(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
    if (!input) return os_error("read", "standard input");
    return ListReader(std::move(input), "standard input", commands, nul);
  }
  auto file = open_file(path, O_RDONLY);
  if (file) return ListReader(std::move(*file), path, commands, nul);
  if (source.kind == Kind::kTableFile)
    return Error{file.error().what, "--table takes a CSV or TSV file"};
  return Error{file.error().what, commands ? "-f takes a file with one shell command a line"
                                           : ":::: takes files that list items, and ::: the items"};
}

int ListReader::wanted_fd(const batch::ItemList& list) const {
  return list.closed() || list.held_bytes() >= kReadAheadBytes ? -1 : fd_.get();
}

Result<bool> ListReader::read_block(batch::LineSplitter& lines,
                                    const batch::LineSplitter::Sink& sink) const {
  std::array<char, 1 << 16> block;
  const ssize_t count = ::read(fd_.get(), block.data(), block.size());
  if (count < 0 && (errno == EINTR || errno == EAGAIN)) return true;
  if (count < 0) {
    Error error = os_error("read", name_);
    if (error.code == EISDIR) error.remedy = fmt::format("for its files, write ::: {}/*", name_);
    return error;
  }
  BOBBIN_TRY(lines.feed({block.data(), static_cast<std::size_t>(count)}, sink));
  return count > 0;
}

Status ListReader::read(batch::ItemList& list) {
  const auto more = read_block(lines_, [&](std::string_view line) { list.add(line); });
  if (!more || !*more) list.close();
  return more ? Status() : more.error();
}

Status ListReader::read_all(batch::ItemList& list, std::uint64_t most) {
  constexpr int kLookMs = 1000;
  bool silent = !is_regular_file(fd_.get());
  for (const Instant began = now(); !list.closed();) {
    if (is_readable(fd_.get(), silent ? kLookMs : -1)) BOBBIN_TRY(read(list));
    if (list.size() > most || list.held_bytes() > control::kMaxItemBytes) {
      return Error{
          fmt::format("{} has more than {}, the limit for a list that is read whole first", name_,
                      list.size() > most ? fmt::format("{} items", most)
                                         : format_bytes(control::kMaxItemBytes) + " of items"),
          "only 'bobbin run' takes an endless list, as its first source and without --gang"};
    }
    if (!silent || list.closed() || now() - began < kSilentWait) continue;
    remark(fmt::format("waiting for the end of {}, since all its items are needed first", name_));
    silent = false;
  }
  return {};
}

Result<std::string> ListReader::read_table() {
  std::string text;
  std::array<char, 1 << 16> block;
  while (text.size() <= batch::kMaxSheetBytes) {
    if (!is_readable(fd_.get(), -1)) continue;
    const ssize_t count = ::read(fd_.get(), block.data(), block.size());
    if (count == 0) return text;
    if (count < 0 && errno != EINTR && errno != EAGAIN) return os_error("read", name_);
    if (count > 0) text.append(block.data(), count);
  }
  return Error{fmt::format("{} is larger than {}, the limit for a table", name_,
                           format_bytes(batch::kMaxSheetBytes)),
               "split it, or give 'bobbin run' a list of items, which may have any length"};
}

Status ListReader::read_start(batch::ItemList& list) {
  while (wanted_fd(list) >= 0) {
    const bool has_first = list.size() > 0;
    if (is_readable(fd_.get(), has_first ? 0 : -1)) {
      BOBBIN_TRY(read(list));
    } else if (has_first) {
      break;
    }
  }
  return !list.closed() && is_regular_file(fd_.get()) ? count_rest(list) : Status();
}

std::optional<std::string> ListReader::warning() const {
  if (commands_ || lines_.first_padded_line() == 0 || !is_regular_file(fd_.get()))
    return std::nullopt;
  return fmt::format("line {} of {} ends in a space or tab, which stays part of its item",
                     lines_.first_padded_line(), name_);
}

Status ListReader::count_rest(batch::ItemList& list) const {
  const off_t here = ::lseek(fd_.get(), 0, SEEK_CUR);
  batch::LineSplitter lines = lines_;
  std::uint64_t count = list.size();
  for (bool more = true; more;) {
    more = BOBBIN_TRY(read_block(lines, [&](std::string_view) { ++count; }));
  }
  if (::lseek(fd_.get(), here, SEEK_SET) < 0) return os_error("rewind", name_);
  list.expect(count);
  return {};
}

}  // namespace bobbin::cli
