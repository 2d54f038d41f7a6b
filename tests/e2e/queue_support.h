// What the tests of submitted jobs share.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/run_support.h"

namespace bobbin::testing {

using Json = nlohmann::json;

class QueueTest : public RunTest {
 protected:
  // Four cores on any machine, and the store in home() itself even if the tests are confined.
  void SetUp() override {
    set("");
    ASSERT_EQ(shell("mkdir -p $BOBBIN_HOME && touch $BOBBIN_HOME/throwaway").status, 0);
  }
  void set(const std::string& more) const {
    configure("machine.topology = 'numa:1 core:4 pu:1'\n" + more);
  }

  // The output of a line of bash that must succeed.
  std::string sh(const std::string& script) const {
    const Ran ran = shell(script);
    EXPECT_EQ(ran.status, 0) << script << "\n" << ran;
    return ran.out;
  }

  // The complaint of one that must end with `status` and print nothing else.
  [[nodiscard]] std::string complaint(const std::string& script, int status = 125) const {
    const Ran ran = shell(script);
    EXPECT_EQ(ran.status, status) << script << "\n" << ran;
    EXPECT_EQ(ran.out, "") << script;
    return ran.err;
  }

  [[nodiscard]] Json query(const std::string& words) const {
    return Json::parse(sh("bobbin " + words + " --json"));
  }

  // One field of each row of a query, parted by spaces.
  [[nodiscard]] std::string column(const std::string& words, const char* key) const {
    std::string text;
    for (const Json& row : query(words)) {
      const Json& cell = row.at(key);
      text +=
          (text.empty() ? "" : " ") + (cell.is_string() ? cell.get<std::string>() : cell.dump());
    }
    return text;
  }

  [[nodiscard]] std::string states() const { return column("status --all", "state"); }
  [[nodiscard]] std::string file(const std::string& name) const { return contents(work() / name); }
};

}  // namespace bobbin::testing
