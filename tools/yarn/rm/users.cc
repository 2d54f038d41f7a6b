#include "tools/yarn/rm/users.h"

#include <fmt/core.h>
#include <pwd.h>

#include "tools/server/admin.h"
#include "tools/yarn/net/fault.h"

namespace bobbin::yarn {
namespace {

// The scheduler tells users apart by number. No system gives accounts numbers from here on.
constexpr std::uint32_t kFirstMadeUp = 0xF0000000;

}  // namespace

Users::Users(const Context& context)
    : context_(context), own_name_(people_.find({::geteuid()}).name) {}

Person Users::find(const std::string& name) {
  Person person;
  if (name == own_name_) {
    person = people_.find({::geteuid()});
  } else if (const auto user = shared() ? people_.named(name) : Error()) {
    person = people_.find(*user);
  } else {
    const auto next = static_cast<std::uint32_t>(kFirstMadeUp + made_up_.size());
    person = {made_up_.try_emplace(name, UserId{next}).first->second, name};
    if (const passwd* account = ::getpwnam(name.c_str())) {
      person.groups = people_.find({account->pw_uid}).groups;
    }
  }
  const auto mapped = context_.site.groups.find(name);
  if (mapped != context_.site.groups.end()) person.groups = mapped->second;
  return person;
}

Result<std::string> Users::name_of(UserId user) {
  BOBBIN_TRY(people_.account_of(user));
  std::string name = people_.find(user).name;
  if (BOBBIN_TRY(people_.named(name)) == user) return name;
  return Error{fmt::format("two accounts have the name {}", name)};
}

Result<Account> Users::account_of(const std::string& name) {
  return people_.account_of(BOBBIN_TRY(people_.named(name)));
}

Status Users::check_admin(const std::string& name, std::string_view action) {
  if (name == own_name_ || (shared() ? is_administrator(context_.scheduler().rules(), find(name))
                                     : context_.sizes.admins.allows(find(name)))) {
    return {};
  }
  return fault(Fault::kAccessControl,
               fmt::format("User {} doesn't have permission to call '{}'", name, action),
               "add the user to yarn.admin.acl");
}

bool Users::administers(const std::string& name, std::string_view queue) {
  if ((!shared() && !context_.sizes.acls_enabled) || check_admin(name, {})) return true;
  const Rules& rules = context_.scheduler().rules();
  const auto id = rules.queues().find(queue);
  if (!id) return false;
  return shared() ? is_administrator(rules, find(name), *id) : rules.administers(find(name), *id);
}

bool Users::may(const std::string& name, Access access, const ApplicationRecord& app) {
  if (name == app.user || administers(name, app.queue)) return true;
  const Submission& lists = app.submission;
  return hadoop::Acl(access == Access::kView ? lists.view_acl : lists.modify_acl)
      .allows(find(name));
}

}  // namespace bobbin::yarn
