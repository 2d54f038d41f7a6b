#include "tools/yarn/rm/ledger.h"

#include "core/channel/stored.h"
#include "scheduler/store/jobs.h"
#include "scheduler/store/store.h"

namespace bobbin::yarn {
namespace {

using store::Blob;
using store::Database;
using store::Statement;

// The parts of a Submission that its own fields leave out, since the wire has no sets or maps.
struct Lists {
  struct Entry {
    std::string key;
    std::string value;
    BOBBIN_FIELDS(key, value)
  };

  std::vector<std::string> tags;
  std::vector<Entry> service_data;
  std::vector<Entry> environment;
  BOBBIN_FIELDS(tags, service_data, environment)
};

Lists lists_of(const Submission& from) {
  Lists lists{.tags = {from.tags.begin(), from.tags.end()}};
  for (const auto& [key, value] : from.launch.service_data) {
    lists.service_data.push_back({key, value});
  }
  for (const auto& [key, value] : from.launch.environment) {
    lists.environment.push_back({key, value});
  }
  return lists;
}

void fill(Submission& to, const Lists& lists) {
  to.tags = {lists.tags.begin(), lists.tags.end()};
  for (const auto& [key, value] : lists.service_data) to.launch.service_data[key] = value;
  for (const auto& [key, value] : lists.environment) to.launch.environment[key] = value;
}

Result<bool> has_ended(Database& database, AppId id) {
  const Result<store::StoredJob> job = store::get_job(database, id);
  if (!job && job.error().code != 0) return job.error();
  return !job || job->info.ended();  // or has been forgotten since
}

// Decodes columns, and remembers whether any could not be.
struct Reader {
  template <class T>
  T take(Statement& row) {
    std::optional<T> value = wire::decode_stored<T>(row.take<std::string>());
    whole = whole && value;
    return value ? *std::move(value) : T();
  }

  bool whole = true;
};

}  // namespace

Result<Ledger::Contents> Ledger::read() {
  Database& database = store_.before_start();
  Contents contents;
  BOBBIN_TRY(database.each("SELECT identity FROM yarn_cluster", [&](Statement& row) {
    contents.identity = wire::decode_stored<Identity>(row.take<std::string>());
  }));
  BOBBIN_TRY(database.each("SELECT id FROM yarn_promises",
                           [&](Statement& row) { contents.promised.insert(row.take<AppId>()); }));
  std::set<AppId> unreadable;
  BOBBIN_TRY(database.each(
      "SELECT id, record, submission, lists, standing FROM yarn_applications", [&](Statement& row) {
        Reader reader;
        const auto id = row.take<AppId>();
        SavedApplication& app = contents.applications[id];
        app.record = reader.take<ApplicationRecord>(row);
        app.record.submission = reader.take<Submission>(row);
        fill(app.record.submission, reader.take<Lists>(row));
        app.standing = reader.take<Standing>(row);
        // Under another identity, no client could name it and its AM could not log in.
        if (!reader.whole || !contents.identity ||
            app.record.key() != ApplicationKey{contents.identity->started, id} ||
            app.standing.nodes.size() != app.standing.job_tokens.size()) {
          unreadable.insert(id);
        }
      }));
  BOBBIN_TRY(database.each("SELECT job, record, tenure FROM yarn_containers", [&](Statement& row) {
    const auto app = contents.applications.find(row.take<AppId>());
    if (app == contents.applications.end()) return;
    Reader reader;
    auto container = reader.take<ContainerRecord>(row);
    const ContainerKey key = container.key;
    if (!container.ended()) app->second.tenures[key] = reader.take<Tenure>(row);
    app->second.record.containers[key] = std::move(container);
    if (!reader.whole) unreadable.insert(app->first);
  }));
  for (const AppId id : unreadable) {
    contents.applications.erase(id);
    forget(id);
  }
  for (auto& [id, app] : contents.applications) {
    if (app.standing.verdict || !BOBBIN_TRY(has_ended(database, id))) continue;
    app.standing.verdict = PublicState::kKilled;
    app.record.diagnostics =
        "Application was killed: its job was cancelled, or lost with a damaged store, while YARN "
        "was not served";
  }
  for (store::StoredJob& job : BOBBIN_TRY(store::select_jobs(
           database, "stage = 2 AND kind = ?", static_cast<int>(control::JobKind::kYarn)))) {
    if (!contents.applications.contains(job.info.id)) contents.lost.push_back(std::move(job.info));
  }
  return contents;
}

// At once if it can be, since no two servers may name folders by the same epoch.
void Ledger::save(const Identity& identity) {
  const auto work = [bytes = wire::encode(identity)](Database& database) {
    return database.run("REPLACE INTO yarn_cluster VALUES(1, ?)", Blob{bytes});
  };
  if (!work(store_.before_start())) write(work);
}

void Ledger::promise(AppId id, bool open) {
  write([=](Database& database) {
    return database.run(
        open ? "REPLACE INTO yarn_promises VALUES(?)" : "DELETE FROM yarn_promises WHERE id = ?",
        id);
  });
}

void Ledger::add(const ApplicationRecord& record, const Standing& standing) {
  write([id = record.key().id, bytes = wire::encode(record), state = wire::encode(standing),
         submission = wire::encode(record.submission),
         lists = wire::encode(lists_of(record.submission))](Database& database) {
    return database.run("REPLACE INTO yarn_applications VALUES(?, ?, ?, ?, ?)", id, Blob{bytes},
                        Blob{state}, Blob{submission}, Blob{lists});
  });
}

void Ledger::save(const ApplicationRecord& record, const Standing& standing) {
  write([id = record.key().id, bytes = wire::encode(record),
         state = wire::encode(standing)](Database& database) {
    return database.run("UPDATE yarn_applications SET record = ?, standing = ? WHERE id = ?",
                        Blob{bytes}, Blob{state}, id);
  });
}

void Ledger::save(const ContainerRecord& container, const Tenure& tenure) {
  write([key = container.key, bytes = wire::encode(container),
         state = wire::encode(tenure)](Database& database) {
    return database.run("REPLACE INTO yarn_containers VALUES(?, ?, ?, ?, ?)",
                        key.attempt.application.id, key.attempt.number, key.number, Blob{bytes},
                        Blob{state});
  });
}

void Ledger::place(const control::JobInfo& job) {
  write([row = store::StoredJob{job}](Database& database) {
    return store::set_place(database, row);
  });
}

void Ledger::forget(const ContainerKey& container) {
  write([container](Database& database) {
    return database.run("DELETE FROM yarn_containers WHERE job = ? AND attempt = ? AND number = ?",
                        container.attempt.application.id, container.attempt.number,
                        container.number);
  });
}

void Ledger::forget(AppId id) {
  write([id](Database& database) -> Status {
    BOBBIN_TRY(database.run("DELETE FROM yarn_containers WHERE job = ?", id));
    return database.run("DELETE FROM yarn_applications WHERE id = ?", id);
  });
}

void Ledger::write(std::function<Status(Database&)> work) {
  written_ = true;
  store_.write(std::move(work));
}

void Ledger::after(Then then, bool durably) {
  if (!written_ && !asking_ && !durably && waiting_.empty()) return then({});
  durably_ = durably_ || durably;
  waiting_.push_back(std::move(then));
}

// One question at a time, since the store answers a sync after what came later.
void Ledger::flush() {
  if (asking_ || waiting_.empty()) return;
  using Mode = store::Store::Mode;
  asking_ = true;
  written_ = false;
  store_.ask<bool>(
      std::exchange(durably_, false) ? Mode::kSync : Mode::kChange,
      [](Database&) -> Result<bool> { return true; },
      [this, answered = std::exchange(waiting_, {})](const Result<bool>& stored) {
        for (const Then& then : answered) then(stored ? Status() : stored.error());
        asking_ = false;
      });
}

}  // namespace bobbin::yarn
