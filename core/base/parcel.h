// Bytes in sealed memory, for what is too large for a message. Whoever receives one can read it
// without waiting, and its sender can no longer change it.
#pragma once

#include "core/base/fd.h"

namespace bobbin {

Result<Fd> wrap_parcel(std::string_view bytes);
// Refuses a descriptor that is no parcel, or one of more than `most` bytes.
Result<std::string> unwrap_parcel(const Fd& parcel, std::size_t most);

}  // namespace bobbin
