// One SQLite connection, with typed parameters and columns. For one thread at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/base/clock.h"
#include "core/base/result.h"
#include "core/model/ids.h"

struct sqlite3;
struct sqlite3_stmt;

namespace bobbin::store {

// An Error's code for a file that SQLite finds damaged. A full disk gives ENOSPC.
inline constexpr int kDamaged = EUCLEAN;

// Bytes that are no text.
struct Blob {
  std::string_view bytes;
};

class Statement {
 public:
  explicit Statement(sqlite3_stmt* statement) : statement_(statement) {}

  // Binds the next parameter. Text is not copied.
  template <class T>
  void bind(const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      bind_text(value);
    } else if constexpr (std::is_same_v<T, Blob>) {
      bind_blob(value.bytes);
    } else if constexpr (std::is_same_v<T, Duration>) {
      bind_number(value.count());
    } else if constexpr (requires { value.has_value(); }) {
      value ? bind(*value) : bind_null();
    } else if constexpr (requires { value.value; }) {
      bind(value.value);
    } else {
      bind_number(static_cast<std::int64_t>(value));
    }
  }

  // Reads the next columns of the present row. NULL gives zero, or empty.
  template <class... T>
  void read(T&... values) {
    (read_one(values), ...);
  }
  template <class T>
  T take() {
    T value{};
    read_one(value);
    return value;
  }

 private:
  friend class Database;

  template <class T>
  void read_one(T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
      value = next_bytes();
    } else if constexpr (std::is_same_v<T, Duration>) {
      value = Duration(next_number());
    } else if constexpr (std::is_same_v<T, double>) {
      value = next_real();
    } else if constexpr (requires { value.has_value(); }) {
      if (!skip_null()) read_one(value.emplace());
    } else if constexpr (requires { value.value; }) {
      read_one(value.value);
    } else {
      value = static_cast<T>(next_number());
    }
  }

  void bind_text(std::string_view text);
  void bind_blob(std::string_view bytes);
  void bind_number(std::int64_t number);
  void bind_null();
  std::string_view next_bytes();
  std::int64_t next_number();
  double next_real();
  bool skip_null();

  sqlite3_stmt* statement_;
  int parameters_ = 0;
  int column_ = 0;
};

class Database {
 public:
  // Makes the file if need be, and writes nothing to one that exists, not even on closing, until
  // claim() is called.
  static Result<Database> open(const std::string& path);
  void claim();

  // Any number of statements, without parameters.
  Status script(const char* sql);

  // Statements are kept prepared, so `sql` must be one of a bounded set. `visit` is given each row
  // and may use the database, but not the same statement.
  template <class Visit, class... Values>
  Status each(std::string_view sql, Visit visit, const Values&... values) {
    Statement statement(BOBBIN_TRY(prepare(sql)));
    (statement.bind(values), ...);
    while (BOBBIN_TRY(step(statement))) visit(statement);
    return {};
  }
  template <class... Values>
  Status run(std::string_view sql, const Values&... values) {
    return each(sql, [](Statement&) {}, values...);
  }
  // The first column of the last row, if there is one.
  template <class T, class... Values>
  Result<std::optional<T>> find(std::string_view sql, const Values&... values) {
    std::optional<T> found;
    BOBBIN_TRY(each(sql, [&](Statement& row) { found = row.take<T>(); }, values...));
    return found;
  }
  // The first column of every row.
  template <class T, class... Values>
  Result<std::vector<T>> list(std::string_view sql, const Values&... values) {
    std::vector<T> found;
    BOBBIN_TRY(each(sql, [&](Statement& row) { found.push_back(row.take<T>()); }, values...));
    return found;
  }

  [[nodiscard]] bool in_transaction() const;
  // Returns when all that has been committed would outlast a power cut.
  Status sync();
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] sqlite3* handle() const { return handle_.get(); }

 private:
  struct Close {
    void operator()(sqlite3* handle) const;
    void operator()(sqlite3_stmt* statement) const;
  };
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  Result<sqlite3_stmt*> prepare(std::string_view sql);
  Result<bool> step(Statement& statement);
  [[nodiscard]] Error failure(int code) const;

  std::string path_;
  std::unique_ptr<sqlite3, Close> handle_;
  std::unordered_map<std::string, std::unique_ptr<sqlite3_stmt, Close>, Hash, std::equal_to<>>
      prepared_;
  bool synced_once_ = false;
};

}  // namespace bobbin::store
