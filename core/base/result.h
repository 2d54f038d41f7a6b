// Failures as values: what went wrong, where, and what the user can do about it.
#pragma once

#include <cerrno>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "core/base/check.h"

namespace bobbin {

struct Error {
  std::string what;    // "open /etc/bobbin/bobbin.toml: permission denied"
  std::string remedy;  // may be empty
  int code = 0;        // errno, if the kernel gave the cause

  // "what; remedy"
  [[nodiscard]] std::string text() const;
};

// "ACTION OBJECT: cause", from errno. Takes views so that nothing can clobber errno on the way in.
Error os_error(std::string_view action, std::string_view object = {}, int code = errno);

template <class T = std::monostate>
class [[nodiscard]] Result {
 public:
  Result()
    requires std::is_same_v<T, std::monostate>
  = default;
  Result(T value) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() & { return *checked(std::get_if<0>(&state_)); }
  const T& operator*() const& { return *checked(std::get_if<0>(&state_)); }
  T&& operator*() && { return std::move(**this); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  [[nodiscard]] const Error& error() const { return *checked(std::get_if<1>(&state_)); }

 private:
  template <class U>
  static U* checked(U* alternative) {
    BOBBIN_CHECK(alternative != nullptr);
    return alternative;
  }

  std::variant<T, Error> state_;
};

using Status = Result<>;

}  // namespace bobbin

// Yields the value of a Result, or returns its Error from the calling function.
#define BOBBIN_TRY(...)                             \
  __extension__({                                   \
    auto bobbin_tried = (__VA_ARGS__);              \
    if (!bobbin_tried) return bobbin_tried.error(); \
    *std::move(bobbin_tried);                       \
  })
