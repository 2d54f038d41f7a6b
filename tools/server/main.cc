// bobbind: the ResourceManager and every NodeManager, in one process.
#include "tools/server/server.h"
#include "tools/server/startup.h"

int main(int argc, char** argv) {
  using bobbin::Startup;
  auto startup = Startup::begin(argc, argv);
  if (!startup) return Startup::fail(startup.error());
  const auto server = bobbin::Server::create(*startup);
  if (!server) return Startup::fail(server.error());
  startup->ready();
  (*server)->run();
  return 0;
}
