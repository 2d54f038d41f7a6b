// bobbin-launcher: started by bobbind, with a socket to it as descriptor 3, and as descriptor 4 one
// that listens for its successors.
#include <sys/resource.h>

#include <cstdio>
#include <string_view>

#include "isolation/launch/launcher.h"
#include "isolation/launch/messages.h"

int main(int argc, char** argv) {
  using namespace bobbin;
  if (argc != 2 || std::string_view(argv[1]) != launcher::kProtocol ||
      ::fcntl(launcher::kSocketFd, F_SETFD, FD_CLOEXEC) != 0 ||
      ::fcntl(launcher::kListenerFd, F_SETFD, FD_CLOEXEC) != 0) {
    std::fputs("bobbin-launcher: only a bobbind of the same version can start this program\n",
               stderr);
    return 1;
  }
  // Our slots need a few hundred descriptors. Tasks get their submitter's limit.
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
  const Status served = launcher::serve(Fd(launcher::kSocketFd), Fd(launcher::kListenerFd));
  if (!served) std::fprintf(stderr, "bobbin-launcher: %s\n", served.error().text().c_str());
  return served ? 0 : 1;
}
