#include "tools/server/front_desk.h"

#include <array>

#include "tools/server/log.h"

namespace bobbin {
namespace {

// Out of descriptors, the listener stays readable and would keep the loop spinning. Callers wait in
// its backlog meanwhile.
constexpr std::chrono::milliseconds kAcceptPause{200};

}  // namespace

FrontDesk::FrontDesk(EventLoop& loop, Office& office)
    : loop_(loop),
      office_(office),
      resume_listening_(loop, [this] { listening_.set_events(EPOLLIN); }) {}

Status FrontDesk::listen(int listener) {
  listener_ = listener;
  listening_ =
      BOBBIN_TRY(Watch::create(loop_, listener, EPOLLIN, [this](std::uint32_t) { accept(); }));
  return {};
}

void FrontDesk::stop_listening() { listening_ = {}; }

void FrontDesk::accept() {
  Fd accepted(::accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!accepted) {
    if (errno == EAGAIN || errno == ECONNABORTED) return;
    log_warning(os_error("accept a connection").text());
    listening_.set_events(0);
    resume_listening_.arm(now() + kAcceptPause);
    return;
  }
  MessageSocket socket(std::move(accepted));
  const auto peer = socket.peer();
  if (!peer) return;
  const auto id = add(std::move(socket), {peer->uid});
  if (id) attend(*id, EPOLLIN);  // its Hello is usually there already
}

Result<ClientId> FrontDesk::add(MessageSocket socket, UserId user) {
  const ClientId id{++last_client_.value};
  Watch watch = BOBBIN_TRY(Watch::create(loop_, socket.fd(), EPOLLIN,
                                         [this, id](std::uint32_t events) { attend(id, events); }));
  clients_.emplace(id, Client{std::move(socket), user, std::move(watch)});
  return id;
}

Result<Fd> FrontDesk::invite(UserId user) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return os_error("make a socket");
  Fd theirs(ends[1]);
  BOBBIN_TRY(add(MessageSocket(Fd(ends[0])), user));
  return theirs;
}

std::optional<Account> FrontDesk::account_of(ClientId id) const { return clients_.at(id).account; }

void FrontDesk::attend(ClientId id, std::uint32_t events) {
  const auto stays = converse(id, clients_.at(id), events);
  if (!stays || !*stays) clients_.erase(id);
}

// Returns whether the connection stays ours.
Result<bool> FrontDesk::converse(ClientId id, Client& client, std::uint32_t events) {
  MessageSocket& socket = client.socket;
  if ((events & ~EPOLLOUT) != 0) BOBBIN_TRY(socket.fill());
  if (!client.greeted && !BOBBIN_TRY(greet(client))) return false;
  BOBBIN_TRY(socket.flush());
  while (client.greeted && !client.waiting && socket.unsent() == 0) {
    auto call = BOBBIN_TRY(socket.receive<control::Call>());
    if (!call) break;
    client.waiting = true;
    if (office_.serve(id, client.user, std::move(*call), socket)) return false;
  }
  // Nothing is read while an answer is due, so a client cannot make us hoard calls or answers. A
  // hang-up is reported even so.
  std::uint32_t wanted = client.waiting ? 0 : std::uint32_t{EPOLLIN};
  if (socket.unsent() > 0) wanted = EPOLLOUT;
  client.watch.set_events(wanted);
  return true;
}

// Returns whether the connection stays ours.
Result<bool> FrontDesk::greet(Client& client) {
  const auto hello = BOBBIN_TRY(client.socket.receive<control::Hello>());
  if (!hello) return true;
  const control::Verdict verdict =
      client.user.value == ::geteuid() ? office_.judge(*hello) : control::Verdict::kWrongUser;
  client.socket.send(control::Greeting{.verdict = verdict, .pid = ::getpid()});
  client.greeted = verdict == control::Verdict::kWelcome;
  if (client.greeted) client.socket.send(office_.describe());
  BOBBIN_TRY(client.socket.flush());
  return client.greeted;
}

void FrontDesk::answer(ClientId id, const control::Answer& answer, std::vector<Fd> fds) {
  const auto found = clients_.find(id);
  if (found == clients_.end()) return;
  Client& client = found->second;
  client.waiting = false;
  client.socket.send(answer, std::move(fds));
  // This may run inside converse(), so the rest, and any failure, is left to its next call.
  static_cast<void>(client.socket.flush());
  client.watch.set_events(EPOLLOUT);
}

}  // namespace bobbin
