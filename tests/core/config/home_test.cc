#include "core/config/home.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <set>

#include "core/base/affinity.h"
#include "core/config/paths.h"
#include "tests/support/sandbox.h"

namespace bobbin {
namespace {

using testing::apply_setting;

class FindHome : public testing::EndToEnd {
 protected:
  FindHome() { enter(); }  // which also undoes the tests' own settings of its variables

  Result<Home> find() { return find_home(work().path()); }
  [[nodiscard]] std::string fallback() const {
    return work() / ("bobbin-" + std::to_string(::geteuid()));
  }
  static void use_state(const std::string& folder) {
    apply_setting("BOBBIN_HOME");
    apply_setting("XDG_STATE_HOME=" + folder);
  }
};

TEST_F(FindHome, the_default_is_named_for_the_host_and_finding_it_makes_nothing) {
  use_state(work() / "not/yet");
  utsname system{};
  ::uname(&system);
  EXPECT_EQ(find()->base, work() / "not/yet/bobbin/" + system.nodename);
  EXPECT_FALSE(find()->chosen);
  EXPECT_FALSE(testing::exists(work() / "not"));
}

TEST_F(FindHome, a_chosen_home_becomes_absolute) {
  EXPECT_EQ(find()->base, home());
  apply_setting("BOBBIN_HOME=near/by");
  EXPECT_EQ(find()->base, *real_path(".") + "/near/by");
  EXPECT_TRUE(find()->chosen);
}

TEST_F(FindHome, an_unusable_state_folder_gives_way_to_one_in_the_shared_folder) {
  use_state(work().write("a-file", ""));
  EXPECT_EQ(find()->base, fallback());
  struct stat status{};
  ASSERT_EQ(::stat(fallback().c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0700U);
}

TEST_F(FindHome, the_shared_folder_is_refused_if_open_or_a_link) {
  use_state(work().write("a-file", ""));
  ASSERT_TRUE(find());
  ASSERT_EQ(::chmod(fallback().c_str(), 0770), 0);
  EXPECT_EQ(find().error().what, fallback() + " is not a folder that only you can use");
  ASSERT_EQ(::rmdir(fallback().c_str()), 0);
  ASSERT_EQ(::symlink(work().path().c_str(), fallback().c_str()), 0);
  EXPECT_FALSE(find());
}

TEST_F(FindHome, another_users_folders_are_not_used) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can give a folder away";
  work().write("theirs/file", "");
  ASSERT_EQ(::chown((work() / "theirs").c_str(), 12345, 12345), 0);
  use_state(work() / "theirs/state");
  EXPECT_EQ(find()->base, fallback());
  ASSERT_EQ(::chown(fallback().c_str(), 12345, 12345), 0);
  EXPECT_FALSE(find());
}

TEST_F(FindHome, each_task_and_slurm_job_has_a_private_home_of_its_own) {
  std::set<std::string> homes{find()->path()};
  for (const std::string setting :
       {"SLURM_JOB_ID=7", "SLURM_JOB_ID=8", "BOBBIN_TASK_ID=1.1", "BOBBIN_TASK_ID=1.2"}) {
    apply_setting(setting);
    const Home found = *find();
    EXPECT_EQ(found.confinement,
              setting.starts_with("SLURM") ? Confinement::kSlurmJob : Confinement::kTask);
    EXPECT_TRUE(found.path().starts_with(home() + "/private/")) << found.path();
    EXPECT_EQ(found.path(), find()->path());
    EXPECT_TRUE(homes.insert(found.path()).second) << setting;
  }
}

TEST_F(FindHome, callers_share_a_private_home_only_on_the_same_cpus) {
  const std::vector<std::uint32_t> cpus = own_cpus();
  if (cpus.size() < 2) GTEST_SKIP() << "needs two CPUs";
  const auto home_on = [&](const std::vector<std::uint32_t>& some) {
    cpu_set_t set;
    CPU_ZERO(&set);
    for (const std::uint32_t cpu : some) CPU_SET(cpu, &set);
    EXPECT_EQ(::sched_setaffinity(0, sizeof set, &set), 0);
    return *find();
  };
  const Home first = home_on({cpus[0]});
  EXPECT_EQ(first.confinement, Confinement::kCpus);
  EXPECT_NE(first.path(), home_on({cpus[1]}).path());
  EXPECT_EQ(first.path(), home_on({cpus[0]}).path());
  EXPECT_NE(first.path(), home_on(cpus).path());
}

TEST_F(FindHome, a_socket_works_in_a_home_of_any_length) {
  const std::string folder = std::string(200, 'a') + "/" + std::string(200, 'b');
  work().write(folder + "/file", "");
  for (const std::string& path : {work().path(), work() / folder}) {
    EXPECT_EQ(connect_to_home(path).error().code, ENOENT);
    {
      const auto listener = listen_in_home(path);
      ASSERT_TRUE(listener) << listener.error().text();
      EXPECT_TRUE(connect_to_home(path));
    }
    EXPECT_EQ(connect_to_home(path).error().code, ENOENT) << "a dead server's socket is none";
    struct stat status{};
    ASSERT_EQ(::stat((path + "/" + kSocketFile).c_str(), &status), 0);
    EXPECT_EQ(status.st_mode & 077, 0U);
  }
}

}  // namespace
}  // namespace bobbin
