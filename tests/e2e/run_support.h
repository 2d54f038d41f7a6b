// What the tests of `bobbin run` share.
#pragma once

#include <string>
#include <vector>

#include "tests/support/sandbox.h"

namespace bobbin::testing {

using Words = std::vector<std::string>;

// Shell text that waits for a file.
inline std::string until_exists(const std::string& file) {
  return "until [ -e " + file + " ]; do sleep 0.01; done";
}

class RunTest : public EndToEnd {
 protected:
  // Of a run that must succeed and say nothing.
  [[nodiscard]] std::string output_of(Words words) const {
    words.insert(words.begin(), "run");
    const Ran ran = bobbin(std::move(words));
    EXPECT_EQ(ran.status, 0);
    EXPECT_EQ(ran.err, "");
    return ran.out;
  }

  [[nodiscard]] bool appears(const std::string& file) const {
    return wait_until([&] { return exists(work() / file); });
  }

  // Waits until a task has written a process id to the file.
  [[nodiscard]] pid_t pid_in(const std::string& file) const {
    const bool written = wait_until([&] { return contents(work() / file).ends_with('\n'); });
    EXPECT_TRUE(written) << file;
    return written ? std::stoi(contents(work() / file)) : 0;
  }

  // The first job's JSON without its white space.
  [[nodiscard]] std::string compact_status() const {
    std::string json = bobbin({"status", "1", "--json"}).out;
    std::erase_if(json, [](char c) { return c == ' ' || c == '\n'; });
    return json;
  }
};

}  // namespace bobbin::testing
