#include "isolation/launch/logs.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <cstdio>
#include <cstring>

#include "isolation/launch/folders.h"

namespace bobbin::launcher {
namespace {

// Up to here, copying is cheaper than making a file.
constexpr std::uint64_t kMaxJoinedBytes = 64 << 10;
// A task's failed write leaves no trace, so a disk that cannot take kProbeBytes more is taken to
// have refused some. With kPlentyBytes free we do not even try.
constexpr std::uint64_t kPlentyBytes = 16 << 20;
constexpr off_t kProbeBytes = 4096;

std::uint64_t size_of(const Fd& file) {
  return std::max<off_t>(::lseek(file.get(), 0, SEEK_END), 0);
}

bool nearly_full(const Fd& file) {
  struct statvfs disk{};
  return ::fstatvfs(file.get(), &disk) == 0 && disk.f_bavail * disk.f_frsize < kPlentyBytes;
}

// The task shared our flags, and may have changed them. A file that cannot be restored is closed,
// and prepare() makes it anew.
void empty(Fd& file) {
  if (!file) return;
  if (::ftruncate(file.get(), 0) != 0 || ::fcntl(file.get(), F_SETFL, O_APPEND) != 0) file = Fd();
}

Status append_contents(std::string& to, const Fd& file, std::uint64_t size,
                       const std::string& path) {
  const std::size_t at = to.size();
  to.resize(at + size);
  if (size == 0 || std::cmp_equal(::pread(file.get(), &to[at], size, 0), size)) return {};
  return os_error("read", path, EIO);
}

}  // namespace

Status Logs::prepare(const std::optional<Account>& account) {
  if (account.has_value() != owner_.has_value() || (account && account->uid != owner_->uid)) {
    files_ = std::array<Fd, 2>{Fd(), Fd()};
    owner_ = account ? std::optional(Account{account->uid, account->gid}) : std::nullopt;
  }
  for (std::size_t i = 0; i < files_.size(); ++i) {
    if (files_[i]) continue;
    BOBBIN_TRY(make_folders(paths_[i].substr(0, paths_[i].rfind('/'))));
    ::unlink(paths_[i].c_str());  // its last user may still have it open
    // Appending, so that the next task writes from the start of the emptied file.
    Fd file = BOBBIN_TRY(open_file(paths_[i], O_RDWR | O_CREAT | O_EXCL | O_APPEND));
    BOBBIN_TRY(give_away(file, paths_[i]));
    files_[i] = std::move(file);
  }
  return {};
}

Status Logs::give_away(const Fd& file, const std::string& path) const {
  if (!owner_ || ::fchown(file.get(), owner_->uid, owner_->gid) == 0) return {};
  return os_error("give the task's user", path);
}

Status Logs::make_output_dir(const std::string& output_dir) const {
  return owner_ ? make_hallway(output_dir) : make_folders(output_dir);
}

Result<Fd> Logs::open_joined(const std::string& output_dir, const std::string& path) const {
  // Without O_NONBLOCK, a lease that its owner has taken would hold up the launcher.
  constexpr int kFlags = O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK;
  auto file = open_file(path, kFlags);
  if (!file) {
    BOBBIN_TRY(make_output_dir(output_dir));
    file = BOBBIN_TRY(open_file(path, kFlags));
  }
  if (!owner_) return file;
  struct stat status{};
  if (::fstat(file->get(), &status) != 0) return os_error("examine", path);
  if (status.st_uid == owner_->uid) return file;
  if (status.st_uid != 0 || status.st_size > 0) return Error{path + " is another user's"};
  BOBBIN_TRY(give_away(*file, path));
  return file;
}

Status Logs::collect(TaskTry task, const std::string& output_dir, TaskExit& exit) {
  const Output output{.out_bytes = size_of(files_[0]), .err_bytes = size_of(files_[1])};
  Status kept = move_out(task, output_dir, output, exit);
  pass_on(0, output.out_bytes > 0);
  pass_on(1, output.err_bytes > 0);
  return kept;
}

// Readies a file for the next task. A published one may have readers, so it is not emptied.
void Logs::pass_on(std::size_t index, bool written) {
  if (paths_[index] == own_paths_[index]) return written ? empty(files_[index]) : void();
  if (files_[index]) ::unlink(paths_[index].c_str());
  files_[index] = Fd();
  paths_[index] = own_paths_[index];
}

void Logs::publish(TaskTry task, const std::string& output_dir) {
  if (paths_ != own_paths_ || !make_output_dir(output_dir)) return;
  for (const Stream stream : {Stream::kOut, Stream::kErr}) {
    std::string& path = paths_[static_cast<std::size_t>(stream)];
    std::string published = fmt::format("{}/{}", output_dir, output_file(task, stream));
    if (::rename(path.c_str(), published.c_str()) == 0) path = std::move(published);
  }
}

Status Logs::move_out(TaskTry task, const std::string& output_dir, Output output, TaskExit& exit) {
  const std::uint64_t total = output.out_bytes + output.err_bytes;
  const bool failed_by_itself = exit.reason == EndReason::kExited && exit.exit_code != 0;
  // The disk may have been full when it wrote, and have a little room again by now.
  if (failed_by_itself && exit.detail.empty() && nearly_full(files_[0])) {
    exit.detail = fmt::format("the disk of its log, {}, is nearly full", paths_[0]);
  }
  if (total == 0) return failed_by_itself ? check_space(output) : Status();
  Status status = check_space(output);
  if (total <= kMaxJoinedBytes) {
    const Status joined = join(task, output_dir, output);
    if (joined) exit.output = output;
    if (status) status = joined;
  } else {
    for (const auto& [stream, bytes] : {std::pair(Stream::kOut, &Output::out_bytes),
                                        std::pair(Stream::kErr, &Output::err_bytes)}) {
      if (output.*bytes == 0) continue;
      const Status moved = hand_over(task, output_dir, stream);
      if (moved) exit.output.*bytes = output.*bytes;
      if (status) status = moved;
    }
  }
  return status;
}

Status Logs::check_space(const Output& output) const {
  const int file = files_[0].get();
  if (!nearly_full(files_[0])) return {};
  const auto end = static_cast<off_t>(output.out_bytes);
  const int code = ::fallocate(file, FALLOC_FL_KEEP_SIZE, end, kProbeBytes + 1) == 0 ? 0 : errno;
  if (code != ENOSPC && code != EDQUOT) return {};
  return os_error("write", paths_[output.out_bytes == 0 && output.err_bytes > 0 ? 1 : 0], code);
}

Status Logs::join(TaskTry task, const std::string& output_dir, Output& output) const {
  const JoinedOutputHeader header{task, output.out_bytes, output.err_bytes};
  std::string record(reinterpret_cast<const char*>(&header), sizeof header);
  BOBBIN_TRY(append_contents(record, files_[0], output.out_bytes, paths_[0]));
  BOBBIN_TRY(append_contents(record, files_[1], output.err_bytes, paths_[1]));

  const std::string path = fmt::format("{}/{}", output_dir, kJoinedOutputFile);
  const Fd file = BOBBIN_TRY(open_joined(output_dir, path));
  // One append is atomic among launchers, and leaves our own position at its end.
  const ssize_t written = ::write(file.get(), record.data(), record.size());
  if (std::cmp_not_equal(written, record.size())) {
    return os_error("write", path, written < 0 ? errno : ENOSPC);
  }
  output.joined = true;
  output.offset = ::lseek(file.get(), 0, SEEK_CUR) - (record.size() - sizeof header);
  return {};
}

Status Logs::hand_over(TaskTry task, const std::string& output_dir, Stream stream) {
  const auto index = static_cast<std::size_t>(stream);
  BOBBIN_TRY(make_output_dir(output_dir));
  const std::string path = fmt::format("{}/{}", output_dir, output_file(task, stream));
  if (::rename(paths_[index].c_str(), path.c_str()) != 0) return os_error("write", path);
  files_[index] = Fd();
  return {};
}

}  // namespace bobbin::launcher
