#include "tools/yarn/rpc/server.h"

#include <sys/socket.h>

#include <array>

#include "tools/yarn/rpc/conversation.h"

namespace bobbin::yarn {
namespace {

// Closing with bytes unread would reset the connection, and the client would lose our last word.
// Then it would try again for minutes.
constexpr Duration kParting = std::chrono::seconds(1);

}  // namespace

class RpcServer::Connection {
 public:
  Connection(RpcServer& server, Listener::Accepted accepted)
      : server_(server),
        accepted_(std::move(accepted)),
        conversation_(std::make_shared<Conversation>(
            server.service_, [this] { answered(); }, accepted_.user)),
        deadline_(server.loop_, [this] { close(); }) {}

  void start(std::list<Connection>::iterator place) {
    place_ = place;
    auto watch = Watch::create(server_.loop_, accepted_.socket.get(), EPOLLIN,
                               [this](std::uint32_t events) { attend(events); });
    if (!watch) return close();
    watch_ = *std::move(watch);
    if (!accepted_.refusal.empty()) {
      conversation_->refuse(fault(Fault::kAccessControl, accepted_.refusal));
    }
    attend(EPOLLIN);
  }

 private:
  void close() { server_.connections_.erase(place_); }

  void attend(std::uint32_t events) {
    if (!send() || (events & (EPOLLERR | EPOLLHUP)) != 0) return close();
    std::array<char, 64 << 10> buffer;
    ssize_t size = -1;
    if (conversation_->over() || !conversation_->full()) {
      size = ::recv(accepted_.socket.get(), buffer.data(), buffer.size(), 0);
      if (size == 0 || (size < 0 && errno != EAGAIN)) return close();
    }
    conversation_->receive({buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))});
    const bool held_up = conversation_->full();
    if (!send()) return close();
    if (conversation_->over()) {
      if (!std::exchange(parting_, true)) deadline_.arm(now() + kParting);
      if (conversation_->unsent().empty()) ::shutdown(accepted_.socket.get(), SHUT_WR);
    } else if (conversation_->full() || !conversation_->owes_bytes()) {
      deadline_.disarm();
    } else if (size > 0 || !deadline_.armed()) {
      deadline_.arm(now() + server_.patience_);
    }
    rewatch(held_up);
  }

  // It may be called from anywhere, so it neither closes nor takes the next call: attend() will.
  void answered() { rewatch(!send() || conversation_->owes_bytes()); }

  // A socket is nearly always writable, so that is also the way to be called again.
  void rewatch(bool has_backlog) {
    const bool full = conversation_->full() && !conversation_->over();
    const bool writes = !conversation_->unsent().empty() || (has_backlog && !full);
    watch_.set_events((full ? 0U : EPOLLIN) | (writes ? EPOLLOUT : 0U));
  }

  // False if the connection is broken.
  bool send() {
    std::string& unsent = conversation_->unsent();
    if (unsent.empty()) return true;
    const ssize_t sent = ::send(accepted_.socket.get(), unsent.data(), unsent.size(), MSG_NOSIGNAL);
    if (sent > 0) unsent.erase(0, sent);
    return sent >= 0 || errno == EAGAIN;
  }

  RpcServer& server_;
  std::list<Connection>::iterator place_;
  Listener::Accepted accepted_;
  std::shared_ptr<Conversation> conversation_;
  Watch watch_;
  Timer deadline_;
  bool parting_ = false;
};

RpcServer::RpcServer(EventLoop& loop, Service service, Duration patience)
    : loop_(loop), service_(std::move(service)), patience_(patience) {}
RpcServer::~RpcServer() = default;

Result<std::unique_ptr<RpcServer>> RpcServer::open(EventLoop& loop, const Address& address,
                                                   Service service, Duration patience) {
  std::unique_ptr<RpcServer> server(new RpcServer(loop, std::move(service), patience));
  const auto take = [&self = *server](Listener::Accepted accepted) {
    self.connections_.emplace_front(self, std::move(accepted)).start(self.connections_.begin());
  };
  server->listener_ = BOBBIN_TRY(Listener::open(loop, address, take));
  return server;
}

}  // namespace bobbin::yarn
