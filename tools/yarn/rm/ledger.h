// What the YARN door keeps in the store for a later server, and the wait until it is there. Nothing
// is answered or run before what it depends on is stored, so a successor never knows less than a
// client does. The records follow core/channel/stored.h. On the event loop's thread.
#pragma once

#include "tools/yarn/nm/runner.h"
#include "tools/yarn/rm/records.h"

namespace bobbin::store {
class Database;
class Store;
}  // namespace bobbin::store

namespace bobbin::yarn {

// What makes a successor the same cluster to clients and AMs.
struct Identity {
  Millis started = 0;
  std::string secret;                // of its tokens
  std::uint32_t epoch = 0;           // raised by each server that takes applications over
  std::vector<std::uint16_t> ports;  // in the order in which they are opened
  BOBBIN_FIELDS(started, secret, epoch, ports)
};

// The grants and exits in an AM's latest reply, which may not have reached it.
struct LastWord {
  std::int32_t response_id = 0;
  std::vector<ContainerKey> granted;
  std::vector<ContainerKey> ended;
  BOBBIN_FIELDS(response_id, granted, ended)

  [[nodiscard]] bool empty() const { return granted.empty() && ended.empty(); }
};

// What an application knows beside its record.
struct Standing {
  Resource master_charged;
  Resource master_reserved;
  Limit master_limit;
  std::string master_label;
  std::optional<PublicState> verdict;
  bool unregistered = false;
  bool concluded = false;
  am::Progress tally;
  std::vector<NodeId> nodes;
  std::vector<std::string> job_tokens;  // for the shuffle service of each of those, or empty
  LastWord last_word;
  BOBBIN_FIELDS(master_charged, master_reserved, master_limit, master_label, verdict, unregistered,
                concluded, tally, nodes, job_tokens, last_word)
};

// What it takes to go on with a container that has not ended.
struct Tenure {
  Resource reserved;
  Limit limit;
  std::string label;                 // that it was asked under
  std::vector<std::string> command;  // to run once it is localized
  bool may_have_run = false;
  bool stop_asked = false;  // by its AM
  std::optional<Runner::Ending> ending;
  BOBBIN_FIELDS(reserved, limit, label, command, may_have_run, stop_asked, ending)
};

struct SavedApplication {
  ApplicationRecord record;
  Standing standing;
  std::map<ContainerKey, Tenure> tenures;
};

class Ledger {
 public:
  struct Contents {
    std::optional<Identity> identity;
    std::set<AppId> promised;
    std::map<AppId, SavedApplication> applications;
    // Jobs that have not ended, whose applications cannot be read.
    std::vector<control::JobInfo> lost;
  };
  using Then = std::function<void(const Status&)>;

  explicit Ledger(store::Store& store) : store_(store) {}

  // These two are only for a server that is starting. What cannot be read is forgotten.
  Result<Contents> read();
  void save(const Identity& identity);

  void promise(AppId id, bool open);
  // With its submission. After that, save() is enough.
  void add(const ApplicationRecord& record, const Standing& standing);
  void save(const ApplicationRecord& record, const Standing& standing);
  void save(const ContainerRecord& container, const Tenure& tenure = {});
  // Its queue and priority, for its history.
  void place(const control::JobInfo& job);
  void forget(const ContainerKey& container);
  void forget(AppId id);

  // Calls `then` once all that was saved before is committed, or with the reason that it cannot be
  // for now; `durably`, once it would outlast a power cut. Calls come in order, perhaps at once.
  void after(Then then, bool durably = false);
  // At the end of each turn.
  void flush();

 private:
  void write(std::function<Status(store::Database&)> work);

  store::Store& store_;
  std::vector<Then> waiting_;
  bool written_ = false;  // since the store was last asked
  bool asking_ = false;
  bool durably_ = false;
};

}  // namespace bobbin::yarn
