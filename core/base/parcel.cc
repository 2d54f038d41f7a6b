#include "core/base/parcel.h"

#include <fmt/core.h>
#include <sys/mman.h>

namespace bobbin {
namespace {

constexpr int kSeals = F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK;

}  // namespace

Result<Fd> wrap_parcel(std::string_view bytes) {
  Fd parcel(::memfd_create("bobbin-parcel", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!parcel) return os_error("make room for the items");
  BOBBIN_TRY(write_all(parcel.get(), bytes, "the items"));
  if (::fcntl(parcel.get(), F_ADD_SEALS, kSeals) != 0) return os_error("seal the items");
  return parcel;
}

Result<std::string> unwrap_parcel(const Fd& parcel, std::size_t most) {
  const int seals = ::fcntl(parcel.get(), F_GET_SEALS);
  if (seals < 0 || (seals & kSeals) != kSeals) return Error{"the items are not in sealed memory"};
  const off_t size = ::lseek(parcel.get(), 0, SEEK_END);
  if (std::cmp_greater(size, most)) {
    return Error{fmt::format("the items take more than {} MB", most >> 20),
                 "split the list over several jobs"};
  }
  std::string bytes(size, '\0');
  if (::pread(parcel.get(), bytes.data(), bytes.size(), 0) != size)
    return os_error("read the items");
  return bytes;
}

}  // namespace bobbin
