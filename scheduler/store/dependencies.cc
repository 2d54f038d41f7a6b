#include "scheduler/store/dependencies.h"

#include <fmt/core.h>

#include <deque>

#include "scheduler/store/tries.h"

namespace bobbin::store {
namespace {

using control::JobState;
using control::Needs;

struct Prospect {
  bool blocked = false;
  AppId doomed_by;
  JobState doom = JobState::kFailed;
  AppId follows;
  bool follows_unended = false;

  [[nodiscard]] Stage stage() const { return blocked ? Stage::kBlocked : Stage::kReady; }
  [[nodiscard]] bool doomed() const { return doomed_by != AppId{}; }
  [[nodiscard]] std::string cause() const {
    return fmt::format("it depends on job {}, which {}", doomed_by.value,
                       doom == JobState::kFailed ? "failed" : "was cancelled");
  }
};

Result<Prospect> prospect_of(Database& database, AppId id) {
  Prospect prospect;
  BOBBIN_TRY(database.each(
      "SELECT parent, needs, stage, state, needs = 2 AND EXISTS("
      "  SELECT 1 FROM tries WHERE job = parent AND reason = 0 AND exit_code = 0) "
      "FROM parents JOIN jobs ON id = parent WHERE child = ?",
      [&](Statement& row) {
        const auto parent = row.take<AppId>();
        const auto needs = row.take<Needs>();
        const bool ended = row.take<Stage>() == Stage::kEnded;
        const auto state = row.take<JobState>();
        if (needs == Needs::kEachTask) {
          prospect.follows = parent;
          prospect.follows_unended = !ended;
        }
        if (row.take<bool>()) return;
        prospect.blocked = prospect.blocked || !ended;
        if (!ended || needs == Needs::kAnyEnd || state == JobState::kSucceeded) return;
        prospect.doomed_by = parent;
        prospect.doom = state;
      },
      id));
  return prospect;
}

// `which` is a condition on them.
Result<std::vector<AppId>> children_of(Database& database, AppId id, std::string_view which) {
  return database.list<AppId>(
      fmt::format("SELECT DISTINCT child FROM parents JOIN jobs ON id = child "
                  "WHERE parent = ? AND {}",
                  which),
      id);
}

Status mark_ended(Database& database, AppId id, JobState state, const std::string& diagnostic,
                  bool revivable, Changed& changed) {
  BOBBIN_TRY(database.run(
      "UPDATE jobs SET stage = 3, held = held AND ?3, state = ?1, diagnostic = ?2, revivable = ?3, "
      "ended = ?4 WHERE id = ?5",
      state, diagnostic, revivable, stamp(), id));
  changed.push_back(BOBBIN_TRY(get_job(database, id)).info);
  return {};
}

// Brings jobs that no server has taken to the stage that their parents allow.
Status review(Database& database, const std::vector<AppId>& first, Changed& changed) {
  for (std::deque<AppId> jobs(first.begin(), first.end()); !jobs.empty(); jobs.pop_front()) {
    const AppId id = jobs.front();
    const auto stage = BOBBIN_TRY(database.find<Stage>("SELECT stage FROM jobs WHERE id = ?", id));
    if (stage.value_or(Stage::kEnded) >= Stage::kTaken) continue;
    const Prospect prospect = BOBBIN_TRY(prospect_of(database, id));
    if (!prospect.doomed()) {
      BOBBIN_TRY(database.run("UPDATE jobs SET stage = ? WHERE id = ?", prospect.stage(), id));
      continue;
    }
    BOBBIN_TRY(mark_ended(database, id, JobState::kCancelled, prospect.cause(), true, changed));
    for (const AppId child : BOBBIN_TRY(children_of(database, id, "stage < 2"))) {
      jobs.push_back(child);
    }
  }
  return {};
}

Status reopen(Database& database, AppId id, Stage stage) {
  return database.run(
      "UPDATE jobs SET stage = ?, state = 0, revivable = 0, diagnostic = NULL, ended = NULL, "
      "cancelled = 0 "
      "WHERE id = ?",
      stage, id);
}

Status begin_round(Database& database, AppId id, Stage stage) {
  BOBBIN_TRY(reopen(database, id, stage));
  return database.run("UPDATE jobs SET round = round + 1, failed = 0 WHERE id = ?", id);
}

}  // namespace

Result<Changed> add_parents(Database& database, AppId id,
                            std::span<const control::Parent> parents) {
  for (const control::Parent& parent : parents) {
    const auto found = get_job(database, parent.job);
    if (!found && found.error().code != 0) return found.error();
    if (!found || parent.job >= id) {
      return Error{fmt::format("there is no job {} to come after", parent.job.value),
                   "'bobbin status --all' lists the jobs"};
    }
    if (parent.needs == Needs::kEachTask) {
      const bool own = BOBBIN_TRY(get_job(database, id)).info.user == found->info.user;
      if (!own || found->info.kind != control::JobKind::kSubmitted) {
        return Error{fmt::format("job {} was not submitted by you with 'bobbin submit', so its "
                                 "items cannot be passed on",
                                 parent.job.value),
                     "use --after, and give the items again"};
      }
      BOBBIN_TRY(
          database.run("UPDATE jobs SET total = ? WHERE id = ?", found->info.tasks.total, id));
    }
    BOBBIN_TRY(database.run("INSERT OR IGNORE INTO parents VALUES(?, ?, ?)", id, parent.job,
                            parent.needs));
  }
  Changed changed;
  BOBBIN_TRY(review(database, {id}, changed));
  return changed;
}

Result<Changed> end_job(Database& database, const control::JobInfo& job, bool revivable) {
  Changed changed;
  BOBBIN_TRY(get_job(database, job.id));
  BOBBIN_TRY(set_progress(database, job.id, job.tasks));
  BOBBIN_TRY(sum_up_tries(database, job.id));
  if (revivable) {
    const Prospect prospect = BOBBIN_TRY(prospect_of(database, job.id));
    const std::uint64_t successes = BOBBIN_TRY(count_successes(database, prospect.follows));
    const bool more = successes > job.tasks.total - job.tasks.cancelled;
    if (more || prospect.follows_unended) {
      BOBBIN_TRY(reopen(database, job.id, more ? Stage::kReady : Stage::kBlocked));
      return changed;
    }
  }
  BOBBIN_TRY(mark_ended(database, job.id, job.state, job.diagnostic, revivable, changed));
  BOBBIN_TRY(review(database, BOBBIN_TRY(children_of(database, job.id, "stage < 2")), changed));
  return changed;
}

Status wake_followers(Database& database, AppId id) {
  Changed none;
  return review(database, BOBBIN_TRY(children_of(database, id, "stage = 0 AND needs = 2")), none);
}

Result<Changed> rerun_job(Database& database, AppId id) {
  const control::JobInfo job = BOBBIN_TRY(get_job(database, id)).info;
  if (job.kind != control::JobKind::kSubmitted) {
    return Error{fmt::format("job {} was not left with 'bobbin submit', so its command is not kept",
                             id.value),
                 "if it was a 'bobbin run', repeat that with --resume"};
  }
  if (!job.ended()) {
    return Error{fmt::format("job {} has not ended", id.value),
                 fmt::format("run 'bobbin wait {0}' or 'bobbin cancel {0}' first", id.value)};
  }
  if (job.state == JobState::kSucceeded) return Changed{job};
  const Prospect own = BOBBIN_TRY(prospect_of(database, id));
  if (own.doomed()) {
    return Error{
        fmt::format("job {} cannot run: {}", id.value, own.cause()),
        fmt::format("run 'bobbin rerun {}', which revives this one too", own.doomed_by.value)};
  }
  BOBBIN_TRY(begin_round(database, id, own.stage()));
  Changed changed{BOBBIN_TRY(get_job(database, id)).info};
  for (std::size_t i = 0; i < changed.size(); ++i) {
    const AppId parent = changed[i].id;
    Changed none;
    BOBBIN_TRY(review(database, BOBBIN_TRY(children_of(database, parent, "stage = 1")), none));
    for (const AppId child : BOBBIN_TRY(children_of(database, parent, "stage = 3 AND revivable"))) {
      const Prospect prospect = BOBBIN_TRY(prospect_of(database, child));
      if (prospect.doomed()) continue;
      // A follower has run all that it could, and would only take room until there is more.
      BOBBIN_TRY(begin_round(database, child,
                             prospect.follows_unended ? Stage::kBlocked : prospect.stage()));
      changed.push_back(BOBBIN_TRY(get_job(database, child)).info);
    }
  }
  return changed;
}

}  // namespace bobbin::store
