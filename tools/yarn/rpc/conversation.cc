#include "tools/yarn/rpc/conversation.h"

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>

#include "core/base/text.h"
#include "tools/yarn/net/crypto.h"
#include "tools/yarn/net/writable.h"
#include "tools/yarn/proto/rpc.pb.h"
#include "tools/yarn/rpc/digest.h"

namespace bobbin::yarn {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;
using Header = pb::RpcResponseHeader;

constexpr std::size_t kPreambleBytes = 7;
constexpr int kLengthBytes = 4;
constexpr char kVersion = 9;
constexpr char kWithSasl = '\xDF';

// Call ids that are no calls.
constexpr std::int32_t kNoCall = -1;
constexpr std::int32_t kContextCall = -3;
constexpr std::int32_t kPingCall = -4;
constexpr std::int32_t kSaslCall = -33;

Error malformed(std::string_view what) {
  return fault(Fault::kRpcServer, fmt::format("a frame's {} is missing or malformed", what));
}

Result<std::string_view> take_delimited(std::string_view& rest, std::string_view what) {
  CodedInputStream input(reinterpret_cast<const std::uint8_t*>(rest.data()),
                         static_cast<int>(rest.size()));
  std::uint32_t size = 0;
  if (!input.ReadVarint32(&size)) return malformed(what);
  rest.remove_prefix(input.CurrentPosition());
  if (size > rest.size()) return malformed(what);
  const std::string_view bytes = rest.substr(0, size);
  rest.remove_prefix(size);
  return bytes;
}

// Parsing in full would also write protobuf's own complaint to the server's log.
template <class Message>
Result<Message> take_message(std::string_view& rest, std::string_view what) {
  const std::string_view bytes = BOBBIN_TRY(take_delimited(rest, what));
  Message message;
  if (!message.ParsePartialFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      !message.IsInitialized()) {
    return malformed(what);
  }
  return message;
}

void put_delimited(std::string& to, std::string_view bytes) {
  std::array<std::uint8_t, 5> size{};
  to.append(size.data(), CodedOutputStream::WriteVarint32ToArray(bytes.size(), size.data()));
  to += bytes;
}

Header header_for(std::int32_t call) {
  Header header;
  header.set_call_id(static_cast<std::uint32_t>(call));
  header.set_status(Header::SUCCESS);
  header.set_server_ipc_version_num(kVersion);
  return header;
}

void put_frame(std::string& to, Header header, const Result<std::string>& result,
               Header::RpcStatus failure = Header::ERROR) {
  if (!result) {
    const Fault kind = fault_of(result.error());
    header.set_status(failure);
    header.set_exception_class_name(java_class(kind));
    header.set_error_msg(result.error().text());
    if (failure == Header::FATAL) {
      header.set_error_detail(kind == Fault::kRpcServer ? Header::FATAL_INVALID_RPC_HEADER
                                                        : Header::FATAL_UNAUTHORIZED);
    } else {
      header.set_error_detail(kind == Fault::kNoSuchMethod     ? Header::ERROR_NO_SUCH_METHOD
                              : kind == Fault::kNoSuchProtocol ? Header::ERROR_NO_SUCH_PROTOCOL
                                                               : Header::ERROR_APPLICATION);
    }
  }
  std::string body;
  put_delimited(body, header.SerializeAsString());
  if (result) put_delimited(body, *result);
  writable::put_fixed(to, body.size(), kLengthBytes);
  to += body;
}

}  // namespace

Status check_user_name(std::string_view name) {
  constexpr std::size_t kLongest = 255;  // of a file's name
  if (!name.empty() && name.size() <= kLongest && name != "." && name != ".." &&
      name.find_first_of("/\\\"`$,:") == name.npos && printable(name) == name) {
    return {};
  }
  return fault(Fault::kAccessControl,
               fmt::format("'{}' is not a usable user name", printable(name.substr(0, kLongest))),
               "set HADOOP_USER_NAME to a plain one");
}

void Conversation::receive(std::string_view bytes) {
  if (over()) return;
  unread_ += bytes;
  receiving_ = true;
  std::string_view rest = unread_;
  Result<bool> more = true;
  while (more && *more && !full()) more = step(rest);
  receiving_ = false;
  unread_.erase(0, unread_.size() - rest.size());
  if (unread_.empty() && unread_.capacity() > kMaxGreetingBytes) unread_.shrink_to_fit();
  if (!more) refuse(more.error());
}

void Conversation::refuse(const Error& error) {
  if (std::exchange(stage_, Stage::kOver) == Stage::kOver) return;
  put_frame(unsent_, header_for(kNoCall), error, Header::FATAL);
  unread_ = std::string();
}

// False if it needs more bytes.
Result<bool> Conversation::step(std::string_view& rest) {
  if (stage_ == Stage::kPreamble) {
    if (rest.size() < kPreambleBytes) return false;
    BOBBIN_TRY(take_preamble(rest.substr(0, kPreambleBytes)));
    rest.remove_prefix(kPreambleBytes);
    return true;
  }
  std::string_view body = rest;
  const auto size = writable::take_fixed(body, kLengthBytes);
  if (!size) return false;
  const std::size_t most = stage_ != Stage::kCalls ? kMaxGreetingBytes
                           : user_.empty()         ? kMaxFrameBytes
                                                   : kMaxSharedFrameBytes;
  if (*size > most) {
    return fault(Fault::kRpcServer,
                 fmt::format("a frame of {} bytes is above the limit of {}", *size, most));
  }
  if (body.size() < *size) return false;
  rest = body.substr(*size);
  BOBBIN_TRY(take_frame(body.substr(0, *size)));
  return true;
}

Status Conversation::take_preamble(std::string_view preamble) {
  if (preamble.starts_with("GET ")) {
    stage_ = Stage::kOver;
    unsent_ =
        "HTTP/1.1 404 Not Found\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n"
        "This port speaks Hadoop RPC. The pages are at yarn.resourcemanager.webapp.address.\n";
    return Error{};
  }
  if (!preamble.starts_with("hrpc") || preamble[4] != kVersion) {
    return fault(Fault::kRpcServer, "this port speaks only version 9 of Hadoop RPC");
  }
  const bool sasl = preamble.back() == kWithSasl;
  if (!sasl && preamble.back() != 0) return malformed("way of authentication");
  if (!sasl && service_.login) return needs_token();
  stage_ = sasl ? Stage::kNegotiate : Stage::kContext;
  return {};
}

Error Conversation::needs_token() const {
  return fault(Fault::kAccessControl,
               "SIMPLE authentication is not enabled.  Available:[TOKEN], for " + service_.protocol,
               "add the token that the ResourceManager gave out to the user's credentials");
}

Status Conversation::take_frame(std::string_view frame) {
  const auto header = BOBBIN_TRY(take_message<pb::RpcRequestHeader>(frame, "header"));
  const std::int32_t call = header.call_id();
  if (call == kPingCall) return {};
  if (call == kSaslCall && stage_ < Stage::kContext) return take_sasl(frame);
  if (call == kContextCall && stage_ == Stage::kContext) return take_context(frame);
  if (call >= 0 && stage_ == Stage::kCalls) return take_call(header, frame);
  return fault(Fault::kRpcServer, fmt::format("the call {} comes out of order", call));
}

Status Conversation::take_sasl(std::string_view message) {
  const auto said = BOBBIN_TRY(take_message<pb::RpcSasl>(message, "SASL message"));
  const bool opening = stage_ == Stage::kNegotiate;
  if (said.state() != (opening ? pb::RpcSasl::NEGOTIATE : pb::RpcSasl::INITIATE)) {
    return malformed("SASL state");
  }
  const std::string method = service_.login ? "TOKEN" : "SIMPLE";
  pb::RpcSasl answer;
  if (opening) {
    answer.set_state(pb::RpcSasl::NEGOTIATE);
    auto& offer = *answer.add_auths();
    offer.set_method(method);
    offer.set_mechanism(service_.login ? "DIGEST-MD5" : "");
    if (service_.login) {
      constexpr std::size_t kNonceBytes = 24;
      nonce_ = base64(random_bytes(kNonceBytes));
      offer.set_protocol("");
      offer.set_server_id("default");
      offer.set_challenge(digest_challenge(nonce_));
    }
    stage_ = Stage::kInitiate;
  } else if (said.auths_size() != 1 || said.auths(0).method() != method) {
    return fault(Fault::kAccessControl,
                 fmt::format("this port takes only {} authentication", method),
                 "Kerberos is out of bobbin's scope; set hadoop.security.authentication to simple");
  } else if (!service_.login) {
    stage_ = Stage::kContext;
    return {};  // the client reads no answer to this
  } else {
    const auto response = BOBBIN_TRY(DigestResponse::parse(said.token()));
    const auto login = BOBBIN_TRY(service_.login(response.identifier()));
    answer.set_state(pb::RpcSasl::SUCCESS);
    answer.set_token(BOBBIN_TRY(response.check(nonce_, login.password)));
    caller_ = {login.user, response.identifier()};
    stage_ = Stage::kContext;
  }
  put_frame(unsent_, header_for(kSaslCall), answer.SerializeAsString());
  return {};
}

Status Conversation::take_context(std::string_view message) {
  const auto context = BOBBIN_TRY(take_message<pb::IpcConnectionContext>(message, "context"));
  if (!service_.login) {
    // As Hadoop's default rule shortens a principal.
    const std::string& claimed = context.user_info().effective_user();
    caller_.user = claimed.substr(0, claimed.find_first_of("/@"));
    BOBBIN_TRY(check_user_name(caller_.user));
    if (!user_.empty() && caller_.user != user_) {
      return fault(
          Fault::kAccessControl,
          fmt::format("this connection is that of the user {}, not {}", user_, caller_.user),
          "unset HADOOP_USER_NAME and HADOOP_PROXY_USER");
    }
  }
  caller_.connection = weak_from_this();
  stage_ = Stage::kCalls;
  return {};
}

Status Conversation::take_call(const pb::RpcRequestHeader& header, std::string_view rest) {
  if (header.rpc_kind() != pb::RPC_PROTOCOL_BUFFER) return malformed("kind");
  const auto call = BOBBIN_TRY(take_message<pb::RequestHeader>(rest, "method"));
  const std::string_view argument = BOBBIN_TRY(take_delimited(rest, "argument"));
  Header answer = header_for(header.call_id());
  answer.set_client_id(header.client_id());
  answer.set_retry_count(header.retry_count());
  ++unanswered_;
  const Reply reply = [weak = weak_from_this(), answer](const Result<std::string>& result) {
    const auto self = weak.lock();
    if (!self || self->over()) return;
    --self->unanswered_;
    put_frame(self->unsent_, answer, result);
    if (!self->receiving_) self->answered_();
  };
  const auto method = service_.methods.find(call.method_name());
  if (call.declaring_class_protocol_name() != service_.protocol) {
    reply(fault(Fault::kNoSuchProtocol,
                fmt::format("bobbin does not support {} on this port, only {}",
                            call.declaring_class_protocol_name(), service_.protocol)));
  } else if (method == service_.methods.end()) {
    reply(fault(Fault::kNoSuchMethod, "bobbin does not support " + call.method_name()));
  } else {
    method->second(caller_, argument, reply);
  }
  return {};
}

}  // namespace bobbin::yarn
