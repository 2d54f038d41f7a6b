#include "isolation/launch/environment.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/base/fd.h"

namespace bobbin::launcher {
namespace {

// The variables that depend on the task.
enum Variable : std::uint8_t {
  kTmpdir,
  kTaskId,
  kTry,
  kMemory,
  kCores,
  kOpenMpi4Hosts,
  kOpenMpi5Hosts,
  kIntelMpiRanks,
  kFirstThreadCount,
  kGpus = kFirstThreadCount + 9,
  kGpuShare,
  kCuda,
  kCudaOrder,
  kRocr,
  kHip
};
// clang-format off
constexpr auto kGranted = std::to_array<std::string_view>({
    "TMPDIR", "BOBBIN_TASK_ID", "BOBBIN_TRY", "BOBBIN_MEMORY_MB", "BOBBIN_CORES",
    "OMPI_MCA_orte_default_hostfile", "PRTE_MCA_prte_default_hostfile", "I_MPI_PERHOST",
    "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMEXPR_NUM_THREADS",
    "BLIS_NUM_THREADS", "NUMBA_NUM_THREADS", "JULIA_NUM_THREADS", "RAYON_NUM_THREADS", "GOMAXPROCS",
    "BOBBIN_GPUS", "BOBBIN_GPU_SHARE", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER",
    "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"});
// clang-format on
static_assert(kGranted[kGpus] == "BOBBIN_GPUS" && kGranted.size() == kHip + 1);

// Open MPI binds ranks to the machine's first cores, whatever its own affinity. Where SLURM_JOB_ID
// is set, it and Intel MPI would take the whole allocation for theirs, and start ranks with srun.
constexpr auto kMpiSettings = std::to_array<const char*>(
    {"OMPI_MCA_hwloc_base_binding_policy=none", "OMPI_MCA_ras=^slurm", "OMPI_MCA_plm=^slurm",
     "PRTE_MCA_hwloc_default_binding_policy=none", "PRTE_MCA_ras=^slurm", "PRTE_MCA_plm=^slurm",
     "I_MPI_PIN_RESPECT_CPUSET=1", "I_MPI_HYDRA_BOOTSTRAP=fork"});

// Two would pin threads to the submitter's CPUs, and the last would be an enclosing task's.
constexpr auto kDropped =
    std::to_array<std::string_view>({"GOMP_CPU_AFFINITY", "KMP_AFFINITY", "BOBBIN_ARRAY_INDEX"});

constexpr std::string_view kDefaultPath = "/usr/local/bin:/usr/bin:/bin";

std::string_view name_of(std::string_view entry) { return entry.substr(0, entry.find('=')); }

// Open MPI takes its number of slots from no variable. Empty if the file cannot be written, which
// must not fail a task that has no use for it.
std::string hostfile_for(std::int64_t slots, const std::string& folder) {
  std::string path = fmt::format("{}/hosts.{}", folder, slots);
  const auto file = open_file(path, O_WRONLY | O_CREAT | O_EXCL);
  if (!file) return file.error().code == EEXIST ? path : "";
  // For every user of a shared server, whatever our umask.
  if (::fchmod(file->get(), 0644) == 0 &&
      write_all(file->get(), fmt::format("localhost slots={}\n", slots), path)) {
    return path;
  }
  ::unlink(path.c_str());
  return "";
}

void add_to_list(std::string& list, std::string_view item) {
  list.append(list.empty() ? "" : ",").append(item);
}

}  // namespace

Environment::Environment(AppId app, const JobContext& context, const Setup& setup)
    : context_(context), setup_(setup), search_path_(kDefaultPath) {
  // Strongest first: the first to claim a name keeps it.
  std::set<std::string, std::less<>> claimed;
  const auto add = [&](const std::string& entry) {
    if (!claimed.emplace(name_of(entry)).second) return;
    if (entry.starts_with("PATH=")) search_path_ = entry.substr(entry.find('=') + 1);
    constant_.push_back(entry);
  };
  std::for_each(context.overrides.rbegin(), context.overrides.rend(), add);
  add(fmt::format("BOBBIN_JOB_ID={}", app.value));
  add("BOBBIN_NODE=" + setup.node);
  std::ranges::for_each(kMpiSettings, add);
  // A server that knows of no GPU cannot grant one, so it must not hide any.
  for (std::size_t i = 0; i < (setup.has_gpus ? kGranted.size() : std::size_t{kGpus}); ++i) {
    granted_.push_back(claimed.emplace(kGranted[i]).second ? fmt::format("{}=", kGranted[i]) : "");
  }
  for (const std::string_view name : kDropped) claimed.emplace(name);
  std::ranges::for_each(context.environment, add);
}

void Environment::set(std::size_t variable, std::string_view value) {
  std::string& entry = granted_[variable];
  if (entry.empty()) return;
  entry.resize(kGranted[variable].size() + 1);
  entry += value;
  entries_.push_back(entry.c_str());
}

void Environment::set_threads_and_ranks(const Start& start) {
  const auto cores = std::max<std::int64_t>((start.grant.millicores + kMilli - 1) / kMilli, 1);
  set(kCores, std::to_string(cores));
  const std::int64_t units = context_.smt ? std::max<std::int64_t>(start.threads, cores) : cores;
  const std::int64_t ranks = context_.ranks;
  const std::string threads =
      std::to_string(ranks > 0 ? std::max<std::int64_t>(units / ranks, 1) : units);
  for (std::size_t variable = kFirstThreadCount; variable < kGpus; ++variable) {
    set(variable, threads);
  }

  const std::int64_t slots = ranks > 0 ? ranks : units;
  set(kIntelMpiRanks, std::to_string(slots));
  if (std::exchange(slots_, slots) != slots || hostfile_.empty()) {
    hostfile_ = hostfile_for(slots, setup_.scratch_dir);
  }
  if (hostfile_.empty()) return;
  set(kOpenMpi4Hosts, hostfile_);
  set(kOpenMpi5Hosts, hostfile_);
}

void Environment::set_gpus(const Devices& devices) {
  std::string all;
  std::string cuda;
  std::string rocr;
  std::string hip;  // counts within ROCR's list
  int amd = 0;
  for (const Gpu& gpu : devices.gpus) {
    add_to_list(all, gpu.id);
    if (gpu.make != GpuMake::kAmd) add_to_list(cuda, gpu.id);
    if (gpu.make == GpuMake::kNvidia) continue;
    add_to_list(rocr, gpu.id);
    add_to_list(hip, std::to_string(amd++));
  }
  set(kGpus, all);
  set(kGpuShare, fmt::format("{:g}", static_cast<double>(devices.share) / kMilli));
  set(kCuda, cuda);
  set(kCudaOrder, "PCI_BUS_ID");
  set(kRocr, rocr);
  set(kHip, hip);
}

const char* const* Environment::of(const Start& start, const std::string& tmpdir) {
  entries_.clear();
  for (const std::string& entry : constant_) entries_.push_back(entry.c_str());
  set(kTmpdir, tmpdir);
  set(kTaskId, std::to_string(start.launch.task.key.value));
  set(kTry, std::to_string(start.launch.task.number));
  if (start.grant.limit.memory_mb > 0) set(kMemory, std::to_string(start.grant.limit.memory_mb));
  set_threads_and_ranks(start);
  if (setup_.has_gpus) set_gpus(start.devices);
  for (const std::string& own : start.launch.environment) {
    std::erase_if(entries_, [&](const char* entry) { return name_of(entry) == name_of(own); });
    entries_.push_back(own.c_str());
  }
  entries_.push_back(nullptr);
  return entries_.data();
}

}  // namespace bobbin::launcher
