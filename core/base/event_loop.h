// Descriptors and timers for one thread, on epoll. With no timer armed it sleeps without a
// timeout, so an idle process never wakes.
#pragma once

#include <sys/epoll.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <unordered_map>

#include "core/base/clock.h"
#include "core/base/fd.h"

namespace bobbin {

class EventLoop {
 public:
  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;

  // Waits until a descriptor is ready, a timer is due or `deadline` passes, then calls the
  // handlers: descriptors first, so that news which has arrived beats a timeout. Returns whether
  // it called any. A handler may destroy any Watch or Timer, its own included.
  bool run_once(Instant deadline = kNever);
  // The same without waiting.
  bool poll() { return run_once(Instant::min()); }

 private:
  friend class Watch;
  friend class Timer;
  using Handler = std::function<void(std::uint32_t events)>;
  using Alarms = std::multimap<Instant, class Timer*>;

  bool ring_alarms();

  Fd epoll_;
  std::uint64_t last_ticket_ = 0;
  std::unordered_map<std::uint64_t, std::shared_ptr<Handler>> handlers_;
  Alarms alarms_;
};

// Calls a handler while a descriptor is ready (level-triggered). Destroy it before the descriptor
// closes: declare it after the Fd.
class Watch {
 public:
  Watch() = default;
  static Result<Watch> create(EventLoop& loop, int fd, std::uint32_t events,
                              EventLoop::Handler handler);
  Watch(Watch&& from) noexcept { swap(from); }
  Watch& operator=(Watch from) noexcept {
    swap(from);
    return *this;
  }
  ~Watch();

  // Costs a system call only if `events` differs from the current set.
  void set_events(std::uint32_t events);

 private:
  void swap(Watch& other) noexcept;

  EventLoop* loop_ = nullptr;
  int fd_ = -1;
  std::uint32_t events_ = 0;
  std::uint64_t ticket_ = 0;
};

// Calls a handler once for each arming, to the millisecond and never early. Arming makes no system
// call.
class Timer {
 public:
  Timer(EventLoop& loop, std::function<void()> handler)
      : loop_(loop), handler_(std::move(handler)), entry_(loop.alarms_.end()) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { disarm(); }

  // Replaces any earlier arming. kNever disarms.
  void arm(Instant at);
  void disarm();
  [[nodiscard]] bool armed() const { return entry_ != loop_.alarms_.end(); }

 private:
  friend class EventLoop;

  EventLoop& loop_;
  std::function<void()> handler_;
  EventLoop::Alarms::iterator entry_;
};

}  // namespace bobbin
