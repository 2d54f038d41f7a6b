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

class Encoder {
 public:
  explicit Encoder(std::string& out) : out_(out) {}

  void put(bool value) { out_.push_back(value ? 1 : 0); }
  void put(const std::string& text) {
    put(static_cast<std::uint32_t>(text.size()));
    out_.append(text);
  }
  template <Plain T>
  void put(const T& value) {
    out_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  template <Record T>
  void put(const T& record) {
    std::apply([&](const auto&... field) { (put(field), ...); }, record.fields());
  }
  template <class T>
  void put(const std::vector<T>& list) {
    put(static_cast<std::uint32_t>(list.size()));
    for (const T& item : list) put(item);
  }
  template <class T>
  void put(const std::optional<T>& maybe) {
    put(maybe.has_value());
    if (maybe) put(*maybe);
  }
  template <class... Ts>
  void put(const std::variant<Ts...>& choice) {
    put(static_cast<std::uint8_t>(choice.index()));
    std::visit([this](const auto& message) { this->put(message); }, choice);
  }

 private:
  std::string& out_;
};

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
    text.assign(rest_.substr(0, size));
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

// Nothing if the bytes are short, long or malformed.
template <class Message>
std::optional<Message> decode(std::string_view bytes) {
  std::optional<Message> message(std::in_place);
  Decoder decoder(bytes);
  if (!decoder.get(*message) || !decoder.done()) message.reset();
  return message;
}

}  // namespace bobbin::wire
