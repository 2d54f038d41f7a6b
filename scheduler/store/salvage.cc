#include "scheduler/store/salvage.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cstdio>
#include <filesystem>

#include "scheduler/store/mend.h"
#include "scheduler/store/schema.h"

namespace bobbin::store {
namespace {

constexpr const char* kMark = ".damaged";
constexpr const char* kReport = ".lost";
constexpr const char* kDraft = ".new";     // the new store while it is being filled
constexpr const char* kReady = ".mended";  // and once it is whole and on disk

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

Status move(const std::string& from, const std::string& to) {
  return std::rename(from.c_str(), to.c_str()) == 0 ? Status() : os_error("rename", from);
}

Status flush(const std::string& path) {
  const Fd file = BOBBIN_TRY(open_file(path, O_RDONLY));
  return ::fsync(file.get()) == 0 ? Status() : os_error("write", path);
}

Status flush_folder_of(const std::string& path) {
  const std::string folder = std::filesystem::path(path).parent_path();
  return flush(folder.empty() ? "." : folder);
}

std::string name_to_keep(const std::string& path) {
  for (int number = 1;; ++number) {
    std::string name = fmt::format("{}{}-{}", path, kMark, number);
    if (!exists(name)) return name;
  }
}

Error damage(const std::string& path) { return {path + " is damaged", "", kDamaged}; }

// Looks for what SQLite would not notice. Returns the statement with which it is to look for the
// rest, if that is worth the time.
Result<std::string_view> inspect(const std::string& path) {
  if (!exists(path)) return std::string_view();
  const Pages pages = BOBBIN_TRY(Pages::open(path));
  if (pages.user_version() > kSchemaVersion) return std::string_view();
  if (pages.log_has_hole() || pages.is_only_a_log()) return damage(path);
  const bool marked = is_marked(path);
  if (!marked && pages.count() * pages.page_size() > kAlwaysCheckedBytes) return std::string_view();
  std::vector<bool> free;
  for (PageNumber number = 1; number <= pages.count(); ++number) {
    if (!pages.is_zeroed(number)) continue;
    if (free.empty()) free = pages.free_pages();
    if (!free[number]) return damage(path);
  }
  return std::string_view(marked ? "PRAGMA integrity_check(1)" : "PRAGMA quick_check(1)");
}

Result<Database> open_checked(const std::string& path) {
  const std::string_view check = BOBBIN_TRY(inspect(path));
  Database database = BOBBIN_TRY(open_with_schema(path));
  if (check.empty()) return database;
  const auto verdict = database.find<std::string>(check);
  if (verdict && *verdict == "ok") return database;
  // The file is to be kept as it was found.
  sqlite3_db_config(database.handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  return verdict ? damage(path) : verdict.error();
}

// Returns what was lost.
Result<std::string> fill(const std::string& draft, const std::string& path) {
  for (const char* ending : {"", "-wal", "-shm", "-journal"}) ::unlink((draft + ending).c_str());
  Pages pages = BOBBIN_TRY(Pages::open(path));
  Database database = BOBBIN_TRY(open_with_schema(draft));
  BOBBIN_TRY(database.script("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; BEGIN"));
  const Rescued rescued = BOBBIN_TRY(rescue_rows(pages, database));
  if (pages.log_has_hole()) {  // a row may have been moved into a page that lay in the hole
    pages.stop_at_hole();
    BOBBIN_TRY(rescue_rows(pages, database));
  }
  std::string lost = BOBBIN_TRY(mend(database, rescued, pages.log_has_hole()));
  BOBBIN_TRY(database.script("COMMIT; PRAGMA journal_mode = WAL"));
  return lost;
}

// Touches neither the damaged file nor its log.
Status prepare(const std::string& path) {
  const std::string draft = path + kDraft;
  const Result<std::string> lost = fill(draft, path);
  if (!lost) {
    ::unlink(draft.c_str());
    return Error{fmt::format("{} is damaged, and could not be mended: {}", path, lost.error().what),
                 lost.error().remedy};
  }
  const Fd report = BOBBIN_TRY(open_file(path + kReport, O_WRONLY | O_CREAT | O_TRUNC));
  BOBBIN_TRY(write_all(
      report.get(),
      fmt::format("{} was damaged, and is kept as {}. {}\n", path, name_to_keep(path), *lost),
      path + kReport));
  BOBBIN_TRY(flush(path + kReport));
  BOBBIN_TRY(flush(draft));
  BOBBIN_TRY(move(draft, path + kReady));
  return flush_folder_of(path);
}

// Can be repeated from any step on. The old log goes first, or SQLite would apply it to the new
// file.
Status replace(const std::string& path, std::vector<std::string>& warnings) {
  const std::string kept = name_to_keep(path);
  if (exists(path + "-wal")) BOBBIN_TRY(move(path + "-wal", kept + "-wal"));
  ::unlink((path + "-shm").c_str());
  if (exists(path)) BOBBIN_TRY(move(path, kept));
  BOBBIN_TRY(flush_folder_of(path));
  BOBBIN_TRY(move(path + kReady, path));
  const Result<std::string> report = read_file(path + kReport);
  warnings.push_back(report ? report->substr(0, report->rfind('\n')) : path + " was damaged");
  return flush_folder_of(path);
}

}  // namespace

Status mark_damaged(const std::string& path) {
  BOBBIN_TRY(open_file(path + kMark, O_WRONLY | O_CREAT));
  return {};
}

bool is_marked(const std::string& path) { return exists(path + kMark); }

Result<Database> open_or_salvage(const std::string& path, std::vector<std::string>& warnings) {
  if (exists(path + kReady)) BOBBIN_TRY(replace(path, warnings));
  Result<Database> database = open_checked(path);
  if (database) ::unlink((path + kMark).c_str());
  if (database || database.error().code != kDamaged) return database;
  BOBBIN_TRY(prepare(path));
  BOBBIN_TRY(replace(path, warnings));
  ::unlink((path + kMark).c_str());
  return open_with_schema(path);
}

}  // namespace bobbin::store
