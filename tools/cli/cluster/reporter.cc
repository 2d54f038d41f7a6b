#include "tools/cli/cluster/reporter.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

namespace bobbin::cli::cluster {
namespace {

// However short its tasks, an element makes no more files than this on a file system that others
// use.
constexpr Duration kReportInterval = std::chrono::seconds(1);

}  // namespace

Status Reporter::add(const batch::EndedTry& ended, const std::string& output_dir) {
  BOBBIN_TRY(open_draft());
  const Output& from = ended.exit.output;
  Report::Try told{ended.id, ended.verdict, ended.exit};
  told.exit.output.joined = true;
  told.exit.output.offset = drafted_bytes_;
  if (from.joined) {
    BOBBIN_TRY(
        copy(output_dir + "/" + kJoinedOutputFile, from.offset, from.out_bytes + from.err_bytes));
  } else {
    for (const auto& [stream, size] :
         {std::pair(Stream::kOut, from.out_bytes), {Stream::kErr, from.err_bytes}}) {
      if (size == 0) continue;
      const std::string path = output_dir + "/" + output_file(ended.id, stream);
      BOBBIN_TRY(copy(path, 0, size));
      ::unlink(path.c_str());
    }
  }
  news_.tries.push_back(std::move(told));
  return {};
}

Status Reporter::open_draft() {
  if (!draft_) draft_ = BOBBIN_TRY(open_file(spool_.draft(name_), O_WRONLY | O_CREAT | O_EXCL));
  return {};
}

Status Reporter::copy(const std::string& path, std::uint64_t offset, std::uint64_t size) {
  if (size == 0) return {};
  const Fd file = BOBBIN_TRY(open_file(path, O_RDWR));
  const std::string target = spool_.draft(name_);
  std::array<char, 1 << 16> block;
  for (std::uint64_t done = 0; done < size;) {
    const ssize_t count =
        ::pread(file.get(), block.data(), std::min<std::uint64_t>(size - done, block.size()),
                static_cast<off_t>(offset + done));
    if (count < 0) return os_error("read", path);
    if (count == 0) return Error{fmt::format("{} lacks some of a task's output", path)};
    BOBBIN_TRY(write_all(draft_.get(), {block.data(), static_cast<std::size_t>(count)}, target));
    done += count;
    drafted_bytes_ += count;
  }
  // A node's own disk is often small, or memory that counts against the allocation.
  ::fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
              static_cast<off_t>(size));
  return {};
}

Result<Instant> Reporter::update(std::uint64_t running) {
  news_.running = running;
  if (news_.tries.empty() && news_.running == reported_running_) return kNever;
  if (now() < next_report_) return next_report_;
  BOBBIN_TRY(publish());
  return kNever;
}

Status Reporter::close(Report::End end, std::string failure) {
  news_.running = 0;
  news_.end = end;
  news_.failure = std::move(failure);
  return publish();
}

Status Reporter::publish() {
  BOBBIN_TRY(open_draft());
  BOBBIN_TRY(spool_.publish(name_, std::move(draft_), news_));
  reported_running_ = std::exchange(news_, {}).running;
  drafted_bytes_ = 0;
  ++name_.number;
  next_report_ = now() + kReportInterval;
  return {};
}

}  // namespace bobbin::cli::cluster
