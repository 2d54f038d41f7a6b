// Messages as bytes, for sockets and shared rings alike. Both ends are on one machine, so numbers
// keep its byte order. The format is in docs/protocol.md.
//
// A message is a struct that lists its members with BOBBIN_FIELDS; a protocol is a std::variant of
// messages. Decoding trusts nothing: it checks every length against the bytes that are there.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "core/base/visit.h"

#define BOBBIN_FIELDS(...)                        \
  auto fields() { return std::tie(__VA_ARGS__); } \
  [[nodiscard]] auto fields() const { return std::tie(__VA_ARGS__); }

namespace bobbin::wire {

template <class T>
concept Record = requires(T value) { value.fields(); };

// Every bit pattern is a value and there is no padding: integers, ids, durations, resources.
template <class T>
concept Plain = !Record<T> && !std::is_same_v<T, bool> &&
                (std::has_unique_object_representations_v<T> || std::is_floating_point_v<T>);

// Shows `put` the bytes of a value, piece by piece.
template <class T, class Put>
void walk(const T& value, Put& put) {
  if constexpr (Record<T>) {
    std::apply([&](const auto&... field) { (walk(field, put), ...); }, value.fields());
  } else if constexpr (Plain<T> || std::is_same_v<T, bool>) {
    put(&value, sizeof value);
  } else if constexpr (requires { value.has_value(); }) {
    walk(value.has_value(), put);
    if (value) walk(*value, put);
  } else if constexpr (requires { value.index(); }) {
    walk(static_cast<std::uint8_t>(value.index()), put);
    visit_inline([&](const auto& message) { walk(message, put); }, value);
  } else {
    walk(static_cast<std::uint32_t>(value.size()), put);
    if constexpr (std::is_same_v<T, std::string>) {
      if (!value.empty()) put(value.data(), value.size());
    } else {
      for (const auto& item : value) walk(item, put);
    }
  }
}

// Measuring first leaves nothing to check between fields, so a flat message is a few stores.
template <class T>
[[gnu::flatten]] std::size_t size_of(const T& value) {
  std::size_t total = 0;
  auto count = [&](const void* /*bytes*/, std::size_t size) { total += size; };
  walk(value, count);
  return total;
}

// `out` has room for size_of(value).
template <class T>
[[gnu::flatten]] void encode(const T& value, char* out) {
  auto copy = [&](const void* bytes, std::size_t size) {
    std::memcpy(out, bytes, size);
    out += size;
  };
  walk(value, copy);
}

template <class T>
std::string encode(const T& value) {
  std::string bytes(size_of(value), '\0');
  encode(value, bytes.data());
  return bytes;
}

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}
  [[nodiscard]] bool done() const { return rest_.empty(); }

  bool get(bool& value) {
    std::uint8_t byte = 0;
    if (!get(byte) || byte > 1) return false;
    value = byte == 1;
    return true;
  }
  bool get(std::string& text) {
    std::uint32_t size = 0;
    if (!get(size) || size > rest_.size()) return false;
    if (size > 0) text.assign(rest_.substr(0, size));
    rest_.remove_prefix(size);
    return true;
  }
  template <Plain T>
  bool get(T& value) {
    if (rest_.size() < sizeof value) return false;
    std::memcpy(static_cast<void*>(&value), rest_.data(), sizeof value);
    rest_.remove_prefix(sizeof value);
    return true;
  }
  template <Record T>
  bool get(T& record) {
    return std::apply([&](auto&... field) { return (get(field) && ...); }, record.fields());
  }
  template <class T>
  bool get(std::vector<T>& list) {
    std::uint32_t size = 0;
    if (!get(size)) return false;
    // No reserve: a claimed size costs memory only as far as real bytes back it.
    while (list.size() < size) {
      if (!get(list.emplace_back())) return false;
    }
    return true;
  }
  template <class T>
  bool get(std::optional<T>& maybe) {
    bool present = false;
    return get(present) && (!present || get(maybe.emplace()));
  }
  template <class... Ts>
  bool get(std::variant<Ts...>& choice) {
    std::uint8_t index = 0;
    if (!get(index)) return false;
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return ((index == I && get(choice.template emplace<I>())) || ...);
    }(std::index_sequence_for<Ts...>{});
  }

 private:
  std::string_view rest_;
};

// Into a `message` that is as new. False if the bytes are short, long or malformed.
template <class Message>
bool decode(std::string_view bytes, Message& message) {
  Decoder decoder(bytes);
  return decoder.get(message) && decoder.done();
}

template <class Message>
std::optional<Message> decode(std::string_view bytes) {
  std::optional<Message> message(std::in_place);
  if (!decode(bytes, *message)) message.reset();
  return message;
}

}  // namespace bobbin::wire
