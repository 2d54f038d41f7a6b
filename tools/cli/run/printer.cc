#include "tools/cli/run/printer.h"

#include <sys/eventfd.h>

#include <system_error>

namespace bobbin::cli {

Printer::~Printer() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  has_work_.notify_one();
  thread_.join();
}

void Printer::add(Printout printout) {
  if (printout.bytes() == 0) return;
  ++added_.tasks;
  added_.bytes += printout.bytes();
  const TaskTry task = printout.task;
  kept_.emplace(task, std::move(printout));
}

void Printer::release(TaskKey task) {
  const auto end = kept_.lower_bound({task, 0});
  if (end == kept_.begin()) return;
  {
    const std::lock_guard lock(mutex_);
    for (auto it = kept_.begin(); it != end && !failure_; ++it) {
      released_.push_back(std::move(it->second));
    }
    if (!thread_.joinable() && !failure_) {
      if (const auto started = start_thread(); !started) failure_ = started.error();
    }
  }
  kept_.erase(kept_.begin(), end);
  has_work_.notify_one();
}

Status Printer::start_thread() {
  news_ = Fd(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!news_) return os_error("start printing");
  try {
    thread_ = std::thread([this] { print_loop(); });
  } catch (const std::system_error& error) {
    return os_error("start printing", {}, error.code().value());
  }
  return {};
}

Printer::State Printer::state(bool wake_when_idle) {
  const std::lock_guard lock(mutex_);
  if (failure_) return {.failure = failure_};
  const std::uint64_t tasks = added_.tasks - printed_.tasks;
  const bool backlogged =
      tasks > kMaxBacklogTasks || added_.bytes - printed_.bytes > kMaxBacklogBytes;
  wants_news_ = wake_when_idle || backlogged;
  return {.busy = tasks > kept_.size(), .backlogged = backlogged};
}

void Printer::clear_news() const {
  eventfd_t count = 0;
  ::eventfd_read(news_.get(), &count);
}

void Printer::print_loop() {
  OutputCopier copier(folder_, console_);
  std::unique_lock lock(mutex_);
  while (!failure_) {
    has_work_.wait(lock, [this] { return closing_ || !released_.empty(); });
    if (closing_) return;
    const auto printouts = std::exchange(released_, {});
    lock.unlock();

    Status status;
    std::uint64_t bytes = 0;
    for (const Printout& printout : printouts) {
      if (status) status = copier.copy(printout);
      bytes += printout.bytes();
    }
    if (const Status flushed = copier.flush(); status) status = flushed;

    lock.lock();
    printed_.tasks += printouts.size();
    printed_.bytes += bytes;
    if (!status) failure_ = status.error();
    if (std::exchange(wants_news_, false) || failure_) ::eventfd_write(news_.get(), 1);
  }
}

}  // namespace bobbin::cli
