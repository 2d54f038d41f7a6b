#include "scheduler/store/rescue.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>

#include "core/base/overloaded.h"
#include "scheduler/store/schema.h"
#include "scheduler/store/trees.h"

namespace bobbin::store {
namespace {

static_assert(kSchemaVersion == 1, "records are read as the newest schema's: allow for older ones");

// A table or an index.
struct Tree {
  std::string name;
  std::string table;
  PageNumber root = 0;
  bool has_rowid = false;
  std::vector<std::string> columns;  // of its records; an index's rowid has no name
  // Unless its records are only parts of rows.
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> insert{nullptr, sqlite3_finalize};
  bool broken = false;

  [[nodiscard]] bool could_hold(const Record& record) const {
    return record.rowid.has_value() == has_rowid && record.values.size() == columns.size();
  }
};

Error failure(const Database& database) {
  return {fmt::format("write {}: {}", database.path(), sqlite3_errmsg(database.handle())),
          "see that its disk has room for a second copy of the store"};
}

Status describe(Tree& tree, Database& database) {
  const auto of_table = BOBBIN_TRY(
      database.list<std::string>("SELECT name FROM pragma_table_info(?) ORDER BY cid", tree.table));
  tree.columns = BOBBIN_TRY(database.list<std::string>(
      "SELECT name FROM pragma_index_xinfo(?) ORDER BY seqno", tree.name));
  tree.has_rowid = tree.columns.empty();
  if (tree.has_rowid) tree.columns = of_table;
  if (!std::ranges::is_permutation(tree.columns, of_table)) return {};

  // A column that is the rowid is NULL in its record, and of two values SQLite takes the last.
  const std::string sql = fmt::format(
      R"(INSERT OR IGNORE INTO "{}"("{}"{}) VALUES({}))", tree.table,
      fmt::join(tree.columns, R"(", ")"), tree.has_rowid ? ", rowid" : "",
      fmt::join(std::vector(tree.columns.size() + (tree.has_rowid ? 1 : 0), '?'), ", "));
  sqlite3_stmt* insert = nullptr;
  const int code = sqlite3_prepare_v2(database.handle(), sql.c_str(), -1, &insert, nullptr);
  tree.insert.reset(insert);
  return code == SQLITE_OK ? Status() : failure(database);
}

// Each table before its indexes. A new store has its roots where every store has them, unless the
// damaged file's own list says otherwise.
Result<std::vector<Tree>> list_trees(TreeReader& reader, Database& database) {
  std::vector<Tree> trees;
  BOBBIN_TRY(database.each(
      "SELECT name, tbl_name, rootpage FROM sqlite_schema WHERE rootpage > 0 ORDER BY rowid",
      [&](Statement& row) {
        Tree& tree = trees.emplace_back();
        row.read(tree.name, tree.table, tree.root);
      }));
  for (Tree& tree : trees) BOBBIN_TRY(describe(tree, database));
  reader.walk(1, [&](const Record& record) {
    if (record.values.size() < 4) return;
    const auto* name = std::get_if<std::string_view>(&record.values[1]);
    const auto* root = std::get_if<std::int64_t>(&record.values[3]);
    if (name == nullptr || root == nullptr) return;
    const auto tree = std::ranges::find(trees, *name, &Tree::name);
    if (tree != trees.end()) tree->root = static_cast<PageNumber>(*root);
  });
  return trees;
}

bool insert(sqlite3_stmt* statement, const Record& record) {
  int at = 0;
  const Overloaded bind{
      [&](std::monostate) { sqlite3_bind_null(statement, at); },
      [&](std::int64_t number) { sqlite3_bind_int64(statement, at, number); },
      [&](double real) { sqlite3_bind_double(statement, at, real); },
      [&](std::string_view text) {
        sqlite3_bind_text64(statement, at, text.data(), text.size(), nullptr, SQLITE_UTF8);
      },
      [&](Blob blob) {
        sqlite3_bind_blob64(statement, at, blob.bytes.data(), blob.bytes.size(), nullptr);
      },
  };
  for (const Record::Value& value : record.values) {
    ++at;
    std::visit(bind, value);
  }
  if (record.rowid) sqlite3_bind_int64(statement, at + 1, *record.rowid);
  sqlite3_step(statement);
  return sqlite3_reset(statement) == SQLITE_OK;
}

// A record that has lost its way to a root is known by its shape, among the trees that have lost
// pages. Between a table and its own index, the table is chosen.
const Tree* owner_of(const Record& record, const std::vector<Tree>& trees) {
  const Tree* owner = nullptr;
  for (const Tree& tree : trees) {
    if (!tree.broken || !tree.could_hold(record)) continue;
    if (owner == nullptr) owner = &tree;
    if (owner->table != tree.table) return nullptr;
  }
  return owner;
}

}  // namespace

Result<Rescued> rescue_rows(const Pages& pages, Database& into) {
  TreeReader reader(pages);
  std::vector<Tree> trees = BOBBIN_TRY(list_trees(reader, into));
  Rescued rescued;
  Status written;
  const auto take = [&](const Tree& tree, const Record& record) {
    if (!written || !tree.could_hold(record)) return;
    const auto* last = std::get_if<std::int64_t>(&record.values.back());
    if (tree.insert) {
      if (!insert(tree.insert.get(), record)) written = failure(into);
    } else if (last != nullptr && tree.columns.back().empty()) {
      rescued.indexed[tree.table].insert(*last);
    }
  };
  for (Tree& tree : trees) {
    const auto losses = reader.walk(tree.root, [&](const Record& record) { take(tree, record); });
    tree.broken = losses.pages > 0;
    if (tree.broken || losses.records > 0) {
      if (tree.name == tree.table) rescued.harmed.insert(tree.table);
    } else if (tree.insert) {
      rescued.harmed.erase(tree.table);  // a whole index has every column
    }
  }
  reader.glean([&](const Record& record) {
    if (const Tree* tree = owner_of(record, trees)) take(*tree, record);
  });
  BOBBIN_TRY(written);
  return rescued;
}

}  // namespace bobbin::store
