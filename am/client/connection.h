// A greeted connection to the right server, which is started if none runs.
#pragma once

#include <variant>
#include <vector>

#include "core/base/result.h"
#include "core/channel/socket.h"
#include "core/config/confinement.h"
#include "core/protocol/calls.h"

namespace bobbin::am {

struct ConnectOptions {
  control::ServerFlags flags;  // a running server that differs from these is refused
  bool start_server = true;    // if not, finding none is an error with the code ENOENT
  bool show_warnings = true;   // about the configuration, on standard error, if this call starts it
  // For submitted jobs: from inside a task, the server that runs the task and not a private one.
  bool outer = false;
  bool wake_server = false;  // without start_server: start one all the same if the home has a store
};

class Connection {
 public:
  static Result<Connection> open(const ConnectOptions& options = {});
  // Over a socket from the server that started this process.
  static Result<Connection> inherit(Fd socket);

  [[nodiscard]] const control::ServerInfo& server() const { return server_; }
  // Why the server is a private one, if it is.
  [[nodiscard]] Confinement confinement() const { return confinement_; }
  [[nodiscard]] const ConnectOptions& options() const { return options_; }
  MessageSocket& socket() { return socket_; }

  // Sends a call and waits for its answer. A Failure becomes the Error.
  template <class Expected>
  Result<Expected> call(const control::Call& request, std::vector<Fd> fds = {}) {
    socket_.send(request, std::move(fds));
    auto answer = BOBBIN_TRY(socket_.wait_receive<control::Answer>());
    if (auto* expected = std::get_if<Expected>(&answer)) return std::move(*expected);
    if (auto* failure = std::get_if<control::Failure>(&answer)) {
      return Error{failure->what, failure->remedy};
    }
    return Error{"the server answered another question", "run 'bobbin stop' and try again"};
  }

 private:
  Connection(MessageSocket socket, control::ServerInfo server, Confinement confinement,
             ConnectOptions options)
      : socket_(std::move(socket)),
        server_(std::move(server)),
        confinement_(confinement),
        options_(std::move(options)) {}

  MessageSocket socket_;
  control::ServerInfo server_;
  Confinement confinement_;
  ConnectOptions options_;
};

// Waits for a server that has said that it is stopping.
Status wait_for_exit(pid_t server);

}  // namespace bobbin::am
