// A folder that is removed with its owner.
#pragma once

#include <string>
#include <string_view>

namespace bobbin::testing {

class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }
  // Writes a file, making its folders, and returns its path.
  std::string write(std::string_view name, std::string_view text, bool executable = false) const;

 private:
  std::string path_;
};

}  // namespace bobbin::testing
