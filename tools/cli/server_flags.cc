#include "tools/cli/server_flags.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace bobbin::cli {

void add_server_flags(CLI::App& app, control::ServerFlags& flags) {
  const auto add = [&](const char* name, std::string& value, const char* type, const char* help) {
    app.add_option(name, value, help)->type_name(type)->group("Server options");
  };
  add("--conf", flags.conf, "DIR", "The folder with bobbin.toml");
  add("--carve", flags.carve, "UNIT", "A node for each numa (default), l3, core or machine");
  add("--nodes", flags.nodes, "N", "Carve the machine into N nodes instead");
  add("--topology", flags.topology, "SPEC", "Pretend to be this hwloc XML file or description");
  add("--isolation", flags.isolation, "LEVEL", "cgroup, tracked or process (default: strongest)");
}

}  // namespace bobbin::cli
