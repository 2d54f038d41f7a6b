// An AM of a test's own, through the library, against the real server.
#pragma once

#include <deque>

#include "am/client/master.h"
#include "tests/support/sandbox.h"

namespace bobbin::testing {

inline constexpr Request kOneCore;

inline Launch shell_task(std::uint64_t key, const std::string& script) {
  return {.task = {{key}}, .arguments = {"sh", "-c", script}};
}

class OwnMaster : public EndToEnd {
 protected:
  OwnMaster() { enter(); }

  [[nodiscard]] control::Submit submission() const {
    control::Submit job{.name = "mine", .context = *current_job_context()};
    job.context.directory = work().path();
    return job;
  }

  am::Master& join(const control::ServerFlags& flags = {}, const std::string& queue = {}) {
    control::Submit job = submission();
    job.queue = queue;
    master_ = *am::Master::register_job(*am::Connection::open({flags}), job);
    return *master_;
  }

  // Passes over other kinds. Running out of patience fails the test.
  template <class Message>
  Message next() {
    const Instant deadline = now() + kPatience;
    while (true) {
      for (; !unread_.empty(); unread_.pop_front()) {
        if (!std::holds_alternative<Message>(unread_.front())) continue;
        auto message = std::get<Message>(unread_.front());
        unread_.pop_front();
        return message;
      }
      const auto news = master_->allocate(deadline);
      if (!news || news->empty()) {
        ADD_FAILURE() << "the message never came; " << server_log();
        return {};
      }
      unread_.assign(news->begin(), news->end());
    }
  }

  ContainerId grant() {
    master_->ask({}, kOneCore, 1);
    return next<am::Granted>().container;
  }

  // Starts a task that runs until it is stopped, and returns its process.
  pid_t start_sleeper(std::uint64_t key) {
    master_->start(grant(), shell_task(key, "trap 'exit 3' USR1; echo $$ >pid; sleep 999 & wait"));
    EXPECT_TRUE(master_->flush());
    EXPECT_TRUE(wait_until([&] { return contents(work() / "pid").ends_with('\n'); }));
    return std::stoi(contents(work() / "pid"));
  }

  [[nodiscard]] control::JobInfo info(AppId job) const {
    return am::Connection::open()->call<control::Jobs>(control::ListJobs{job})->jobs.at(0);
  }

  // Needs the whole machine, so it shows that nothing is still held.
  void expect_others_are_served() const {
    const Ran ran = bobbin({"run", "-c", "all", "--", "echo", "served"});
    EXPECT_EQ(ran.out, "served\n") << ran;
  }

  std::optional<am::Master> master_;
  std::deque<am::FromServer> unread_;
};

}  // namespace bobbin::testing
