#include "tools/cli/run/console.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cstdlib>
#include <utility>

#include "core/base/fd.h"
#include "core/base/text.h"
#include "tools/cli/run/terminal.h"

namespace bobbin::cli {
namespace {

bool terminal_can_erase() {
  const char* type = std::getenv("TERM");
  return type == nullptr || std::string_view(type) != "dumb";
}

bool outputs_are_one_file() {
  struct stat out{};
  struct stat err{};
  return ::fstat(STDOUT_FILENO, &out) == 0 && ::fstat(STDERR_FILENO, &err) == 0 &&
         out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

std::size_t columns() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

// There is nowhere left to report a failure of standard error.
void write_text(std::string_view text) { (void)write_all(STDERR_FILENO, text, "standard error"); }

}  // namespace

Console::Console()
    : terminal_(::isatty(STDERR_FILENO) != 0),
      shares_output_(outputs_are_one_file() || (terminal_ && ::isatty(STDOUT_FILENO) != 0)),
      output_is_piped_(terminal_ && is_pipe(STDOUT_FILENO)),
      may_draw_(terminal_ && terminal_can_erase()) {}

void Console::say(std::string_view line) {
  const std::lock_guard lock(mutex_);
  erase();
  write_from_line_start(printable(line) + "\n");
}

void Console::show_progress(std::string_view line) {
  const std::lock_guard lock(mutex_);
  if (!may_draw_ || printing_ || in_background(STDERR_FILENO)) return;
  // A line that wrapped could not be erased.
  write_from_line_start(fmt::format("\r{}\x1b[K", line.substr(0, columns() - 1)));
  drawn_ = true;
}

void Console::erase_progress() {
  const std::lock_guard lock(mutex_);
  erase();
}

void Console::begin_output(Stream stream) {
  const std::lock_guard lock(mutex_);
  if (stream == Stream::kErr || shares_output_) {
    printing_ = true;
    erase();
  } else if (output_is_piped_) {
    may_draw_ = false;  // its reader may now write to the terminal at any moment
    erase();
  }
}

void Console::end_output(Stream stream, char last) {
  const std::lock_guard lock(mutex_);
  printing_ = false;
  if (stream == Stream::kErr || shares_output_) mid_line_ = last != '\n';
}

void Console::erase() {
  if (std::exchange(drawn_, false) && !in_background(STDERR_FILENO)) write_text("\r\x1b[K");
}

void Console::write_from_line_start(std::string_view text) {
  if (std::exchange(mid_line_, false)) write_text("\n");
  write_text(text);
}

}  // namespace bobbin::cli
