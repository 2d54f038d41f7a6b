// bobbind's wiring: one event loop joins the socket, the AMs' channels and the nodes to the
// scheduler.
#pragma once

#include <deque>
#include <functional>

#include "scheduler/apps/scheduler.h"
#include "tools/server/front_desk.h"
#include "tools/server/jobs.h"
#include "tools/server/startup.h"

namespace bobbin {

class Server final : private FrontDesk::Office {
 public:
  static Result<std::unique_ptr<Server>> create(Startup& startup);
  // Returns when it has been stopped or has been idle for long enough, and no task is left.
  void run();

 private:
  Server(Startup& startup, SharedRules rules);
  Status start();
  Status watch_signals();

  bool turn();
  void hear(const Notice& notice);
  void watch_idleness();
  void stop(const std::string& why);

  control::Verdict judge(const control::Hello& hello) override;
  control::ServerInfo describe() override;
  bool serve(ClientId client, UserId user, control::Call call, MessageSocket& socket) override;
  void survey(std::function<void()> then);
  Status shut_down(bool force);

  Startup& startup_;
  SteadyClock clock_;
  EventLoop loop_;
  Fd wake_;  // an eventfd, for a writer on another thread
  Watch woken_;
  Fd signals_;
  Watch signalled_;
  Timer tick_;
  Timer idle_;
  Scheduler scheduler_;
  // Before the machine, so that its clients' sockets close only when the nodes have cleaned up.
  FrontDesk desk_;
  Machine machine_;
  Jobs jobs_;
  std::deque<std::function<void()>> surveys_;  // what to do as each is done
  bool stopping_ = false;
};

}  // namespace bobbin
