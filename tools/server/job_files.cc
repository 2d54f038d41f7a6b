#include "tools/server/job_files.h"

#include <fmt/core.h>

#include <charconv>
#include <filesystem>

#include "tools/server/log.h"

namespace bobbin {
namespace {

void remove_tree(const std::string& path) {
  std::error_code failure;
  std::filesystem::remove_all(path, failure);
  if (failure) log_warning(os_error("remove", path, failure.value()).text());
}

}  // namespace

Status JobFiles::open(const std::string& home) {
  jobs_dir_ = home + "/jobs";
  std::error_code failure;
  std::filesystem::create_directory(jobs_dir_, failure);
  if (failure) return os_error("create", jobs_dir_, failure.value());
  for (const auto& entry : std::filesystem::directory_iterator(jobs_dir_, failure)) {
    remove_tree(entry.path());
  }
  const std::string path = home + "/last-job";
  last_id_file_ = BOBBIN_TRY(open_file(path, O_WRONLY | O_CREAT));
  const std::string text = BOBBIN_TRY(read_file(path));
  std::from_chars(text.data(), text.data() + text.size(), last_id_);
  return {};
}

AppId JobFiles::next_id() {
  const std::string text = fmt::format("{}\n", ++last_id_);
  // A full disk need not stop a job that writes nothing.
  if (::pwrite(last_id_file_.get(), text.data(), text.size(), 0) < 0) {
    log_warning(os_error("record the last job id").text());
  }
  return {last_id_};
}

std::string JobFiles::output_dir(AppId job) const {
  return fmt::format("{}/{}", jobs_dir_, job.value);
}

void JobFiles::remove_output(AppId job) {
  removals_.remove_if([](const std::future<void>& removal) {
    return removal.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  std::string path = output_dir(job);
  if (::rmdir(path.c_str()) == 0 || errno == ENOENT) return;
  try {
    removals_.push_back(std::async(std::launch::async, remove_tree, path));
  } catch (const std::system_error&) {  // no thread to be had
    remove_tree(path);
  }
}

}  // namespace bobbin
