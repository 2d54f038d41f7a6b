#include "core/base/event_loop.h"

#include <algorithm>
#include <array>
#include <limits>

namespace bobbin {
namespace {

int timeout_ms(Instant deadline) {
  if (deadline == kNever) return -1;
  const Instant start = now();
  if (deadline <= start) return 0;
  const std::int64_t left = std::chrono::ceil<std::chrono::milliseconds>(deadline - start).count();
  return static_cast<int>(std::min<std::int64_t>(left, std::numeric_limits<int>::max()));
}

}  // namespace

EventLoop::EventLoop() : epoll_(::epoll_create1(EPOLL_CLOEXEC)) { BOBBIN_CHECK(epoll_); }

bool EventLoop::run_once(Instant deadline) {
  if (!alarms_.empty()) deadline = std::min(deadline, alarms_.begin()->first);
  std::array<epoll_event, 64> ready;
  const int count = ::epoll_wait(epoll_.get(), ready.data(), ready.size(), timeout_ms(deadline));
  // A stopped and continued process gets EINTR. Look at the descriptors again before any timer.
  if (count < 0) return false;
  for (int i = 0; i < count; ++i) {
    const std::uint64_t ticket = ready[i].data.u64;
    const auto found = handlers_.find(ticket);
    if (found == handlers_.end()) continue;  // removed by an earlier handler
    const std::shared_ptr<Handler> handler = found->second;
    (*handler)(ready[i].events);
  }
  return ring_alarms() || count > 0;
}

bool EventLoop::ring_alarms() {
  if (alarms_.empty()) return false;
  bool rang = false;
  for (const Instant start = now(); !alarms_.empty() && alarms_.begin()->first <= start;) {
    Timer& timer = *alarms_.begin()->second;
    timer.disarm();
    const std::function<void()> handler = timer.handler_;  // the call may destroy the timer
    handler();
    rang = true;
  }
  return rang;
}

Result<Watch> Watch::create(EventLoop& loop, int fd, std::uint32_t events,
                            EventLoop::Handler handler) {
  const std::uint64_t ticket = ++loop.last_ticket_;
  epoll_event event{.events = events, .data = {.u64 = ticket}};
  if (::epoll_ctl(loop.epoll_.get(), EPOLL_CTL_ADD, fd, &event) != 0) {
    return os_error("watch a descriptor");
  }
  loop.handlers_.emplace(ticket, std::make_shared<EventLoop::Handler>(std::move(handler)));
  Watch watch;
  watch.loop_ = &loop;
  watch.fd_ = fd;
  watch.events_ = events;
  watch.ticket_ = ticket;
  return watch;
}

Watch::~Watch() {
  if (loop_ == nullptr) return;
  ::epoll_ctl(loop_->epoll_.get(), EPOLL_CTL_DEL, fd_, nullptr);
  loop_->handlers_.erase(ticket_);
}

void Watch::set_events(std::uint32_t events) {
  if (loop_ == nullptr || std::exchange(events_, events) == events) return;
  epoll_event event{.events = events, .data = {.u64 = ticket_}};
  BOBBIN_CHECK(::epoll_ctl(loop_->epoll_.get(), EPOLL_CTL_MOD, fd_, &event) == 0);
}

void Watch::swap(Watch& other) noexcept {
  std::swap(loop_, other.loop_);
  std::swap(fd_, other.fd_);
  std::swap(events_, other.events_);
  std::swap(ticket_, other.ticket_);
}

void Timer::arm(Instant at) {
  disarm();
  if (at != kNever) entry_ = loop_.alarms_.emplace(at, this);
}

void Timer::disarm() {
  if (armed()) loop_.alarms_.erase(std::exchange(entry_, loop_.alarms_.end()));
}

}  // namespace bobbin
