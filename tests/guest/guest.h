// Boots an emulated NUMA machine with cgroup v2 controllers, plays a function of a script there
// with the real programs, and keeps what it saw.
#pragma once

#include <gtest/gtest.h>

#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tests/support/built.h"
#include "tests/support/process.h"

namespace bobbin::testing {

using nlohmann::json;

extern const std::string kFolder;  // of the scripts
inline const std::string kBin = bin_dir();

inline bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

class Guest : public ::testing::Test {
 protected:
  void SetUp() override {
    for (const char* tool : {"qemu-system-x86_64", "busybox", "cpio", "xz", "apt-get"})
      BOBBIN_REQUIRE_TOOL(tool);
#ifndef __x86_64__
    GTEST_SKIP() << "the guest runs the host's programs, and is an x86-64 machine";
#endif
  }

  // The first boot of a machine also fetches a kernel and takes a snapshot.
  static Ran boot(int nodes, const std::vector<std::string>& command) {
    Command guest{{kFolder + "/run-in-guest", "--numa", std::to_string(nodes), "--timeout", "200"}};
    for (const std::string& file : {kBin + "/bobbin", kBin + "/bobbind", kBin + "/bobbin-launcher",
                                    kBin + "/bobbin-localizer", kBin + "/bobbin-standby",
                                    kFolder + "/scenes", kFolder + "/lab", kFolder + "/hardware"}) {
      guest.arguments.insert(guest.arguments.end(), {"--copy", file});
    }
    guest.arguments.emplace_back("--");
    guest.arguments.insert(guest.arguments.end(), command.begin(), command.end());
    guest.timeout = std::chrono::seconds(290);
    return run(guest);
  }

  void play(std::vector<std::string> scene, int nodes = 2, const char* script = "scenes") {
    scene.insert(scene.begin(), script);
    ran_ = boot(nodes, scene);
    EXPECT_EQ(ran_.status, 0);
    for (const std::string& line : lines(ran_.out)) {
      seen_[line.substr(0, line.find('='))] = line.substr(line.find('=') + 1);
    }
  }

  void TearDown() override {
    if (HasFailure()) std::cerr << ran_;
  }

  [[nodiscard]] const std::string& saw(const std::string& name) const { return seen_.at(name); }
  [[nodiscard]] std::int64_t number(const std::string& name) const { return std::stoll(saw(name)); }
  [[nodiscard]] json doctor() const { return json::parse(saw("doctor")); }

  void expect_everything_put_back() const {
    EXPECT_EQ(saw("leftovers"), "");
    EXPECT_EQ(saw("after"), saw("before"));
  }

 private:
  Ran ran_;
  std::map<std::string, std::string> seen_;
};

}  // namespace bobbin::testing
