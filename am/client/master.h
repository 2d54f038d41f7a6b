// The library for any ApplicationMaster: one registered job and its channel. For one thread.
//
// Calls only queue messages. flush(), wait() and allocate() pass them on, and never drop one: what
// the ring cannot take yet follows when it has room. Destroying a Master that has not finished
// kills the job's tasks.
#pragma once

#include <poll.h>

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "am/client/connection.h"
#include "core/model/demand.h"
#include "core/protocol/am.h"

namespace bobbin::am {

class Master {
 public:
  // Submits `job` and registers as its AM. `streams` are for job.context.own_streams.
  static Result<Master> register_job(Connection connection, const control::Submit& job,
                                     const std::vector<Fd>& streams = {});
  // Becomes the AM of a job that has none: see control::Attach.
  static Result<Master> attach(Connection connection, const control::Attach& job,
                               const std::vector<Fd>& streams = {});
  Master(Master&&) noexcept;
  Master& operator=(Master&&) noexcept;
  ~Master();

  [[nodiscard]] AppId id() const;
  [[nodiscard]] const control::ServerInfo& server() const;
  [[nodiscard]] const std::string& output_dir() const;
  // What the job's user should know of how it was accepted, if anything.
  [[nodiscard]] const std::string& remark() const;

  // Wants `count` containers beyond those that this Master has handed to its caller, replacing the
  // ask's earlier count as in YARN.
  void ask(AskId id, const Request& request, std::uint64_t count, std::int32_t priority = 0,
           Where where = {});
  // The same with all of an Ask's terms. Its `total` is taken as that count.
  void ask(Ask wanted);
  // These are described with their messages in core/protocol/am.h.
  void enqueue(AskId ask, Launch launch) { send(Enqueue{ask, std::move(launch)}); }
  void start(ContainerId container, Launch launch) { send(Start{container, std::move(launch)}); }
  void release(ContainerId container) { send(Release{container}); }
  void stop(TaskKey task, int signal = SIGTERM) { send(Stop{task, signal}); }
  void signal(TaskKey task, int signal) { send(Signal{task, signal}); }
  void resize(ContainerId container, const Request& to) {
    send(Resize{container, to.size, to.elastic});
  }
  void ask_headroom() { send(AskHeadroom{}); }
  void blacklist(NodeId node, bool refuse = true) { send(Blacklist{node, refuse}); }
  void progress(const Progress& progress) { send(progress); }
  void send(const ToServer& message);

  // Passes on what is queued and returns the server's news, waiting for some until `deadline`. The
  // span is valid until the next call.
  Result<std::span<const FromServer>> allocate(Instant deadline = kNever);
  // Ends the job, and waits until none of its processes is left.
  Status finish(Outcome outcome);

  // After an error with the code ECONNRESET: takes the job up with the next server, which has kept
  // its tasks running. `doubts` are the tries that were started or enqueued and have not been seen
  // to end. The news then begins as am::Resynced describes, and every ask must be made again.
  Status reconnect(std::vector<TaskTry> doubts);

  // The parts of allocate(), for an AM that has other things to wait for.

  Status flush();
  // The next message, if one has come. After Finished, or an error, there are no more.
  Result<std::optional<FromServer>> receive();
  // Flushes, then waits for a message, for one of `others` (whose revents it sets) or for
  // `deadline`. May return early. With `doze`, a message does not end the wait, so that a busy AM
  // can take many at a time and cost the server no wake-up; keep its deadline to milliseconds.
  Status wait(Instant deadline, std::span<pollfd> others = {}, bool doze = false);

 private:
  struct State;
  explicit Master(std::unique_ptr<State> state);
  static Result<Master> open_channel(Connection& connection, control::Accepted accepted);
  Result<bool> receive(FromServer& message);

  std::unique_ptr<State> state_;
};

}  // namespace bobbin::am
