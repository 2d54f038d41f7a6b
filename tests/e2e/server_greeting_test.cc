// Clients and servers of different versions. The test plays whichever side is the stranger.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "am/client/connection.h"
#include "core/config/home.h"
#include "tests/support/sandbox.h"

namespace bobbin::testing {
namespace {

using control::Greeting;
using control::Hello;
using control::Verdict;
using ::testing::AllOf;
using ::testing::HasSubstr;

class ServerGreeting : public EndToEnd {
 protected:
  void SetUp() override {
    enter();
    if (find_home()->is_private()) GTEST_SKIP() << "the tests themselves run under taskset";
  }

  Verdict verdict_on(const Hello& hello) {
    MessageSocket socket(*connect_to_home(home()));
    socket.send(hello);
    return socket.wait_receive<Greeting>(now() + kPatience)->verdict;
  }

  void listen() {
    ::mkdir(home().c_str(), 0700);
    listener_ = *listen_in_home(home());
  }
  // The next caller, whose Hello has been read.
  MessageSocket next_caller() {
    Fd caller;
    EXPECT_TRUE(wait_until([&] {
      caller = Fd(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
      return static_cast<bool>(caller);
    }));
    MessageSocket socket(std::move(caller));
    EXPECT_TRUE(socket.wait_receive<Hello>(now() + kPatience));
    return socket;
  }

  Fd listener_;
};

TEST_F(ServerGreeting, an_idle_older_server_makes_way) {
  ASSERT_EQ(bobbin({"nodes"}).status, 0);
  const pid_t old = server_pid();
  // It counts as busy until it has seen the first caller go.
  EXPECT_TRUE(wait_until([&] {
    return verdict_on({.protocol = control::kProtocolVersion + 1}) == Verdict::kRetiring;
  }));
  EXPECT_EQ(bobbin({"nodes"}).status, 0);
  EXPECT_NE(server_pid(), old);
}

TEST_F(ServerGreeting, a_busy_or_newer_server_stays) {
  {
    const auto busy = am::Connection::open();
    ASSERT_TRUE(busy) << busy.error().text();
    EXPECT_EQ(verdict_on({.protocol = control::kProtocolVersion + 1}), Verdict::kIncompatible);
    EXPECT_EQ(verdict_on({.release = "99.0.0"}), Verdict::kWelcome);
  }
  EXPECT_EQ(verdict_on({.protocol = control::kProtocolVersion - 1}), Verdict::kIncompatible);
  EXPECT_EQ(verdict_on({}), Verdict::kWelcome);
}

TEST_F(ServerGreeting, an_incompatible_server_is_explained) {
  listen();
  Process command = start_bobbin({"run", "--", "true"});
  MessageSocket caller = next_caller();
  caller.send(Greeting{Verdict::kIncompatible, 77, "9.9.9", 4242});
  ASSERT_TRUE(caller.flush());
  const Ran ran = command.wait();
  EXPECT_EQ(ran.status, 125);
  EXPECT_THAT(ran.err, AllOf(HasSubstr("bobbin 9.9.9 (protocol 77)"), HasSubstr("'kill 4242'")));
}

TEST_F(ServerGreeting, a_caller_whose_server_hangs_up_starts_another) {
  listen();
  Process command = start_bobbin({"run", "--", "echo", "served"});
  {
    const MessageSocket caller = next_caller();
    listener_ = Fd();
  }
  EXPECT_EQ(command.wait().out, "served\n");
}

TEST_F(ServerGreeting, a_caller_waits_out_a_retiring_server_and_starts_another) {
  listen();
  Process stranger({{"sleep", "infinity"}});  // stands for the old server's process
  Process command = start_bobbin({"run", "--", "echo", "served"});
  MessageSocket caller = next_caller();
  caller.send(Greeting{.verdict = Verdict::kRetiring, .pid = stranger.pid()});
  ASSERT_TRUE(caller.flush());
  listener_ = Fd();
  const std::string descriptors = "/proc/" + std::to_string(command.pid()) + "/fdinfo";
  EXPECT_TRUE(wait_until([&] {
    return run({{"grep", "-rqx", "Pid:\t" + std::to_string(stranger.pid()), descriptors}}).status ==
           0;
  }));
  stranger.signal(SIGKILL);
  EXPECT_EQ(command.wait().out, "served\n");
}

TEST_F(ServerGreeting, another_users_server_is_told_nothing) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can act as two users";
  listen();
  // The kernel names whoever last called listen() as the socket's user.
  ASSERT_EQ(::seteuid(12345), 0);
  const int listened = ::listen(listener_.get(), 1);
  ASSERT_EQ(::seteuid(0), 0);
  ASSERT_EQ(listened, 0);
  const Ran ran = bobbin({"run", "--", "true"});
  EXPECT_EQ(ran.status, 125);
  EXPECT_THAT(ran.err, HasSubstr("is another user's"));
  MessageSocket caller(Fd(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)));
  EXPECT_EQ(caller.wait_receive<Hello>().error().code, ECONNRESET);
}

}  // namespace
}  // namespace bobbin::testing
