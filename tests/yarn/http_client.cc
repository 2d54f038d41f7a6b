#include "tests/yarn/http_client.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>
#include <csignal>

#include "tests/support/process.h"

namespace bobbin::yarn {
namespace {

// The same, for a condition that the readiness of `socket` may change.
void run_watching(EventLoop& loop, int socket, std::uint32_t events,
                  const std::function<bool()>& condition) {
  const Result<Watch> watch = Watch::create(loop, socket, events, [](std::uint32_t) {});
  yarn::run_until(loop, condition);
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Got& got) {
  return stream << got.status << " " << got.body;
}

void run_until(EventLoop& loop, const std::function<bool()>& condition) {
  const Instant deadline = now() + testing::kPatience;
  while (!condition()) {
    ASSERT_LT(now(), deadline) << "it did not happen in time";
    loop.run_once(deadline);
  }
}

HttpClient::HttpClient(EventLoop& loop, const Address& server)
    : loop_(loop), socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  std::signal(SIGPIPE, SIG_IGN);  // as the server does
  sockaddr_in to{.sin_family = AF_INET, .sin_port = htons(server.port)};
  ::inet_pton(AF_INET, server.host.c_str(), &to.sin_addr);
  BOBBIN_CHECK(::connect(socket_.get(), reinterpret_cast<sockaddr*>(&to), sizeof to) == 0);
}

void HttpClient::send(std::string_view bytes) {
  run_watching(loop_, socket_.get(), EPOLLOUT, [&] {
    const ssize_t count = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (count < 0) return errno != EAGAIN;
    bytes.remove_prefix(count);
    return bytes.empty();
  });
}

void HttpClient::fill() {
  std::array<char, 1 << 16> bytes;
  const ssize_t count = ::recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (count > 0) input_.append(bytes.data(), count);
  if (count == 0 || (count < 0 && errno != EAGAIN)) ended_ = true;
}

Got HttpClient::receive(bool to_head) {
  using enum HttpParser::Kind;
  const auto parser = HttpParser::create(to_head ? kResponseToHead : kResponse, 1 << 16);
  run_watching(loop_, socket_.get(), EPOLLIN, [&] {
    fill();
    const Status fed = parser->feed(input_);
    EXPECT_TRUE(fed) << fed.error().what;
    if (ended_) static_cast<void>(parser->finish());
    return !fed || ended_ || parser->message.complete;
  });
  return {parser->message};
}

std::string HttpClient::request(std::string_view method, std::string_view target,
                                std::string_view headers, std::string_view body) {
  return fmt::format("{} {} HTTP/1.1\r\nHost: localhost:8088\r\nContent-Length: {}\r\n{}\r\n{}",
                     method, target, body.size(), headers, body);
}

Got HttpClient::ask(std::string_view method, std::string_view target, std::string_view headers,
                    std::string_view body) {
  send(request(method, target, headers, body));
  return receive(method == "HEAD");
}

std::string HttpClient::rest() {
  run_watching(loop_, socket_.get(), EPOLLIN, [&] {
    fill();
    return ended_;
  });
  return std::exchange(input_, {});
}

}  // namespace bobbin::yarn
