// Hadoop's files, written briefly.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace bobbin::testing {

using Keys = std::vector<std::pair<std::string, std::string>>;

inline std::string property(const std::string& name, const std::string& value) {
  return "<property><name>" + name + "</name><value>" + value + "</value></property>\n";
}

// The first key is on line 2, and each has a line of its own.
inline std::string configuration(const Keys& keys) {
  std::string text = "<configuration>\n";
  for (const auto& [name, value] : keys) text += property(name, value);
  return text + "</configuration>\n";
}

inline std::pair<std::string, std::string> scheduler_class(const std::string& name) {
  return {"yarn.resourcemanager.scheduler.class",
          "org.apache.hadoop.yarn.server.resourcemanager.scheduler." + name};
}

// One a line, without `folder` before the names of its files.
inline std::string without_folder(const std::vector<std::string>& messages,
                                  const std::string& folder) {
  std::string text;
  for (const std::string& message : messages) text += (text.empty() ? "" : "\n") + message;
  for (std::size_t at = 0; (at = text.find(folder + "/", at)) != std::string::npos;) {
    text.erase(at, folder.size() + 1);
  }
  return text;
}

}  // namespace bobbin::testing

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(::testing::IsSubstring, part, text)
