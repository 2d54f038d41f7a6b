// A server with a YARN cluster in a folder of its own. Neither outlasts this object, nor this
// process, however that ends.
#pragma once

#include <optional>

#include "am/client/connection.h"
#include "tools/cli/server_flags.h"

namespace bobbin::cli {

// Replaces this process with a program on PATH, or returns why not.
Error become(std::vector<std::string>& words);

class Throwaway {
 public:
  Throwaway() = default;
  Throwaway(const Throwaway&) = delete;
  Throwaway& operator=(const Throwaway&) = delete;
  ~Throwaway();

  // Returns once its nodes are in service. Sets BOBBIN_HOME and HADOOP_CONF_DIR for this process.
  Status start(const YarnArguments& arguments);

  am::Connection& connection() { return *connection_; }
  // To the server that has taken the last one's place, if there is one.
  Status reconnect();
  [[nodiscard]] std::string logs() const { return folder_ + "/logs"; }

 private:
  Status start_server(const YarnArguments& arguments);

  std::string folder_;
  bool keeps_logs_ = false;
  pid_t server_ = 0;
  std::optional<am::Connection> connection_;
};

}  // namespace bobbin::cli
