#include "scheduler/store/mend.h"

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/store/dependencies.h"

namespace bobbin::store {
namespace {

using control::JobState;
using Ids = std::vector<std::int64_t>;

constexpr std::size_t kMostRangesSaid = 12;

// "jobs 3-7, 9", from ascending ids.
std::string say_jobs(const Ids& ids) {
  std::vector<std::string> ranges;
  std::size_t next = 0;
  for (; next < ids.size() && ranges.size() < kMostRangesSaid; ++next) {
    const std::int64_t first = ids[next];
    while (next + 1 < ids.size() && ids[next + 1] == ids[next] + 1) ++next;
    ranges.push_back(first == ids[next] ? fmt::format("{}", first)
                                        : fmt::format("{}-{}", first, ids[next]));
  }
  if (next < ids.size()) ranges.back() += fmt::format(" and {} more", ids.size() - next);
  return fmt::format("job{} {}", ids.size() == 1 ? "" : "s", fmt::join(ranges, ", "));
}

// Garbage that begins in mid-record leaves one that decodes. Such a job counts as lost.
Status drop_impossible_jobs(Database& database, std::set<std::int64_t>& heard_of) {
  const Ids dropped = BOBBIN_TRY(database.list<std::int64_t>(
      "DELETE FROM jobs WHERE (id > 0 AND kind BETWEEN 0 AND ? AND stage BETWEEN 0 AND ? "
      "AND state BETWEEN 0 AND ?) IS NOT TRUE RETURNING id",
      control::JobKind::kYarn, Stage::kEnded, JobState::kHeld));
  heard_of.insert(dropped.begin(), dropped.end());
  return database.script(R"(
    DELETE FROM tally;
    INSERT INTO tally SELECT count(*) FILTER(WHERE stage < 3), count(*) FILTER(WHERE stage = 3)
      FROM jobs)");
}

// Each job that is only heard of gets a failed one in its place, so that its id is not used again
// and whoever asks for it learns why. It is the server's own, since its owner is unknown.
Result<Ids> replace_lost_jobs(Database& database, const Rescued& rescued) {
  const Ids named = BOBBIN_TRY(database.list<std::int64_t>(
      "SELECT job FROM works UNION SELECT job FROM items UNION SELECT job FROM tries "
      "UNION SELECT child FROM parents UNION SELECT parent FROM parents"));
  std::set<std::int64_t> heard_of(named.begin(), named.end());
  if (const auto found = rescued.indexed.find("jobs"); found != rescued.indexed.end()) {
    heard_of.insert(found->second.begin(), found->second.end());
  }
  BOBBIN_TRY(drop_impossible_jobs(database, heard_of));
  Ids lost;
  for (const std::int64_t id : heard_of) {
    if (id <= 0) continue;
    const auto added = BOBBIN_TRY(database.find<std::int64_t>(
        "INSERT OR IGNORE INTO jobs(id, kind, user, name, queue, priority, lane, stage, state, "
        "diagnostic, submitted, ended) VALUES(?1, ?2, ?3, '(lost)', '', 0, '(lost)', ?4, ?5, "
        "'its record was lost when the store was damaged', ?6, ?6) RETURNING id",
        id, control::JobKind::kSubmitted, ::geteuid(), Stage::kEnded, JobState::kFailed, stamp()));
    if (!added) continue;
    lost.push_back(id);
    BOBBIN_TRY(database.run("DELETE FROM works WHERE job = ?", id));
  }
  return lost;
}

// Without its work, not even `rerun` starts a job on half of what it needs.
Status drop_partial_work(Database& database, const Rescued& rescued) {
  BOBBIN_TRY(database.script(R"(
    DELETE FROM works WHERE context NOT IN (SELECT id FROM contexts);
    DELETE FROM works WHERE job IN (
      SELECT id FROM jobs WHERE stage = 0 AND id NOT IN (SELECT child FROM parents)))"));
  if (!rescued.harmed.contains("items") && !rescued.harmed.contains("parents")) return {};
  return database.script(R"(
    WITH RECURSIVE has_items(job) AS (
      SELECT job FROM items UNION
      SELECT child FROM parents JOIN has_items ON parent = job WHERE needs = 2)
    DELETE FROM works WHERE NOT alone AND job NOT IN has_items)");
}

Result<Ids> fail_jobs_without_work(Database& database) {
  const Ids failed = BOBBIN_TRY(database.list<std::int64_t>(
      "SELECT id FROM jobs WHERE stage < 3 AND kind = ? AND id NOT IN (SELECT job FROM works) "
      "ORDER BY id",
      control::JobKind::kSubmitted));
  for (const std::int64_t id : failed) {
    BOBBIN_TRY(database.run(
        "UPDATE jobs SET stage = ?, held = 0, state = ?, ended = ?, diagnostic = 'its command, "
        "items or dependencies were lost when the store was damaged; submit it again' WHERE id = ?",
        Stage::kEnded, JobState::kFailed, stamp(), id));
  }
  return failed;
}

Result<Ids> cancel_their_dependents(Database& database) {
  std::set<std::int64_t> cancelled;
  for (const AppId id : BOBBIN_TRY(database.list<AppId>("SELECT id FROM jobs WHERE stage = 0"))) {
    for (const control::JobInfo& job : BOBBIN_TRY(add_parents(database, id, {}))) {
      cancelled.insert(static_cast<std::int64_t>(job.id.value));
    }
  }
  return Ids(cancelled.begin(), cancelled.end());
}

// One that has kept some of its parents may have lost others, and would start too early.
Result<Ids> hold_blocked_jobs(Database& database, const Rescued& rescued) {
  if (!rescued.harmed.contains("parents")) return Ids();
  Ids held = BOBBIN_TRY(database.list<std::int64_t>(
      "UPDATE jobs SET held = 1, diagnostic = 'it may have lost some of its dependencies when the "
      "store was damaged' WHERE stage = 0 RETURNING id"));
  std::ranges::sort(held);
  return held;
}

std::string say_harm(const std::string& table) {
  if (table == "tries") return "Results of tasks may be lost, and such tasks may run again.";
  if (table == "successes") return "--resume may run tasks again that had succeeded.";
  if (table == "works" || table == "items" || table == "contexts" || table == "parents") {
    return "Some jobs that have ended may not be rerun.";
  }
  if (table.starts_with("yarn_")) return "YARN applications that were running may not recover.";
  return fmt::format("Rows of the table '{}' may be lost.", table);
}

}  // namespace

Result<std::string> mend(Database& database, const Rescued& rescued, bool log_had_hole) {
  // A parent is older than its child: these came from the index, and were taken for the table's.
  BOBBIN_TRY(database.script("DELETE FROM parents WHERE child <= parent"));
  const Ids lost = BOBBIN_TRY(replace_lost_jobs(database, rescued));
  BOBBIN_TRY(drop_partial_work(database, rescued));
  const Ids failed = BOBBIN_TRY(fail_jobs_without_work(database));
  Ids held = BOBBIN_TRY(hold_blocked_jobs(database, rescued));
  const Ids cancelled = BOBBIN_TRY(cancel_their_dependents(database));
  std::erase_if(held, [&](std::int64_t id) { return std::ranges::binary_search(cancelled, id); });

  std::vector<std::string> said;
  const auto say = [&](std::string_view what, const Ids& ids) {
    if (!ids.empty()) said.push_back(fmt::format("{}: {}.", what, say_jobs(ids)));
  };
  say("Lost, and now shown as failed", lost);
  say("Failed, for a lost command, items or dependencies", failed);
  say("Cancelled, for depending on those", cancelled);
  say("Held, since some of their dependencies may be lost", held);
  std::set<std::string> harms;
  for (const std::string& table : rescued.harmed) {
    // Lost jobs have been named, and the jobs have been counted anew.
    if (table != "jobs" && table != "tally") harms.insert(say_harm(table));
  }
  said.insert(said.end(), harms.begin(), harms.end());
  if (log_had_hole) said.emplace_back("Some of the latest changes may be lost.");
  if (said.empty()) said.emplace_back("Nothing was lost.");
  return fmt::format("{}", fmt::join(said, " "));
}

}  // namespace bobbin::store
