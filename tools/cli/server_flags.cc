#include "tools/cli/server_flags.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace bobbin::cli {

void add_server_flags(CLI::App& app, control::ServerFlags& flags) {
  const auto add = [&](const char* name, std::string& value, const char* type, const char* help) {
    app.add_option(name, value, help)->type_name(type)->group("Server options");
  };
  add("--conf", flags.conf, "DIR", "The folder with bobbin.toml or Hadoop's files");
  add("--carve", flags.carve, "UNIT", "A node for each numa (default), l3, core or machine");
  add("--nodes", flags.nodes, "N", "Carve the machine into N nodes instead");
  add("--topology", flags.topology, "SPEC", "Pretend to be this hwloc XML file or description");
  add("--isolation", flags.isolation, "LEVEL", "cgroup, tracked or process (default: strongest)");
}

Result<ServerArguments> parse_server_arguments(int argc, char** argv) {
  ServerArguments arguments;
  CLI::App app(
      "Runs bobbin's server in the foreground, until Ctrl-C or 'bobbin stop'.\n"
      "'bobbin run' starts one by itself when none is running.\n",
      "bobbin serve");
  app.set_version_flag("--version", "bobbind " BOBBIN_VERSION, "Print the version");
  add_server_flags(app, arguments.flags);
  auto* on_demand =
      app.add_flag("--on-demand", arguments.on_demand, "Detach, log to a file, and exit when idle");
  app.add_flag("--service", arguments.service)->needs(on_demand)->group("");
  app.add_option("--home", arguments.home)->needs(on_demand)->group("");
  app.add_option("--private", arguments.private_key)->needs(on_demand)->group("");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& answered) {
    std::exit(app.exit(answered));
  } catch (const CLI::ParseError& error) {
    return Error{error.what(), "see 'bobbin serve --help'"};
  }
  return arguments;
}

Result<QueuesArguments> parse_queues_arguments(std::span<const std::string> words) {
  QueuesArguments arguments;
  CLI::App app(std::string(kQueuesSummary) +
                   ".\nWith --cluster, or with a --conf that no running server has, it checks the "
                   "files and needs no server.\n",
               "bobbin queues");
  app.add_flag("--json", arguments.json, "Answer in JSON");
  app.add_option_function<std::string>(
         "--cluster", [&](const std::string& text) { arguments.cluster = text; },
         "As YARN would share one node of this size: 102400M,100")
      ->type_name("MEMORY,CORES");
  add_server_flags(app, arguments.flags);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::Success& answered) {
    std::exit(app.exit(answered));
  } catch (const CLI::ParseError& error) {
    return Error{error.what(), "see 'bobbin queues --help'"};
  }
  return arguments;
}

}  // namespace bobbin::cli
