#include "isolation/launch/job.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "isolation/launch/acting.h"
#include "isolation/launch/disk.h"

namespace bobbin::launcher {
namespace {

// What the kernel gives a user of the limits that are privileges. A job that brings none, as YARN's
// do, must not inherit root's.
constexpr auto kUnprivileged = std::to_array<ProcessLimit>(
    {{RLIMIT_NICE, 0, 0}, {RLIMIT_RTPRIO, 0, 0}, {RLIMIT_MEMLOCK, 8 << 20, 8 << 20}});

}  // namespace

Job::Job(AddJob job, std::vector<Fd> streams, const Setup& setup)
    : context_(std::move(job.context)),
      output_dir_(std::move(job.output_dir)),
      terms_(std::move(job.terms)),
      streams_(std::move(streams)),
      environment_(job.app, context_, setup) {
  if (terms_.account) context_.nice = std::max(context_.nice, 0);
  renice_ = context_.nice != ::getpriority(PRIO_PROCESS, 0);
  choose_limits();
}

void Job::choose_limits() {
  for (const ProcessLimit& usual : kUnprivileged) {
    if (terms_.account &&
        std::ranges::count(context_.limits, usual.resource, &ProcessLimit::resource) == 0) {
      context_.limits.push_back(usual);
    }
  }
  for (ProcessLimit wanted : context_.limits) {
    rlimit own{};
    if (wanted.resource >= RLIM_NLIMITS ||
        ::getrlimit(static_cast<int>(wanted.resource), &own) != 0)
      continue;
    // Asking for more than we have would fail, and leave the soft limit unset too.
    wanted.hard = std::min<std::uint64_t>(wanted.hard, own.rlim_max);
    wanted.soft = std::min(wanted.soft, wanted.hard);
    if (wanted.soft != own.rlim_cur || wanted.hard != own.rlim_max) limits_.push_back(wanted);
  }
}

void Job::find_program(const std::string& program) {
  if (program == program_) return;
  program_ = program;
  path_texts_.clear();
  if (program.find('/') != std::string::npos) {
    path_texts_.push_back(program);
  } else if (!program.empty()) {
    const std::string& folders = environment_.search_path();
    for (std::size_t at = 0; at <= folders.size();) {
      const std::size_t end = std::min(folders.find(':', at), folders.size());
      // An empty entry means the working directory.
      path_texts_.push_back(
          fmt::format("{}/{}", end == at ? "." : folders.substr(at, end - at), program));
      at = end + 1;
    }
  }
  paths_.clear();
  for (const std::string& path : path_texts_) paths_.push_back(path.c_str());
  paths_.push_back(nullptr);
}

Status Job::find_disk() {
  if (!limits_disk(context_) || !io_limit_.empty()) return {};
  const Acting acting = BOBBIN_TRY(Acting::as(terms_.account));
  io_limit_ = BOBBIN_TRY(io_limit_of(context_));
  return {};
}

SpawnPlan Job::search(const std::string& program) {
  find_program(program);
  return {.paths = paths_.data(), .directory = context_.directory.c_str()};
}

SpawnPlan Job::plan(const Start& start, const std::string& tmpdir) {
  find_program(start.launch.arguments.front());
  arguments_.assign(1, nullptr);
  for (const std::string& argument : start.launch.arguments) arguments_.push_back(argument.c_str());
  arguments_.push_back(nullptr);

  SpawnPlan plan{.paths = paths_.data(),
                 .arguments = &arguments_[1],
                 .environment = environment_.of(start, tmpdir),
                 .directory = context_.directory.c_str(),
                 .limits = limits_.data(),
                 .limit_count = limits_.size(),
                 .umask = context_.umask,
                 .renice = renice_,
                 .nice = context_.nice};
  plan.append = context_.append_output;
  plan.memory_policy = context_.memory_policy;
  if (terms_.account) plan.run_as(*terms_.account);
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    plan.streams[i] = streams_[i].get();
    if (std::cmp_equal(i, context_.terminal)) plan.terminal = context_.terminal;
  }
  return plan;
}

}  // namespace bobbin::launcher
