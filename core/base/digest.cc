#include "core/base/digest.h"

#define XXH_INLINE_ALL  // a shared library would cost every command its loading
#include <xxhash.h>

namespace bobbin {

Digest digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

}  // namespace bobbin
