#include "tools/cli/print.h"

#include "core/base/fd.h"

namespace bobbin::cli {

int report_error(const Error& error) {
  // If standard error is gone too, the exit status is all that is left to say it with.
  (void)write_all(STDERR_FILENO, "bobbin: " + printable(error.text()) + "\n", "standard error");
  return kExitOwnError;
}

int print_answer(std::string_view text) {
  const Status written = write_all(STDOUT_FILENO, text, "standard output");
  return written ? 0 : report_error(written.error());
}

}  // namespace bobbin::cli
