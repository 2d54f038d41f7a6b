// Records as bytes that a later release must read. They are in the wire's format (wire.h), and may
// change in one way only: a field is added at the end, and takes its default in older bytes. The
// types of their fields may not change at all.
#pragma once

#include "core/channel/wire.h"

namespace bobbin::wire {

template <Record T>
std::optional<T> decode_stored(std::string_view bytes) {
  std::optional<T> record(std::in_place);
  Decoder decoder(bytes);
  const auto get_all = [&](auto&... field) {
    return ((decoder.done() || decoder.get(field)) && ...);
  };
  if (bytes.empty() || !std::apply(get_all, record->fields()) || !decoder.done()) record.reset();
  return record;
}

}  // namespace bobbin::wire
