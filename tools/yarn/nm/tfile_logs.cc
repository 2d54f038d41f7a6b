#include "tools/yarn/nm/tfile_logs.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "isolation/launch/acting.h"
#include "isolation/localize/source.h"
#include "tools/yarn/net/writable.h"
#include "tools/yarn/nm/tfile.h"

namespace bobbin::yarn {
namespace {

constexpr int kLogFormatVersion = 1;

// Java's modified UTF-8, after a u16 length. Its reader gives up on the whole file at a sequence
// that is malformed or has four bytes, so the first are escaped and the second become surrogates.
std::string java_text(std::string_view any) {
  const std::string text = printable(any);
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (static_cast<std::uint8_t>(text[i]) < 0xF0) {
      bytes += text[i];
      continue;
    }
    std::uint32_t point = text[i] & 0x07;
    for (int more = 0; more < 3; ++more) point = point << 6 | (text[++i] & 0x3F);
    point -= 0x10000;
    for (const std::uint32_t unit : {0xD800 | point >> 10, 0xDC00 | (point & 0x3FF)}) {
      writable::put_fixed(bytes, 0xED8080 | (unit & 0xFC0) << 2 | (unit & 0x3F), 3);
    }
  }
  std::string length;
  writable::put_fixed(length, bytes.size(), 2);
  return length + bytes;
}

Status add_file(TFileWriter& writer, const Fd& folder, const std::string& name) {
  const auto file = open_file(name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0, folder.get());
  if (!file) {
    // A link, a socket, or what its container has removed or closed, does not cost us the others.
    const int code = file.error().code;
    if (code == ELOOP || code == ENXIO || code == ENOENT || code == EACCES) return {};
    return file.error();
  }
  struct stat status{};
  if (::fstat(file->get(), &status) != 0) return os_error("measure", name);
  if (!S_ISREG(status.st_mode)) return {};
  BOBBIN_TRY(writer.append(java_text(name) + java_text(std::to_string(status.st_size))));
  std::array<char, 65536> block;
  bool shrunk = false;
  for (off_t left = status.st_size; left > 0;) {
    const std::size_t wanted = std::min<off_t>(left, block.size());
    ssize_t count = shrunk ? 0 : ::read(file->get(), block.data(), wanted);
    if (count < 0) return os_error("read", name);
    if (count == 0) {  // the length has been promised
      shrunk = true;
      block.fill(' ');
      count = static_cast<ssize_t>(wanted);
    }
    BOBBIN_TRY(writer.append({block.data(), static_cast<std::size_t>(count)}));
    left -= count;
  }
  return {};
}

}  // namespace

Status write_logs(const std::string& folder, const std::string& user, const std::string& path) {
  const std::vector<std::string> containers = BOBBIN_TRY(localizer::children(folder));
  TFileWriter writer = BOBBIN_TRY(TFileWriter::create(path));
  std::string version;
  writable::put_fixed(version, kLogFormatVersion, 4);
  BOBBIN_TRY(writer.begin_record(java_text("VERSION")));
  BOBBIN_TRY(writer.append(version));
  BOBBIN_TRY(writer.begin_record(java_text("APPLICATION_ACL")));
  BOBBIN_TRY(writer.begin_record(java_text("APPLICATION_OWNER")));
  BOBBIN_TRY(writer.append(java_text(user)));
  for (const std::string& container : containers) {
    const std::string inner = fmt::format("{}/{}", folder, container);
    const auto logs = open_file(inner, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (!logs) {
      const int code = logs.error().code;
      if (code == ENOTDIR || code == ENOENT || code == EACCES) continue;
      return logs.error();
    }
    const Acting acting = BOBBIN_TRY(Acting::as_owner_of(logs->get()));
    if (::faccessat(logs->get(), ".", R_OK, AT_EACCESS) != 0) continue;
    const std::vector<std::string> names = BOBBIN_TRY(localizer::children(inner));
    BOBBIN_TRY(writer.begin_record(java_text(container)));
    for (const std::string& name : names) BOBBIN_TRY(add_file(writer, *logs, name));
  }
  return writer.finish();
}

}  // namespace bobbin::yarn
