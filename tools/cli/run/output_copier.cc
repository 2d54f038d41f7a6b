#include "tools/cli/run/output_copier.h"

#include <fmt/core.h>

#include <algorithm>

namespace bobbin::cli {
namespace {

constexpr std::size_t kBlockBytes = 128 << 10;
// Printed bytes that a file keeps before they are punched out: a system call for thousands
// of small outputs, and little disk.
constexpr std::uint64_t kPunchBytes = 4 << 20;

// Where the file system cannot, the space returns when the file is removed.
void punch_out(int file, std::uint64_t from, std::uint64_t to) {
  ::fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(from),
              static_cast<off_t>(to - from));
}

}  // namespace

OutputCopier::OutputCopier(std::string folder, Console& console)
    : folder_(std::move(folder)),
      joined_path_(folder_ + "/" + kJoinedOutputFile),
      console_(console),
      block_(kBlockBytes) {}

Status OutputCopier::copy(const Printout& printout) {
  if (printout.file) {
    const Fd file = BOBBIN_TRY(open_file(*printout.file, O_RDONLY));
    BOBBIN_TRY(copy_stream(printout, Stream::kOut, file, *printout.file));
    return copy_stream(printout, Stream::kErr, file, *printout.file);
  }
  if (printout.output.joined && !joined_) joined_ = BOBBIN_TRY(open_file(joined_path_, O_RDWR));
  BOBBIN_TRY(copy_stream(printout, Stream::kOut, joined_, joined_path_));
  BOBBIN_TRY(copy_stream(printout, Stream::kErr, joined_, joined_path_));
  if (printout.output.joined) release_joined(printout.output);
  return {};
}

Status OutputCopier::copy_stream(const Printout& printout, Stream stream, const Fd& joined,
                                 const std::string& joined_path) {
  const Output& output = printout.output;
  const bool is_out = stream == Stream::kOut;
  std::uint64_t size = is_out ? output.out_bytes : output.err_bytes;
  if (size == 0) return {};
  if (is_out && printout.errors_only) size = 0;
  if (stream != pending_stream_) BOBBIN_TRY(flush());
  pending_stream_ = stream;
  if (output.joined) {
    const std::uint64_t offset = output.offset + (is_out ? 0 : output.out_bytes);
    return copy_range(joined.get(), joined_path, offset, size, printout.tag);
  }
  const std::string path = folder_ + "/" + output_file(printout.task, stream);
  const Fd file = BOBBIN_TRY(open_file(path, O_RDWR));
  const bool unlinked = ::unlink(path.c_str()) == 0;  // a shared server's folder is root's
  BOBBIN_TRY(copy_range(file.get(), path, 0, size, printout.tag));
  if (!unlinked) punch_out(file.get(), 0, is_out ? output.out_bytes : output.err_bytes);
  return {};
}

Status OutputCopier::copy_range(int file, const std::string& path, std::uint64_t offset,
                                std::uint64_t size, std::string_view tag) {
  bool mid_line = false;
  std::uint64_t kept_from = offset;
  for (const std::uint64_t end = offset + size; offset < end;) {
    const ssize_t count = ::pread(file, block_.data(), std::min(end - offset, block_.size()),
                                  static_cast<off_t>(offset));
    if (count < 0) return os_error("read", path);
    if (count == 0) return Error{fmt::format("{} lacks some of a task's output", path)};
    offset += count;
    // So that an output which is printed to the same disk does not need its room twice.
    if (offset - kept_from >= kPunchBytes)
      punch_out(file, std::exchange(kept_from, offset), offset);
    std::string_view rest(block_.data(), count);
    if (tag.empty()) BOBBIN_TRY(put(std::exchange(rest, {})));
    while (!rest.empty()) {
      const auto line = rest.substr(0, std::min(rest.find('\n'), rest.size()) + 1);
      if (!mid_line) BOBBIN_TRY(put(tag));
      BOBBIN_TRY(put(line));
      mid_line = !line.ends_with('\n');
      rest.remove_prefix(line.size());
    }
  }
  // Or the next task's tag would not start a line.
  return mid_line ? put("\n") : Status();
}

Status OutputCopier::put(std::string_view bytes) {
  pending_ += bytes;
  return pending_.size() >= kBlockBytes ? flush() : Status();
}

Status OutputCopier::flush() {
  if (pending_.empty()) return {};
  console_.begin_output(pending_stream_);
  Status written;
  if (pending_stream_ == Stream::kOut) {
    written = write_all(STDOUT_FILENO, pending_, "standard output");
  } else {
    // The results matter more than a lost diagnostic, so the run goes on.
    (void)write_all(STDERR_FILENO, pending_, "standard error");
  }
  console_.end_output(pending_stream_, pending_.back());
  pending_.clear();
  return written;
}

void OutputCopier::release_joined(const Output& output) {
  const std::uint64_t start = output.offset - sizeof(JoinedOutputHeader);
  const std::uint64_t end = output.offset + output.out_bytes + output.err_bytes;
  auto range = printed_.emplace(start, end).first;
  if (const auto next = printed_.extract(end)) range->second = next.mapped();
  if (range != printed_.begin() && std::prev(range)->second == start) {
    std::prev(range)->second = range->second;
    printed_.erase(range);
  }
  printed_bytes_ += end - start;
  if (printed_bytes_ < kPunchBytes) return;
  for (const auto& [from, to] : printed_) punch_out(joined_.get(), from, to);
  printed_.clear();
  printed_bytes_ = 0;
}

}  // namespace bobbin::cli
