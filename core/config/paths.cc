#include "core/config/paths.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

namespace bobbin {

std::string environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string xdg_folder(const char* variable, const char* below_home) {
  if (std::string folder = environment_value(variable); folder.starts_with('/')) return folder;
  const std::string home = environment_value("HOME");
  return home.starts_with('/') ? home + "/" + below_home : "";
}

Result<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> real;
  if (::realpath(path.c_str(), real.data()) == nullptr) return os_error("find", path);
  return std::string(real.data());
}

Result<std::string> beside_this_program(const std::string& name) {
  std::string path(PATH_MAX, '\0');
  const ssize_t length = ::readlink("/proc/self/exe", path.data(), path.size());
  if (length < 0) return Error{os_error("read", "/proc/self/exe").what, "bobbin needs /proc"};
  return path.substr(0, path.rfind('/', length) + 1) + name;
}

}  // namespace bobbin
