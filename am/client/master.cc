#include "am/client/master.h"

#include <algorithm>

#include "core/base/overloaded.h"
#include "core/base/spin.h"
#include "core/base/streams.h"
#include "core/base/visit.h"
#include "core/channel/channel.h"

namespace bobbin::am {
namespace {

// A wait for the channel alone begins with a nap, so a server's death may be noticed this late.
constexpr std::chrono::milliseconds kNap{50};

// A server that stops after its greeting hangs up on a submission. Nothing of the job has run by
// then, so it goes to the next server.
Result<control::Accepted> present(Connection& connection, const control::Call& job,
                                  const std::vector<Fd>& streams) {
  return connection.across_servers([&](bool /*repeated*/) -> Result<control::Accepted> {
    return connection.call<control::Accepted>(job, BOBBIN_TRY(copy_streams(streams)));
  });
}

}  // namespace

struct Master::State {
  control::ServerInfo server;
  control::Accepted accepted;
  Channel channel;
  std::vector<std::uint64_t> granted;  // by ask: how many grants the caller has been handed
  std::vector<FromServer> news;
  std::vector<pollfd> polled;
  bool drained = true;  // receive() has nothing left of what the channel has copied
  bool server_gone = false;
  bool finished = false;
  // For reconnecting.
  ConnectOptions options;
  control::Submit job;
  std::vector<Fd> streams;

  void count_grant(AskId ask) {
    if (ask.value >= kMaxAsks) return;
    if (ask.value >= granted.size()) granted.resize(ask.value + 1);
    ++granted[ask.value];
  }

  // Whether a message came while it spun.
  bool spin(Instant deadline) const {
    if (!channel.may_spin()) return false;
    for (const Instant end = std::min(deadline, now() + kChannelSpin); now() < end; relax()) {
      if (channel.readable()) return true;
    }
    return false;
  }

  // Whether there is reason to stop waiting.
  bool nap(Instant deadline) {
    return channel.unsent() == 0 && channel.nap(std::min(deadline, now() + kNap));
  }
};

Master::Master(std::unique_ptr<State> state) : state_(std::move(state)) {}
Master::Master(Master&&) noexcept = default;
Master& Master::operator=(Master&&) noexcept = default;
Master::~Master() = default;

Result<Master> Master::register_job(Connection connection, const control::Submit& job,
                                    const std::vector<Fd>& streams) {
  auto accepted = BOBBIN_TRY(present(connection, job, streams));
  Master master = BOBBIN_TRY(open_channel(connection, std::move(accepted)));
  master.state_->options = connection.options();
  master.state_->job = job;
  master.state_->streams = BOBBIN_TRY(copy_streams(streams));
  return master;
}

Result<Master> Master::attach(Connection connection, const control::Attach& job,
                              const std::vector<Fd>& streams) {
  std::vector<Fd> copies = BOBBIN_TRY(copy_streams(streams));
  return open_channel(connection,
                      BOBBIN_TRY(connection.call<control::Accepted>(job, std::move(copies))));
}

Status Master::reconnect(std::vector<TaskTry> doubts) {
  const control::Attach job{id(), state_->job, std::move(doubts)};
  ConnectOptions options = state_->options;
  options.show_warnings = false;
  Connection connection = BOBBIN_TRY(Connection::open(options));
  auto accepted = BOBBIN_TRY(present(connection, job, state_->streams));
  Master next = BOBBIN_TRY(open_channel(connection, std::move(accepted)));
  next.state_->options = options;
  next.state_->job = std::move(state_->job);
  next.state_->streams = std::move(state_->streams);
  state_ = std::move(next.state_);
  return {};
}

Result<Master> Master::open_channel(Connection& connection, control::Accepted accepted) {
  const auto memory = BOBBIN_TRY(connection.socket().take_fds(1));
  Channel channel = BOBBIN_TRY(
      Channel::attach(Channel::End::kMaster, memory[0], std::move(connection.socket()).release()));
  return Master(
      std::make_unique<State>(State{connection.server(), std::move(accepted), std::move(channel)}));
}

AppId Master::id() const { return state_->accepted.job; }
const control::ServerInfo& Master::server() const { return state_->server; }
const std::string& Master::remark() const { return state_->accepted.remark; }
const std::string& Master::output_dir() const { return state_->accepted.output_dir; }

void Master::ask(AskId id, const Request& request, std::uint64_t count, std::int32_t priority,
                 Where where) {
  ask(Ask{id, request.size, request.elastic, priority, count, std::move(where)});
}

void Master::ask(Ask wanted) {
  if (wanted.id.value < state_->granted.size()) wanted.total += state_->granted[wanted.id.value];
  send(std::move(wanted));
}

void Master::send(const ToServer& message) { state_->channel.send(message); }

Status Master::flush() { return state_->channel.flush(); }

Result<std::optional<FromServer>> Master::receive() {
  // With one return, the message is decoded where the caller will find it.
  Result<std::optional<FromServer>> message(std::optional<FromServer>{});
  if (const Result<bool> came = receive(message->emplace()); !came) {
    message = came.error();
  } else if (!*came) {
    message->reset();
  }
  return message;
}

Result<bool> Master::receive(FromServer& message) {
  State& state = *state_;
  bool came = BOBBIN_TRY(state.channel.receive(message));
  if (!came && BOBBIN_TRY(state.channel.fill())) came = BOBBIN_TRY(state.channel.receive(message));
  state.drained = !came;
  if (!came) {
    if (!state.server_gone || state.finished) return false;
    return Error{"the server has gone", "see server.log in " + state.server.home, ECONNRESET};
  }
  visit_inline(Overloaded{
                   [&](const Granted& granted) { state.count_grant(granted.ask); },
                   [&](const Started& started) {
                     if (started.drawn) state.count_grant(started.ask);
                   },
                   [&](const Finished&) { state.finished = true; },
                   [](const auto&) {},
               },
               message);
  return true;
}

Status Master::wait(Instant deadline, std::span<pollfd> others, bool doze) {
  State& state = *state_;
  BOBBIN_TRY(flush());
  for (pollfd& other : others) other.revents = 0;
  const bool listening = !doze && !state.finished;
  if (state.server_gone && !state.finished) return {};  // receive() tells
  if (listening && (!state.drained || state.spin(deadline) ||
                    (others.empty() && state.nap(deadline)) || !state.channel.prepare_to_sleep())) {
    deadline = Instant::min();
  }
  if (deadline != Instant::min() || !others.empty()) {
    state.polled.assign(others.begin(), others.end());
    state.polled.push_back({state.server_gone ? -1 : state.channel.doorbell(), POLLIN});
    const Instant start = now();
    const std::int64_t left = deadline > start ? (deadline - start).count() : 0;
    const timespec timeout{left / 1'000'000'000, left % 1'000'000'000};
    if (::ppoll(state.polled.data(), state.polled.size(), deadline == kNever ? nullptr : &timeout,
                nullptr) < 0 &&
        errno != EINTR) {
      return os_error("wait for the server");
    }
    std::copy_n(state.polled.begin(), others.size(), others.begin());
    if (state.polled.back().revents != 0 && !state.channel.answer_doorbell()) {
      state.server_gone = true;
    }
  }
  state.channel.wake();
  return {};
}

Result<std::span<const FromServer>> Master::allocate(Instant deadline) {
  std::vector<FromServer>& news = state_->news;
  news.clear();
  while (true) {
    BOBBIN_TRY(flush());
    while (true) {
      const Result<bool> came = receive(news.emplace_back());
      if (came && *came) continue;
      news.pop_back();
      if (!came && news.empty()) return came.error();  // else the next call reports it
      break;
    }
    if (!news.empty() || state_->finished) return std::span<const FromServer>(news);
    if (now() < deadline) {
      BOBBIN_TRY(wait(deadline));
    } else if (state_->channel.answer_doorbell()) {  // or an AM that never waits would never know
      return std::span<const FromServer>();
    } else {
      state_->server_gone = true;
    }
  }
}

Status Master::finish(Outcome outcome) {
  send(Finish{outcome});
  while (!state_->finished) BOBBIN_TRY(allocate());
  return {};
}

}  // namespace bobbin::am
