#include "tools/cli/queue/stored_output.h"

#include <fmt/core.h>

#include <algorithm>

namespace bobbin::cli {
namespace {

constexpr std::size_t kBlockBytes = 128 << 10;
constexpr std::size_t kTailBytes = 1000;
constexpr std::size_t kTailLines = 5;

}  // namespace

Result<StoredOutput> StoredOutput::open(const std::string& folder, const control::TryRecord& record,
                                        Stream stream) {
  const Output& where = record.exit.output;
  StoredOutput output;
  output.size_ = stream == Stream::kOut ? where.out_bytes : where.err_bytes;
  if (folder.empty() || (where.joined && output.size_ == 0)) return StoredOutput();
  output.path_ =
      folder + "/" + (where.joined ? kJoinedOutputFile : output_file(record.task, stream));
  auto file = open_file(output.path_, O_RDONLY);
  if (!file && file.error().code == ENOENT && output.size_ == 0) return output;
  if (!file) return Error{file.error().what};
  output.file_ = *std::move(file);
  if (where.joined) {
    output.start_ = where.offset + (stream == Stream::kOut ? 0 : where.out_bytes);
  } else {
    output.size_ = std::max<off_t>(::lseek(output.file_.get(), 0, SEEK_END), 0);
  }
  return output;
}

Status StoredOutput::read(std::uint64_t from,
                          const std::function<Status(std::string_view)>& take) const {
  for (std::string block; from < size_; from += block.size()) {
    block.resize(std::min<std::uint64_t>(size_ - from, kBlockBytes));
    const ssize_t count =
        ::pread(file_.get(), block.data(), block.size(), static_cast<off_t>(start_ + from));
    if (count < 0) return os_error("read", path_);
    if (count == 0) return Error{fmt::format("{} lacks some of a task's output", path_)};
    block.resize(count);
    BOBBIN_TRY(take(block));
  }
  return {};
}

std::vector<std::string> last_lines(const std::string& folder, const control::TryRecord& record) {
  auto output = StoredOutput::open(folder, record, Stream::kErr);
  if (output && output->size() == 0) output = StoredOutput::open(folder, record, Stream::kOut);
  if (!output) return {};
  std::string tail;
  (void)output->read(output->size() - std::min(output->size(), kTailBytes),
                     [&](std::string_view bytes) {
                       tail += bytes;
                       return Status();
                     });
  std::vector<std::string> lines;
  for (std::string_view rest = tail; !rest.empty() && lines.size() < kTailLines;) {
    const std::size_t start = rest.find_last_of("\r\n") + 1;
    if (start < rest.size()) lines.emplace(lines.begin(), rest.substr(start));
    rest = rest.substr(0, start - std::min<std::size_t>(start, 1));
  }
  return lines;
}

}  // namespace bobbin::cli
