// A greeted connection to the right server, which is started if none runs.
#pragma once

#include <cerrno>
#include <type_traits>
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
  // One is lost only if it exits just then, so this many in a row mean that none stays up.
  static constexpr int kMaxServers = 20;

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
    auto answer = BOBBIN_TRY(answer_to(request, std::move(fds)));
    if (auto* expected = std::get_if<Expected>(&answer)) return std::move(*expected);
    return Error{"the server answered another question", "run 'bobbin stop' and try again"};
  }

  // Returns what `exchange(repeated)` does, which makes calls on this connection. If the server
  // hangs up, this connects to the next and runs it again, so doing it twice must do no harm.
  template <class Exchange>
  std::invoke_result_t<Exchange&, bool> across_servers(Exchange exchange) {
    for (int servers = 1;; ++servers) {
      auto answer = exchange(servers > 1);
      if (answer || answer.error().code != ECONNRESET || servers == kMaxServers) return answer;
      *this = BOBBIN_TRY(open(options_));
    }
  }

 private:
  Connection(MessageSocket socket, control::ServerInfo server, Confinement confinement,
             ConnectOptions options)
      : socket_(std::move(socket)),
        server_(std::move(server)),
        confinement_(confinement),
        options_(std::move(options)) {}

  // Not inline, since the code for every message takes seconds to compile.
  Result<control::Answer> answer_to(const control::Call& request, std::vector<Fd> fds);

  MessageSocket socket_;
  control::ServerInfo server_;
  Confinement confinement_;
  ConnectOptions options_;
};

// Waits for a server that has said that it is stopping.
Status wait_for_exit(pid_t server);

}  // namespace bobbin::am
