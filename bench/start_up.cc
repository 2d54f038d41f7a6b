// The whole time of one trivial command.
#include <fmt/core.h>

#include "bench/benchmarks.h"
#include "bench/workbench.h"

namespace bobbin::bench {
namespace {

Status compare(bool server_up, const std::string& peer_name, const Arguments& peer, int rounds) {
  const Arguments bobbin{"bobbin", "run", "--", "true"};
  BOBBIN_TRY(timed(bobbin));
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int round = 0; round < rounds; ++round) {
    if (!server_up) BOBBIN_TRY(timed({"bobbin", "stop"}));
    theirs.push_back(BOBBIN_TRY(timed(peer)) * 1e3);
    ours.push_back(BOBBIN_TRY(timed(bobbin)) * 1e3);
  }
  print_row({server_up ? "up" : "not up", fmt::format("{:.2f}", median(ours)), peer_name,
             fmt::format("{:.2f}", median(theirs)),
             fmt::format("{:.2f}", median(ours) / median(theirs))});
  return {};
}

}  // namespace

Status start_up() {
  const Workbench workbench;
  print_head("`bobbin run -- true`, median in milliseconds",
             {"Server", "bobbin", "Peer", "Peer's time", "Ratio"});
  BOBBIN_TRY(compare(true, "`sh -c /bin/true`", {"sh", "-c", "/bin/true"}, 500));
  return compare(false, "`parallel true ::: 1`", {"parallel", "--will-cite", "true", ":::", "1"},
                 50);
}

}  // namespace bobbin::bench
