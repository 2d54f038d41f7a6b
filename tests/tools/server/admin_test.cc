#include "tools/server/admin.h"

#include <gtest/gtest.h>

namespace bobbin {
namespace {

// The group "ops" administers root.default, and nothing above it.
class Delegating final : public Rules {
 public:
  Delegating() : Rules({}) {}
  [[nodiscard]] std::unique_ptr<Policy> make_policy() const override { return nullptr; }
  [[nodiscard]] bool administers(const Person& user, QueueId queue) const override {
    return queue != QueueId{} && user.groups == std::vector<std::string>{"ops"};
  }
};

TEST(Authorize, lets_the_servers_user_the_owner_and_the_queues_administrators_act) {
  const Delegating rules;
  const QueueId leaf = *rules.queues().find("root.default");
  const Person server{{::geteuid()}, "server"};
  const Person owner{{::geteuid() + 1}, "u1"};
  const Person administrator{{::geteuid() + 2}, "u2", {"ops"}};
  const Person stranger{{::geteuid() + 3}, "u3", {"lab"}};
  for (const Person& caller : {server, owner, administrator}) {
    EXPECT_TRUE(authorize(rules, caller, "change job 1", leaf, owner.id)) << caller.name;
    EXPECT_EQ(bool(authorize(rules, caller, "reload")), caller.id == server.id) << caller.name;
  }
  const Status refused = authorize(rules, stranger, "change job 1", leaf, owner.id);
  ASSERT_FALSE(refused);
  EXPECT_EQ(refused.error().text(),
            "the user u3 may not change job 1; ask its owner, the server's user or an "
            "administrator of root.default");
}

}  // namespace
}  // namespace bobbin
