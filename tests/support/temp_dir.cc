#include "tests/support/temp_dir.h"

#include <cstdlib>
#include <filesystem>

#include "core/base/fd.h"

namespace bobbin::testing {

TempDir::TempDir() : path_(std::filesystem::temp_directory_path() / "bobbin-test-XXXXXX") {
  BOBBIN_CHECK(::mkdtemp(path_.data()) != nullptr);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::write(std::string_view name, std::string_view text, bool executable) const {
  std::string path = *this / name;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  const auto file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC, executable ? 0755 : 0644);
  BOBBIN_CHECK(file && write_all(file->get(), text, path));
  return path;
}

}  // namespace bobbin::testing
