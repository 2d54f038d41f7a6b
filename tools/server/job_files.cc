#include "tools/server/job_files.h"

#include <fmt/core.h>

#include <charconv>

#include "isolation/cgroup/files.h"
#include "isolation/launch/folders.h"
#include "tools/server/log.h"

namespace bobbin {
namespace {

void discard(const std::string& path) {
  if (remove_tree(path) != Removal::kDone) log_warning("not all of " + path + " could be removed");
}

}  // namespace

Status JobFiles::open(const std::string& home) {
  jobs_dir_ = home + "/jobs";
  BOBBIN_TRY(make_folders(jobs_dir_));
  for (const std::string& job : subfolders(jobs_dir_)) discard(jobs_dir_ + "/" + job);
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
    removals_.push_back(std::async(std::launch::async, discard, path));
  } catch (const std::system_error&) {  // no thread to be had
    discard(path);
  }
}

}  // namespace bobbin
