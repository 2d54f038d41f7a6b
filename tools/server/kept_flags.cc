#include "tools/server/kept_flags.h"

#include "core/base/fd.h"
#include "core/channel/stored.h"
#include "core/config/flags.h"
#include "tools/server/log.h"

namespace bobbin {
namespace {

constexpr const char* kFlagsFile = "/flags";

}  // namespace

std::optional<control::ServerFlags> kept_flags(const std::string& state) {
  const auto bytes = read_file(state + kFlagsFile);
  auto flags = bytes ? wire::decode_stored<control::ServerFlags>(*bytes) : std::nullopt;
  return flags && normalize(*flags) ? flags : std::nullopt;
}

void keep_flags(const std::string& state, const control::ServerFlags& flags) {
  const std::string path = state + kFlagsFile;
  if (to_arguments(flags).empty()) return (void)::unlink(path.c_str());
  const std::string bytes = wire::encode(flags);
  if (const auto there = read_file(path); there && *there == bytes) return;
  const auto file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
  const Status kept = file ? write_all(file->get(), bytes, path) : file.error();
  if (!kept) log_warning(kept.error().text());
}

}  // namespace bobbin
