// What the benchmarks share: a scratch folder with a server of its own, timed commands, and a look
// at processes. A benchmark whose command fails has measured nothing, so failures are errors.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "core/base/clock.h"
#include "core/base/result.h"

namespace bobbin::bench {

using Arguments = std::vector<std::string>;

// While it exists, this process works in its folder, with BOBBIN_HOME there and the programs beside
// this one first on PATH.
class Workbench {
 public:
  Workbench();
  Workbench(const Workbench&) = delete;
  Workbench& operator=(const Workbench&) = delete;
  ~Workbench();

 private:
  std::string folder_;
};

// Standard output goes to a file on disk, as does standard error.
Result<pid_t> spawn(const Arguments& command, const std::string& input = "/dev/null");
Status await(pid_t pid, const Arguments& command);
// Seconds from spawn to exit.
Result<double> timed(const Arguments& command, const std::string& input = "/dev/null");
// The last line that any command printed.
Result<std::string> last_output();

// A file of the numbers from 1 to `count`, one a line. Returns its name.
Result<std::string> write_items(int count);

void pin(pid_t pid, const std::vector<std::uint32_t>& cpus);

inline double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }
double quantile(std::vector<double> values, double fraction);
inline double median(std::vector<double> values) { return quantile(std::move(values), 0.5); }

// A Markdown table's head, and a row.
void print_head(const std::string& title, const std::vector<std::string>& columns);
void print_row(const std::vector<std::string>& cells);

}  // namespace bobbin::bench
