// Lets one thread of a root process use files with no more rights than a user has. Its process ids
// stay root's, so that user can neither signal nor trace it meanwhile.
#pragma once

#include <sys/stat.h>

#include <memory>
#include <optional>

#include "core/base/result.h"
#include "core/protocol/task.h"

namespace bobbin {

// Lasts until it is destroyed, on the thread that made it. Start no thread or process meanwhile.
// Within another, it changes nothing.
class Acting {
 public:
  // Without an account it changes nothing.
  static Result<Acting> as(const std::optional<Account>& account);
  // As the owner of a folder that lend_folder() made, if this process is root and the owner is not.
  static Result<Acting> as_owner_of(const struct stat& folder);
  static Result<Acting> as_owner_of(int folder);

  Acting();
  Acting(Acting&&) noexcept;
  Acting& operator=(Acting&&) noexcept;
  ~Acting();

 private:
  class Before;
  std::unique_ptr<Before> before_;
};

}  // namespace bobbin
