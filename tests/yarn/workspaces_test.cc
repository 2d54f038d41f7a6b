// Containers' folders, the cache and the logs, through the lives of containers and applications.
#include "tools/yarn/nm/workspaces.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <filesystem>

#include "tests/support/built.h"
#include "tests/support/process.h"
#include "tests/support/temp_dir.h"
#include "tools/yarn/nm/credentials.h"

namespace bobbin::yarn {
namespace {

using namespace bobbin::testing;
using namespace std::string_literals;
namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using enum LocalResource::Visibility;

constexpr std::int64_t kResourceBytes = 1 << 20;
constexpr const char* kId = "application_17_10042";

class Workspace : public ::testing::Test {
 protected:
  void SetUp() override { restart(); }

  void restart() {
    spaces_.reset();
    spaces_ = *Workspaces::create(options_, loop_);
  }

  Tenant tenant(const std::string& user = "kim", const std::string& application = kId) {
    return {node_, user, application, "container_" + std::to_string(++containers_)};
  }
  LogBundle bundle() { return {"kim", kId, {node_, {.name = "idle"}}}; }
  std::string working(const Tenant& of) {
    return application_dir(options_.root, "node0", of.user, of.application) + "/" + of.container;
  }
  std::string logs(const Tenant& of) {
    return log_dir(options_.root, "node0", of.application, of.container);
  }

  static LocalResource stored(const std::string& name, LocalResource::Visibility seen = kPrivate) {
    return {.key = "key",
            .scheme = "test",
            .authority = "store",
            .path = "/" + name,
            .visibility = seen};
  }

  // Gives the error, which is empty after a success.
  std::string localize(const Tenant& who, const std::vector<LocalResource>& resources) {
    const auto steps = spaces_->prepare(who, {.resources = resources}, {});
    if (!steps) return steps.error().text();
    const Status done = spaces_->localized(who, {.exit_code = run({steps->localize}).status});
    return done ? "" : done.error().text();
  }

  // A container's whole life. Gives the resource's path in the cache.
  std::string use(const LocalResource& resource, const Tenant& who) {
    EXPECT_EQ(localize(who, {resource}), "");
    std::string path = fs::canonical(working(who) + "/key");
    spaces_->vacate(who);
    return path;
  }

  Status aggregate(const LogBundle& logs) {
    std::optional<Status> result;
    spaces_->aggregate(logs, [&](Status status) { result = std::move(status); });
    EXPECT_FALSE(result.has_value());
    const Instant deadline = now() + kPatience;
    while (!result && now() < deadline) loop_.run_once(deadline);
    return result.value();
  }
  // Work in the background is done in order.
  void settle() { ASSERT_TRUE(aggregate({"kim", "nothing", {}})); }

  TempDir dir_;
  EventLoop loop_;
  NodeAddress node_{"node0", {"127.0.0.2", 8041}, {"127.0.0.2", 8042}, {"127.0.0.2", 13562}};
  Workspaces::Options options_{
      .root = dir_ / "root",
      .localizer = testing::bin_dir() + "/bobbin-localizer",
      .fetch_command = R"(get() { echo "$1" >>"$FETCHED"; head -c 1048576 /dev/zero >"$2"; }; get)",
      .cache_bytes = kResourceBytes * 5 / 2,
      .inherited = {{"PATH", "/usr/bin:/bin"}, {"FETCHED", dir_ / "fetched"}},
      .aggregated_logs = dir_ / "all"};
  std::unique_ptr<Workspaces> spaces_;
  int containers_ = 0;
};

TEST_F(Workspace, a_container_finds_what_a_node_manager_would_give_it) {
  const Tenant who = tenant();
  const auto steps = spaces_->prepare(
      who, {.tokens = "secret", .commands = {"test -d tmp && env 1><LOG_DIR>/stdout"}},
      {{"EXTRA", "1"}});
  EXPECT_TRUE(steps->localize.empty());
  ASSERT_EQ(run({steps->run}).status, 0);
  const std::string user = dir_ / "root/local/node0/usercache/kim/";
  const std::string local = user + "appcache/" + kId;
  const std::string tokens = local + "/container_1/container_tokens";
  EXPECT_THAT(
      lines(contents(logs(who) + "/stdout")),
      ::testing::IsSupersetOf(std::vector<std::string>{
          "CONTAINER_ID=container_1", "NM_HOST=127.0.0.2", "NM_PORT=8041", "NM_HTTP_PORT=8042",
          "NM_AUX_SERVICE_mapreduce_shuffle=AAA0+g==", "USER=kim", "LOGNAME=kim", "EXTRA=1",
          "PATH=/usr/bin:/bin", "LOCAL_USER_DIRS=" + user, "LOCAL_DIRS=" + local,
          "PWD=" + local + "/container_1", "HADOOP_TOKEN_FILE_LOCATION=" + tokens,
          "LOG_DIRS=" + dir_ / "root/logs/node0/" + kId + "/container_1"}));
  EXPECT_EQ(contents(tokens), "secret");
  EXPECT_EQ(fs::status(tokens).permissions(), fs::perms::owner_read | fs::perms::owner_write);

  const Tenant bare = tenant();
  ASSERT_TRUE(spaces_->prepare(bare, {}, {}));
  EXPECT_EQ(contents(working(bare) + "/container_tokens"), no_credentials());
}

TEST_F(Workspace, last_words_are_the_ends_of_the_error_logs) {
  const Tenant who = tenant();
  const auto steps = spaces_->prepare(
      who,
      {.commands = {R"({ seq 9999; printf 'last\t\xff'; } ><LOG_DIR>/AppMaster.stderr;)",
                    "mkfifo <LOG_DIR>/stderr; echo early >&2"}},
      {});
  EXPECT_EQ(spaces_->last_words(who), "");
  ASSERT_EQ(run({steps->run}).status, 0);
  const std::string words = spaces_->last_words(who);
  EXPECT_THAT(words, AllOf(HasSubstr("prelaunch.err :\nearly\n"), EndsWith("9999\nlast\t\\xff\n")));
  EXPECT_LT(words.size(), 4300);
}

TEST_F(Workspace, a_failed_localization_names_the_resource_and_the_cause) {
  const Tenant who = tenant();
  const std::string error = localize(who, {{.key = "key", .path = dir_ / "absent"}});
  EXPECT_THAT(error, AllOf(HasSubstr("file:" + dir_ / "absent"), HasSubstr("does not exist")));
  EXPECT_EQ(contents(logs(who) + "/prelaunch.err"), error + "\n");
  EXPECT_THAT(localize(tenant(), {{.key = "key", .path = "a/b"}}), HasSubstr("not absolute"));
  EXPECT_THAT(localize(tenant(), {{.key = "k\0y"s, .path = "/a"}}), HasSubstr("NUL"));
  EXPECT_THAT(localize(tenant(), {{.key = "key", .scheme = "-x", .path = "/a"}}),
              HasSubstr("scheme"));

  const Tenant killed = tenant();
  ASSERT_TRUE(spaces_->prepare(killed, {.resources = {stored("a")}}, {}));
  const Status status =
      spaces_->localized(killed, {.reason = EndReason::kSignaled, .exit_code = 137});
  EXPECT_THAT(status.error().what, AllOf(HasSubstr("test://store/a"), HasSubstr("137")));

  spaces_->vacate(who);
  spaces_->vacate(killed);
  settle();
  EXPECT_TRUE(fs::is_empty(dir_ / "root/cache"));
}

TEST_F(Workspace, a_url_without_a_scheme_is_on_the_default_file_system) {
  options_.default_file_system = "test://default:1/";
  restart();
  EXPECT_EQ(localize(tenant(), {{.key = "key", .path = "/a b"}}), "");
  EXPECT_THAT(localize(tenant(), {{.key = "key", .scheme = "file", .path = dir_ / "absent"}}),
              HasSubstr("does not exist"));
  EXPECT_EQ(contents(dir_ / "fetched"), "test://default:1/a b\n");
}

TEST_F(Workspace, an_entry_is_shared_as_far_as_its_visibility_reaches) {
  options_.cache_bytes = 100 * kResourceBytes;
  restart();
  const auto shared = [&](LocalResource::Visibility seen, const Tenant& other) {
    return use(stored("a", seen), tenant()) == use(stored("a", seen), other);
  };
  EXPECT_TRUE(shared(kPublic, tenant("lee", "other")));
  EXPECT_TRUE(shared(kPrivate, tenant("kim", "other")));
  EXPECT_FALSE(shared(kPrivate, tenant("lee", "other")));
  EXPECT_TRUE(shared(kApplication, tenant()));
  EXPECT_FALSE(shared(kApplication, tenant("kim", "other")));
  EXPECT_EQ(lines(contents(dir_ / "fetched")).size(), 5);

  LocalResource newer = stored("a");
  newer.timestamp = 1;
  EXPECT_NE(use(newer, tenant()), use(stored("a"), tenant()));
}

TEST_F(Workspace, the_least_recently_used_goes_first) {
  const std::string a = use(stored("a"), tenant());
  const std::string b = use(stored("b"), tenant());
  use(stored("a"), tenant());
  const std::string c = use(stored("c"), tenant());
  settle();
  EXPECT_THAT((std::array{exists(a), exists(b), exists(c)}), ElementsAre(true, false, true));
  EXPECT_NE(use(stored("b"), tenant()), b);  // or its removal could strike the new copy
}

TEST_F(Workspace, what_is_held_stays_however_small_the_cache) {
  options_.cache_bytes = 0;
  restart();
  const Tenant holder = tenant();
  ASSERT_EQ(localize(holder, {stored("a")}), "");
  const std::string held = use(stored("a"), tenant());
  const std::string own = use(stored("b", kApplication), tenant());
  settle();
  EXPECT_TRUE(exists(held));
  spaces_->vacate(holder);
  settle();
  EXPECT_FALSE(exists(held));
  EXPECT_TRUE(exists(own));
  spaces_->finish(bundle());
  settle();
  EXPECT_FALSE(exists(own));
}

TEST_F(Workspace, each_stage_removes_its_part) {
  const Tenant who = tenant();
  const std::string cached = use(stored("a"), who);
  const std::string local = fs::path(working(who)).parent_path();
  ASSERT_TRUE(aggregate(bundle()));
  EXPECT_FALSE(exists(working(who)));
  EXPECT_TRUE(exists(local));  // maps' outputs lie there
  spaces_->finish(bundle());
  settle();
  EXPECT_FALSE(exists(local));
  EXPECT_TRUE(exists(logs(who)));
  spaces_->forget(bundle());
  settle();
  for (const char* folder : {"root/logs/node0", "all/kim/bucket-logs-tfile", "all/kim/logs"}) {
    EXPECT_TRUE(fs::is_empty(dir_ / folder)) << folder;
  }
  EXPECT_TRUE(exists(cached));
}

TEST_F(Workspace, working_folders_can_be_kept_until_the_application_is_forgotten) {
  options_.keep_working_dirs = true;
  restart();
  const Tenant who = tenant();
  const std::string own = use(stored("a", kApplication), who);
  spaces_->finish(bundle());
  settle();
  EXPECT_EQ(contents(working(who) + "/key").size(), kResourceBytes);
  spaces_->forget(bundle());
  settle();
  EXPECT_FALSE(exists(working(who)));
  EXPECT_FALSE(exists(own));
}

TEST_F(Workspace, logs_are_aggregated_where_clients_look_even_at_shutdown) {
  const Tenant who = tenant();
  use(stored("a"), who);
  const std::string log = logs(who).substr(dir_.path().size() + 1) + "/stdout";
  const std::string file = kId + "/127.0.0.2_8041"s;
  dir_.write(log, "so far");
  ASSERT_TRUE(aggregate(bundle()));
  EXPECT_THAT(contents(dir_ / "all/kim/bucket-logs-tfile/0042/" + file), HasSubstr("so far"));

  dir_.write(log, "the end");
  spaces_->aggregate(bundle(), [](const Status&) { ADD_FAILURE() << "its owner is gone"; });
  spaces_.reset();
  loop_.poll();
  EXPECT_THAT(contents(dir_ / "all/kim/logs/" + file), HasSubstr("the end"));
  EXPECT_EQ(contents(dir_ / log), "the end");
  EXPECT_FALSE(exists(dir_ / "root/local"));
  EXPECT_FALSE(exists(dir_ / "root/cache"));
}

TEST_F(Workspace, an_aggregation_always_answers) {
  ASSERT_TRUE(spaces_->prepare(tenant(), {}, {}));
  dir_.write("all", "a file in the way");
  EXPECT_THAT(aggregate(bundle()).error().text(),
              AllOf(HasSubstr("node0"), HasSubstr(dir_ / "all")));
  options_.aggregated_logs.clear();
  restart();
  EXPECT_TRUE(aggregate(bundle()));
}

TEST_F(Workspace, a_successor_that_fails_to_start_spares_the_running_containers_files) {
  spaces_.reset();
  const std::array left{dir_.write("root/cache/1/whole/size", "1"), dir_.write("root/local/x", "")};
  options_.epoch = 1;
  restart();
  restart();
  for (const std::string& path : left) EXPECT_TRUE(exists(path)) << path;
  spaces_->drop_inheritance();
  spaces_.reset();
  for (const std::string& path : left) EXPECT_FALSE(exists(path)) << path;
}

TEST_F(Workspace, a_new_server_clears_what_a_dead_one_left) {
  spaces_.reset();
  const std::array left{dir_.write("root/cache/1/whole/size", "1"), dir_.write("root/local/x", "")};
  restart();
  for (const std::string& path : left) EXPECT_FALSE(exists(path)) << path;
}

}  // namespace
}  // namespace bobbin::yarn
