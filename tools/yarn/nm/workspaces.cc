#include "tools/yarn/nm/workspaces.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstring>
#include <filesystem>

#include "core/base/text.h"
#include "isolation/launch/acting.h"
#include "isolation/launch/folders.h"
#include "isolation/localize/plan.h"
#include "isolation/localize/source.h"
#include "isolation/localize/tail.h"
#include "tools/yarn/net/crypto.h"
#include "tools/yarn/net/writable.h"
#include "tools/yarn/nm/credentials.h"
#include "tools/yarn/nm/janitor.h"
#include "tools/yarn/nm/launch_script.h"
#include "tools/yarn/nm/workspaces_cache.h"
#include "tools/yarn/nm/workspaces_logs.h"

namespace bobbin::yarn {
namespace {

using Variables = std::map<std::string, std::string>;

// In the working folder. The localizer removes its plan before it makes any link.
constexpr const char* kScriptFile = "launch_container.sh";
constexpr const char* kTokensFile = "container_tokens";
constexpr const char* kPlanFile = ".localizer-plan";

// Of a container's logs with "stderr" in their names, so that its diagnostics stay small.
constexpr std::size_t kMaxErrorLogs = 3;

// Of one entry of the cache. Its user reports the size, so the sum must not be able to overflow.
constexpr std::int64_t kMaxEntryBytes = std::int64_t{1} << 40;

std::string user_dir(const std::string& root, const std::string& node, const std::string& user) {
  return fmt::format("{}/local/{}/usercache/{}", root, node, user);
}

Status write_new(const std::string& path, std::string_view bytes, mode_t mode) {
  const Fd file = BOBBIN_TRY(open_file(path, O_WRONLY | O_CREAT | O_EXCL, mode));
  return write_all(file.get(), bytes, path);
}

// Says where a resource is, without looking there.
Result<localizer::Item> locate(const LocalResource& resource, std::string_view default_system) {
  std::string system = fmt::format("{}://{}", resource.scheme, resource.authority);
  if (resource.scheme.empty()) {
    const std::size_t authority = default_system.find("//");
    system = default_system.substr(
        0, default_system.find('/', authority == std::string_view::npos ? 0 : authority + 2));
  }
  const bool local = system.empty() || ::strncasecmp(system.c_str(), "file:", 5) == 0;
  std::string url = (local ? "file:" : system) + resource.path;
  const auto refuse = [&](std::string_view cause) {
    return Error{fmt::format("localize {}: {}", printable(url), cause)};
  };
  if ((url + resource.key).find('\0') != std::string::npos) {
    return refuse("its URL or its key has a NUL byte");
  }
  // The fetch command could take anything else for an option.
  if (std::isalpha(static_cast<unsigned char>(url[0])) == 0) {
    return refuse("its scheme does not start with a letter");
  }
  if (!resource.path.starts_with('/')) return refuse("its path is not absolute");
  return localizer::Item{.resource = resource, .url = std::move(url), .local = local};
}

CacheIndex::Key key_of(const localizer::Item& item, const Tenant& tenant, bool shared) {
  const LocalResource& resource = item.resource;
  CacheIndex::Key key{.url = item.url,
                      .timestamp = resource.timestamp,
                      .type = resource.type,
                      .visibility = resource.visibility};
  if (key.type == LocalResource::Type::kPattern) key.pattern = resource.pattern;
  // Whoever fills an entry could put anything there, so users share not even a public one.
  if (shared || key.visibility == LocalResource::Visibility::kPrivate) key.owner = tenant.user;
  if (key.visibility == LocalResource::Visibility::kApplication) key.owner = tenant.application;
  return key;
}

// The folder for aggregated logs, which a setting may have put anywhere.
Status open_to_users(const std::string& aggregated) {
  if (aggregated.empty()) return {};
  if (::access(aggregated.c_str(), F_OK) != 0) BOBBIN_TRY(make_hallway(aggregated));
  const Status safe =
      check_way_to(std::filesystem::path(aggregated + "/").lexically_normal().parent_path());
  if (safe) return {};
  return Error{"the shared server cannot gather logs there: " + safe.error().what,
               "leave yarn.nodemanager.remote-app-log-dir unset"};
}

class DiskWorkspaces final : public Workspaces {
 public:
  DiskWorkspaces(Options options, std::unique_ptr<Janitor> janitor)
      : options_(std::move(options)), cache_(options_.cache_bytes), janitor_(std::move(janitor)) {}

  ~DiskWorkspaces() override {
    janitor_.reset();
    if (inherits_) return;
    remove_tree(options_.root + "/local");
    remove_tree(options_.root + "/cache");
  }

  Result<Steps> prepare(const Tenant& tenant, const LaunchSpec& spec,
                        const Variables& extra) override {
    const std::string working = working_dir(tenant);
    const std::string logs = logs_of(tenant);
    const std::optional<Account> account = BOBBIN_TRY(account_of(tenant.user));
    BOBBIN_TRY(account ? lend_folder(logs, *account) : make_folders(logs));
    if (account) BOBBIN_TRY(lend_folder(local_dir(tenant), *account));
    const std::string script = BOBBIN_TRY(
        launch_script(spec, {working, logs, options_.inherited, node_variables(tenant, extra)}));
    Steps steps{.run = {"/bin/bash", working + "/" + kScriptFile}};
    const localizer::Plan wanted = BOBBIN_TRY(plan(tenant, spec, account));
    const Acting acting = BOBBIN_TRY(Acting::as(account));
    if (options_.epoch != 0) remove_tree(working);  // of a start that was never answered
    BOBBIN_TRY(make_folders(working));
    BOBBIN_TRY(make_folders(working + "/tmp"));
    BOBBIN_TRY(write_new(steps.run.back(), script, 0700));
    BOBBIN_TRY(write_new(working + "/" + kTokensFile,
                         spec.tokens.empty() ? no_credentials() : spec.tokens, 0600));
    if (spec.resources.empty()) return steps;
    const std::string path = working + "/" + kPlanFile;
    BOBBIN_TRY(write_new(path, wire::encode(wanted), 0600));
    steps.localize = {options_.localizer, localizer::kProtocol, path, logs + "/" + kPrelaunchErr};
    return steps;
  }

  Status localized(const Tenant& tenant, const TaskExit& exit) override {
    const std::string missing = take_stock(tenant);
    evict();
    if (exit.succeeded()) return {};
    const Acting acting = BOBBIN_TRY(act_for(tenant));
    if (std::string said = localizer::tail(logs_of(tenant) + "/" + kPrelaunchErr); !said.empty()) {
      return Error{std::move(said)};
    }
    return Error{fmt::format("localize {}: {} ended with code {} ({}){}{}",
                             missing.empty() ? "the container's resources" : printable(missing),
                             options_.localizer, exit.exit_code, name(exit.reason),
                             exit.detail.empty() ? "" : ": ", exit.detail)};
  }

  [[nodiscard]] std::string last_words(const Tenant& tenant) const override {
    const std::string logs = logs_of(tenant);
    const auto acting = act_for(tenant);
    if (!acting) return {};
    std::vector<std::string> files{kPrelaunchErr};
    if (const auto names = localizer::children(logs)) {
      for (const std::string& name : *names) {
        // As in YARN, AppMaster.stderr counts.
        if (::strcasestr(name.c_str(), "stderr") != nullptr && files.size() <= kMaxErrorLogs) {
          files.push_back(name);
        }
      }
    }
    std::string words;
    for (const std::string& file : files) {
      const std::string end = localizer::tail(fmt::format("{}/{}", logs, file));
      if (end.empty()) continue;
      words +=
          fmt::format("Last {} bytes of {} :\n{}\n", localizer::kTailBytes, printable(file), end);
    }
    return words;
  }

  void vacate(const Tenant& tenant) override {
    take_stock(tenant);  // a localizer that was stopped may have finished some
    if (const auto held = holdings_.extract(tenant.container)) {
      for (const Holding& holding : held.mapped()) cache_.release(holding.entry);
    }
    evict();
    if (options_.keep_working_dirs) return;
    janitor_->add([account = account_of(tenant.user), path = working_dir(tenant)]() -> Status {
      const Acting acting = BOBBIN_TRY(Acting::as(BOBBIN_TRY(account)));
      remove_tree(path);
      return {};
    });
  }

  void aggregate(const LogBundle& logs, std::function<void(Status)> done) override {
    auto work = [root = options_.root, to = options_.aggregated_logs, logs,
                 account = account_of(logs.user)]() -> Status {
      if (to.empty()) return {};
      return aggregate_logs(root, to, logs, BOBBIN_TRY(account));
    };
    janitor_->add(std::move(work), std::move(done));
  }

  void finish(const LogBundle& application) override {
    if (!options_.keep_working_dirs) remove_local_files(application);
  }

  void forget(const LogBundle& application) override {
    remove_local_files(application);
    for (const NodeAddress& node : application.nodes) {
      janitor_->remove(application_log_dir(options_.root, node.name, application.application));
    }
    if (options_.aggregated_logs.empty()) return;
    janitor_->add([from = options_.aggregated_logs, application] {
      remove_aggregated_logs(from, application);
      return Status();
    });
  }

  void drop_inheritance() override {
    inherits_ = false;
    const std::string cache = options_.root + "/cache/";
    const auto entries = localizer::children(cache);
    if (!entries) return;
    for (const std::string& entry : *entries) {
      if (!entry.starts_with(entry_prefix())) janitor_->remove(cache + entry);
    }
  }

 private:
  struct Holding {
    CacheIndex::Number entry;
    std::string url;
  };

  // Nothing unless the server is shared.
  [[nodiscard]] Result<std::optional<Account>> account_of(const std::string& user) const {
    if (!options_.account_of) return std::optional<Account>();
    return std::optional(BOBBIN_TRY(options_.account_of(user)));
  }
  [[nodiscard]] Result<Acting> act_for(const Tenant& tenant) const {
    return Acting::as(BOBBIN_TRY(account_of(tenant.user)));
  }

  [[nodiscard]] std::string local_dir(const Tenant& tenant) const {
    return application_dir(options_.root, tenant.node.name, tenant.user, tenant.application);
  }
  [[nodiscard]] std::string working_dir(const Tenant& tenant) const {
    return local_dir(tenant) + "/" + tenant.container;
  }
  [[nodiscard]] std::string logs_of(const Tenant& tenant) const {
    return log_dir(options_.root, tenant.node.name, tenant.application, tenant.container);
  }
  [[nodiscard]] std::string entry_prefix() const {
    return options_.epoch == 0 ? "" : fmt::format("e{}_", options_.epoch);
  }
  [[nodiscard]] std::string entry_dir(CacheIndex::Number entry) const {
    return fmt::format("{}/cache/{}{}", options_.root, entry_prefix(), entry);
  }

  [[nodiscard]] Variables node_variables(const Tenant& tenant, Variables extra) const {
    const NodeAddress& node = tenant.node;
    std::string shuffle_port;
    writable::put_fixed(shuffle_port, node.shuffle.port, 4);
    // insert() leaves alone what is there.
    extra.insert({
        {"CONTAINER_ID", tenant.container},
        {"HADOOP_TOKEN_FILE_LOCATION", working_dir(tenant) + "/" + kTokensFile},
        {"HOME", "/home/"},  // this and the next are YARN's defaults
        {"MALLOC_ARENA_MAX", "4"},
        {"LOCAL_DIRS", local_dir(tenant)},
        {"LOCAL_USER_DIRS", user_dir(options_.root, node.name, tenant.user) + "/"},
        {"LOGNAME", tenant.user},
        {"LOG_DIRS", logs_of(tenant)},
        {"NM_AUX_SERVICE_mapreduce_shuffle", base64(shuffle_port)},
        {"NM_HOST", node.rpc.host},
        {"NM_HTTP_PORT", std::to_string(node.http.port)},
        {"NM_PORT", std::to_string(node.rpc.port)},
        {"PWD", working_dir(tenant)},
        {"USER", tenant.user},
    });
    return extra;
  }

  // Takes hold of the entries that the plan names.
  Result<localizer::Plan> plan(const Tenant& tenant, const LaunchSpec& spec,
                               const std::optional<Account>& account) {
    localizer::Plan plan{.working_dir = working_dir(tenant),
                         .fetch_command = options_.fetch_command};
    for (const auto& [name, value] : options_.inherited) {
      plan.fetch_environment.push_back(fmt::format("{}={}", name, value));
    }
    for (const LocalResource& resource : spec.resources) {
      localizer::Item item = BOBBIN_TRY(locate(resource, options_.default_file_system));
      const CacheIndex::Number entry = cache_.hold(key_of(item, tenant, account.has_value()));
      holdings_[tenant.container].push_back({entry, item.url});
      item.entry = entry_dir(entry);
      if (account) BOBBIN_TRY(lend_folder(item.entry, *account));
      plan.items.push_back(std::move(item));
    }
    return plan;
  }

  // Learns which of the container's entries have become whole. Gives the URL of the first that has
  // not, if any.
  std::string take_stock(const Tenant& tenant) {
    const auto held = holdings_.find(tenant.container);
    if (held == holdings_.end()) return {};
    const auto acting = act_for(tenant);
    if (!acting) return {};
    std::string missing;
    for (const auto& [entry, url] : held->second) {
      if (cache_.is_whole(entry)) continue;
      const std::string size = localizer::tail(
          fmt::format("{}/{}/{}", entry_dir(entry), localizer::kWholeFolder, localizer::kSizeFile));
      std::int64_t bytes = 0;
      if (std::from_chars(size.data(), size.data() + size.size(), bytes).ec == std::errc()) {
        cache_.set_whole(entry, std::clamp<std::int64_t>(bytes, 0, kMaxEntryBytes));
      } else if (missing.empty()) {
        missing = url;
      }
    }
    return missing;
  }

  void evict() {
    for (const CacheIndex::Number entry : cache_.evict()) janitor_->remove(entry_dir(entry));
  }

  void remove_local_files(const LogBundle& bundle) {
    for (const NodeAddress& node : bundle.nodes) {
      janitor_->remove(application_dir(options_.root, node.name, bundle.user, bundle.application));
    }
    cache_.release_application(bundle.application);
    evict();
  }

  Options options_;
  bool inherits_ = options_.epoch != 0;
  CacheIndex cache_;
  std::map<std::string, std::vector<Holding>> holdings_;  // by container
  std::unique_ptr<Janitor> janitor_;
};

}  // namespace

std::string application_dir(const std::string& root, const std::string& node,
                            const std::string& user, const std::string& application) {
  return fmt::format("{}/appcache/{}", user_dir(root, node, user), application);
}

std::string log_dir(const std::string& root, const std::string& node,
                    const std::string& application, const std::string& container) {
  return application_log_dir(root, node, application) + "/" + container;
}

Result<std::unique_ptr<Workspaces>> Workspaces::create(Options options, EventLoop& loop) {
  if (!options.root.starts_with('/')) {
    return Error{fmt::format("the containers' folder \"{}\" is not absolute", options.root)};
  }
  BOBBIN_TRY(make_folders(options.root));
  if (options.account_of) {
    BOBBIN_TRY(make_hallway(options.root));
    BOBBIN_TRY(open_to_users(options.aggregated_logs));
  }
  // Numbers start again, so an entry that stayed would be taken for another resource.
  const std::string cache = options.root + "/cache";
  if (options.epoch == 0 && remove_tree(cache) != Removal::kDone) {
    return Error{"cannot remove " + cache + ", which an earlier server left", "remove it yourself"};
  }
  if (options.epoch == 0) remove_tree(options.root + "/local");
  auto janitor = BOBBIN_TRY(Janitor::create(loop));
  return std::unique_ptr<Workspaces>(
      std::make_unique<DiskWorkspaces>(std::move(options), std::move(janitor)));
}

}  // namespace bobbin::yarn
