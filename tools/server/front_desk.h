// The server's socket: it accepts connections, greets them, and passes their calls on one at a
// time. On the event loop's thread.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "core/base/event_loop.h"
#include "core/channel/socket.h"
#include "core/protocol/calls.h"

namespace bobbin {

// Names a connection, which may have closed by the time its answer is ready.
using ClientId = Id<struct ClientTag, std::uint64_t>;

class FrontDesk {
 public:
  class Office {
   public:
    virtual ~Office() = default;
    virtual control::Verdict judge(const control::Hello& hello) = 0;
    virtual control::ServerInfo describe() = 0;
    // Returns whether it took the socket over or wants it closed. If not, answer() must follow, now
    // or later.
    virtual bool serve(ClientId client, UserId user, control::Call call, MessageSocket& socket) = 0;
  };

  FrontDesk(EventLoop& loop, Office& office);
  Status listen(int listener);
  void stop_listening();

  // Makes a connection for a process that the server starts, and returns that one's end.
  Result<Fd> invite(UserId user);
  // Whom the client's tasks run as, if not the server's own user.
  [[nodiscard]] std::optional<Account> account_of(ClientId id) const;

  void answer(ClientId id, const control::Answer& answer, std::vector<Fd> fds = {});
  [[nodiscard]] std::size_t clients() const { return clients_.size(); }

 private:
  struct Client {
    MessageSocket socket;
    UserId user;
    Watch watch;
    std::optional<Account> account;
    bool greeted = false;
    bool waiting = false;  // for an answer
  };

  void accept();
  Result<ClientId> add(MessageSocket socket, UserId user);
  void attend(ClientId id, std::uint32_t events);
  Result<bool> converse(ClientId id, Client& client, std::uint32_t events);
  Result<bool> greet(Client& client);

  EventLoop& loop_;
  Office& office_;
  int listener_ = -1;
  Watch listening_;
  Timer resume_listening_;
  std::unordered_map<ClientId, Client> clients_;
  ClientId last_client_;
};

}  // namespace bobbin
