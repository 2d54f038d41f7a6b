#include "tools/cli/cluster/spool.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "tools/cli/cluster/ledger.h"

namespace bobbin::cli::cluster {
namespace {

// The program and the folder come as arguments, so that no path is ever shell text.
constexpr std::string_view kBatchScript = "#!/bin/sh\nexec \"$@\"\n";

// A network file system may report a full disk no sooner than this.
Status finish_file(const Fd& file, std::string_view last_bytes, const std::string& path) {
  BOBBIN_TRY(write_all(file.get(), last_bytes, path));
  return ::close(::fcntl(file.get(), F_DUPFD_CLOEXEC, 0)) == 0 ? Status() : os_error("write", path);
}

Status write_new_file(const std::string& path, std::string_view bytes) {
  return finish_file(BOBBIN_TRY(open_file(path, O_WRONLY | O_CREAT | O_EXCL)), bytes, path);
}

Error damaged_record(const std::string& path) {
  return {path + " is damaged, or was written by another version of bobbin",
          "run again with --resume"};
}

template <class Record>
Result<Record> decode_record(std::string_view bytes, const std::string& path) {
  auto record = wire::decode<Record>(bytes);
  if (!record) return damaged_record(path);
  return *std::move(record);
}

}  // namespace

Result<Spool> Spool::create() {
  std::string folder = fmt::format("{}/run.XXXXXX", kSlurmFolder);
  if ((::mkdir(kSlurmFolder, 0777) != 0 && errno != EEXIST) ||
      ::mkdtemp(folder.data()) == nullptr) {
    return Error{os_error("make a folder in", kSlurmFolder).what,
                 "run this in a folder that you can write, and that the cluster's nodes share"};
  }
  Spool spool(folder);
  Status made = write_new_file(spool.script(), kBatchScript);
  for (const char* part : {"/tasks", "/drafts", "/reports", "/logs"}) {
    const std::string path = folder + part;
    if (made && ::mkdir(path.c_str(), 0700) != 0) made = os_error("make", path);
  }
  if (made) return spool;
  spool.remove();
  return made.error();
}

std::string Spool::file(const char* kind, const ReportName& name) const {
  return fmt::format("{}/{}/{}.{}.{}", folder_, kind, name.element, name.life, name.number);
}

Status Spool::write_order(const Order& order) const {
  return write_new_file(folder_ + "/order", wire::encode(order));
}

Result<Order> Spool::read_order() const {
  const std::string path = folder_ + "/order";
  Order order = BOBBIN_TRY(decode_record<Order>(BOBBIN_TRY(read_file(path)), path));
  if (order.protocol == Order().protocol && order.release == Order().release) return order;
  return damaged_record(path);
}

Status Spool::write_share(std::uint32_t element, const std::vector<Assignment>& tasks) const {
  return write_new_file(fmt::format("{}/tasks/{}", folder_, element), wire::encode(tasks));
}

Result<std::vector<Assignment>> Spool::read_share(std::uint32_t element) const {
  const std::string path = fmt::format("{}/tasks/{}", folder_, element);
  return decode_record<std::vector<Assignment>>(BOBBIN_TRY(read_file(path)), path);
}

// A report's file is its tries' output, the record, and the record's length.
Status Spool::publish(const ReportName& name, Fd draft_file, const Report& news) const {
  const std::string record = wire::encode(news);
  const std::string path = draft(name);
  BOBBIN_TRY(finish_file(draft_file, record + wire::encode(std::uint64_t{record.size()}), path));
  draft_file = Fd();
  return ::rename(path.c_str(), report(name).c_str()) == 0 ? Status() : os_error("rename", path);
}

Result<Report> Spool::read_report(const ReportName& name) const {
  const std::string path = report(name);
  const Fd file = BOBBIN_TRY(open_file(path, O_RDONLY));
  std::uint64_t length = 0;
  const off_t end = ::lseek(file.get(), -static_cast<off_t>(sizeof length), SEEK_END);
  if (end < 0 || ::pread(file.get(), &length, sizeof length, end) != sizeof length ||
      length > static_cast<std::uint64_t>(end)) {
    return damaged_record(path);
  }
  std::string record(length, '\0');
  if (::pread(file.get(), record.data(), length, end - std::ssize(record)) != std::ssize(record)) {
    return damaged_record(path);
  }
  return decode_record<Report>(record, path);
}

Result<std::vector<ReportName>> Spool::list_reports() const {
  const std::string folder = folder_ + "/reports";
  std::vector<ReportName> names;
  std::error_code failure;
  for (std::filesystem::directory_iterator file(folder, failure), end; !failure && file != end;
       file.increment(failure)) {
    ReportName name;
    if (std::sscanf(file->path().filename().c_str(), "%9" SCNu32 ".%9" SCNu32 ".%19" SCNu64,
                    &name.element, &name.life, &name.number) == 3) {
      names.push_back(name);
    }
  }
  if (failure) return os_error("list", folder, failure.value());
  std::ranges::sort(names);
  return names;
}

std::shared_ptr<const std::string> Spool::claim(const ReportName& name) const {
  return {new std::string(report(name)), [](const std::string* path) {
            ::unlink(path->c_str());
            delete path;
          }};
}

void Spool::mark_halted() const { ::mkdir((folder_ + "/halted").c_str(), 0700); }

bool Spool::is_halted() const {
  // Opening the folder makes NFS forget that the name was missing a moment ago.
  const auto folder = open_file(folder_, O_RDONLY | O_DIRECTORY);
  return !folder || ::faccessat(folder->get(), "halted", F_OK, 0) == 0;
}

void Spool::remove() const {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
  ::rmdir(kSlurmFolder);  // unless it has results, or another run
}

}  // namespace bobbin::cli::cluster
