// One connection's Hadoop RPC, from bytes to calls and back, with no I/O. docs/yarn-rpc.md has the
// format and the limits.
#pragma once

#include <cstdint>
#include <memory>

#include "tools/yarn/rpc/service.h"

namespace bobbin::pb {
class RpcRequestHeader;
}

namespace bobbin::yarn {

class Conversation : public std::enable_shared_from_this<Conversation> {
 public:
  // Hadoop's own ipc.maximum.data.length. Memory is taken as bytes arrive, not as they are
  // declared.
  static constexpr std::size_t kMaxFrameBytes = 128 << 20;
  // From one of a shared server's users, each of whom may hold hundreds of connections.
  static constexpr std::size_t kMaxSharedFrameBytes = 4 << 20;
  // Until the caller is known. A token's proof is a few hundred bytes.
  static constexpr std::size_t kMaxGreetingBytes = 64 << 10;
  // Beyond either, nothing more is read until the client has taken its answers.
  static constexpr std::size_t kMaxUnanswered = 256;
  static constexpr std::size_t kMaxUnsentBytes = 16 << 20;

  // `service` must outlive it. `answered` is called when a late answer has been added to unsent().
  // Unless `user` is empty, it is the only name that the client may claim.
  Conversation(const Service& service, std::function<void()> answered, std::string user = {})
      : service_(service), answered_(std::move(answered)), user_(std::move(user)) {}

  // Handles what it can. With no bytes, goes on with those that it has.
  void receive(std::string_view bytes);
  // Ends it, with a last word that Hadoop's client raises as an exception.
  void refuse(const Error& error);

  // Erase from the front what has been sent.
  std::string& unsent() { return unsent_; }
  [[nodiscard]] bool over() const { return stage_ == Stage::kOver; }
  [[nodiscard]] bool full() const {
    return unanswered_ >= kMaxUnanswered || unsent_.size() >= kMaxUnsentBytes;
  }
  // The client has yet to say who it is, or is in the middle of a frame.
  [[nodiscard]] bool owes_bytes() const { return stage_ != Stage::kCalls || !unread_.empty(); }

 private:
  enum class Stage : std::uint8_t { kPreamble, kNegotiate, kInitiate, kContext, kCalls, kOver };

  Result<bool> step(std::string_view& rest);
  Status take_preamble(std::string_view preamble);
  Status take_frame(std::string_view frame);
  Status take_sasl(std::string_view message);
  Status take_context(std::string_view message);
  Status take_call(const pb::RpcRequestHeader& header, std::string_view rest);
  [[nodiscard]] Error needs_token() const;

  const Service& service_;
  std::function<void()> answered_;
  std::string user_;
  Stage stage_ = Stage::kPreamble;
  std::string unread_;
  std::string unsent_;
  std::string nonce_;
  Caller caller_;
  std::size_t unanswered_ = 0;
  bool receiving_ = false;
};

// Refuses a name that could not be one part of a path, or that a launch script would expand.
Status check_user_name(std::string_view name);

}  // namespace bobbin::yarn
