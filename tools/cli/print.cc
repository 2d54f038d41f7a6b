#include "tools/cli/print.h"

#include "core/base/fd.h"

namespace bobbin::cli {

void remark(std::string_view text) {
  // If standard error is gone too, the exit status is all that is left to say it with.
  (void)write_all(STDERR_FILENO, "bobbin: " + printable(text) + "\n", "standard error");
}

void warn(std::span<const std::string> warnings) {
  for (const std::string& warning : warnings) remark("warning: " + warning);
}

int report_error(const Error& error) {
  remark(error.text());
  return kExitOwnError;
}

int print_answer(std::string_view text) {
  const Status written = write_all(STDOUT_FILENO, text, "standard output");
  return written ? 0 : report_error(written.error());
}

int finish(const Result<std::string>& answer) {
  return answer ? print_answer(*answer) : report_error(answer.error());
}

}  // namespace bobbin::cli
