#include "scheduler/store/expiry.h"

namespace bobbin::store {
namespace {

// So that other work need not wait for a year's jobs.
constexpr int kJobsAtOnce = 500;

Status forget(Database& database, AppId job) {
  const auto context = BOBBIN_TRY(
      database.find<std::int64_t>("DELETE FROM works WHERE job = ? RETURNING context", job));
  BOBBIN_TRY(database.run(
      "DELETE FROM contexts WHERE id = ?1 AND NOT EXISTS(SELECT 1 FROM works WHERE context = ?1)",
      context));
  for (const char* sql : {"DELETE FROM tries WHERE job = ?", "DELETE FROM items WHERE job = ?",
                          "DELETE FROM parents WHERE child = ?", "DELETE FROM jobs WHERE id = ?"}) {
    BOBBIN_TRY(database.run(sql, job));
  }
  return {};
}

}  // namespace

Result<std::vector<AppId>> expire(Database& database, Stamp cutoff) {
  auto jobs = BOBBIN_TRY(database.list<AppId>(
      "SELECT id FROM jobs WHERE stage = 3 AND ended < ? "
      "AND NOT EXISTS(SELECT 1 FROM parents WHERE parent = id) ORDER BY ended LIMIT ?",
      cutoff, kJobsAtOnce));
  for (const AppId job : jobs) BOBBIN_TRY(forget(database, job));
  if (jobs.empty()) return jobs;
  BOBBIN_TRY(database.run("DELETE FROM successes WHERE day < ?",
                          std::chrono::duration_cast<std::chrono::days>(cutoff).count()));
  return jobs;
}

}  // namespace bobbin::store
