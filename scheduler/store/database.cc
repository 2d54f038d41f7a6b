#include "scheduler/store/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "core/base/fd.h"

namespace bobbin::store {
namespace {

// For someone who has the file open in the sqlite3 program.
constexpr int kBusyPatienceMs = 2000;

// SQLite takes a null pointer for NULL, whatever the size.
const char* start_of(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

}  // namespace

void Statement::bind_text(std::string_view text) {
  sqlite3_bind_text64(statement_, ++parameters_, start_of(text), text.size(), nullptr, SQLITE_UTF8);
}
void Statement::bind_blob(std::string_view bytes) {
  sqlite3_bind_blob64(statement_, ++parameters_, start_of(bytes), bytes.size(), nullptr);
}
void Statement::bind_number(std::int64_t number) {
  sqlite3_bind_int64(statement_, ++parameters_, number);
}
void Statement::bind_null() { sqlite3_bind_null(statement_, ++parameters_); }

std::string_view Statement::next_bytes() {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column_));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column_++))};
}
std::int64_t Statement::next_number() { return sqlite3_column_int64(statement_, column_++); }
double Statement::next_real() { return sqlite3_column_double(statement_, column_++); }
bool Statement::skip_null() {
  if (sqlite3_column_type(statement_, column_) != SQLITE_NULL) return false;
  ++column_;
  return true;
}

void Database::Close::operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Result<Database> Database::open(const std::string& path) {
  // It holds users' environments. SQLite gives its other files this one's mode.
  BOBBIN_TRY(open_file(path, O_RDWR | O_CREAT));
  Database database;
  database.path_ = path;
  sqlite3* handle = nullptr;
  const int code =
      sqlite3_open_v2(path.c_str(), &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  database.handle_.reset(handle);
  if (code != SQLITE_OK) return database.failure(code);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  sqlite3_busy_timeout(handle, kBusyPatienceMs);
  return database;
}

void Database::claim() {
  sqlite3_db_config(handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
}

Status Database::script(const char* sql) {
  const int code = sqlite3_exec(handle(), sql, nullptr, nullptr, nullptr);
  return code == SQLITE_OK ? Status() : failure(code);
}

bool Database::in_transaction() const { return sqlite3_get_autocommit(handle()) == 0; }

// The log is enough, except that a new file was made without waiting for the disk.
Status Database::sync() {
  for (const int which : {SQLITE_FCNTL_FILE_POINTER, SQLITE_FCNTL_JOURNAL_POINTER}) {
    if (which == SQLITE_FCNTL_FILE_POINTER && synced_once_) continue;
    sqlite3_file* file = nullptr;
    sqlite3_file_control(handle(), "main", which, static_cast<void*>(&file));
    if (file == nullptr || file->pMethods == nullptr) continue;
    if (file->pMethods->xSync(file, SQLITE_SYNC_NORMAL | SQLITE_SYNC_DATAONLY) != SQLITE_OK) {
      return os_error("write", path_);
    }
  }
  synced_once_ = true;
  return {};
}

Result<sqlite3_stmt*> Database::prepare(std::string_view sql) {
  if (const auto found = prepared_.find(sql); found != prepared_.end()) return found->second.get();
  sqlite3_stmt* statement = nullptr;
  const int code = sqlite3_prepare_v3(handle(), sql.data(), static_cast<int>(sql.size()),
                                      SQLITE_PREPARE_PERSISTENT, &statement, nullptr);
  if (code != SQLITE_OK) return failure(code);
  prepared_.emplace(sql, statement);
  return statement;
}

Result<bool> Database::step(Statement& statement) {
  statement.column_ = 0;
  const int code = sqlite3_step(statement.statement_);
  if (code == SQLITE_ROW) return true;
  Result<bool> outcome = code == SQLITE_DONE ? Result<bool>(false) : failure(code);
  sqlite3_reset(statement.statement_);
  return outcome;
}

Error Database::failure(int code) const {
  const int cause = code == SQLITE_IOERR ? sqlite3_system_errno(handle()) : 0;
  if (code == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT) {
    return {fmt::format("the disk of {} is full", path_), "free some space there", ENOSPC};
  }
  if (cause != 0) return os_error("use", path_, cause);
  const bool damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
  return {fmt::format("use {}: {}", path_, sqlite3_errmsg(handle())),
          damaged ? "try again once the server has restarted and saved what it can, which 'bobbin "
                    "doctor' then tells"
                  : "",
          damaged ? kDamaged : EIO};
}

}  // namespace bobbin::store
