#include "tools/yarn/rest/call.h"

#include <fmt/format.h>

#include <array>
#include <ctime>

namespace bobbin::yarn::rest {
namespace {

std::string_view exception_of(int status) {
  switch (status) {
    case 400:
      return "org.apache.hadoop.yarn.webapp.BadRequestException";
    case 403:
      return "org.apache.hadoop.yarn.webapp.ForbiddenException";
    case 404:
      return "org.apache.hadoop.yarn.webapp.NotFoundException";
    case 501:
      return "java.lang.UnsupportedOperationException";
    default:
      return "javax.ws.rs.WebApplicationException";
  }
}

}  // namespace

int status_of(const Error& error) {
  if (error.code >= 400) return error.code;
  if (error.code > 0) return 500;  // an errno
  switch (fault_of(error)) {
    case Fault::kAccessControl:
      return 403;
    case Fault::kApplicationNotFound:
    case Fault::kAttemptNotFound:
    case Fault::kContainerNotFound:
      return 404;
    default:
      return 400;
  }
}

HttpResponse remote_exception(const Error& error) {
  const int status = status_of(error);
  const std::string_view name = exception_of(status);
  return json_response({{"RemoteException", Object{{"exception", name.substr(name.rfind('.') + 1)},
                                                   {"message", error.text()},
                                                   {"javaClassName", name}}}},
                       status);
}

Result<const ApplicationRecord*> named_application(const Call& call) {
  const auto key = ApplicationKey::parse(call.ids.at(0));
  if (key) return call.cluster.find(*key);
  return refusal(400, fmt::format("'{}' is not an application's id", call.ids[0]),
                 "one looks like application_1700000000000_0001");
}

Result<ContainerKey> container_key(std::string_view id) {
  if (const auto key = ContainerKey::parse(id)) return *key;
  return refusal(400, fmt::format("'{}' is not a container's id", id),
                 "one looks like container_1700000000000_0001_01_000001");
}

Status check_may_view(const Call& call, const ApplicationRecord& app) {
  if (call.cluster.may_view(call.user, app)) return {};
  return refusal(403, fmt::format("user {} may not view {}", call.user, app.key().text()),
                 call.request.user.empty()
                     ? "give its owner, or a user in its view ACL, as the parameter user.name"
                     : "ask its owner to add you to its view ACL");
}

Result<std::optional<std::int64_t>> number_parameter(const Call& call, std::string_view name) {
  const auto text = call.request.parameter(name);
  const auto number = whole_number(text.value_or(""));
  if (!text || number) return number;
  return refusal(400, fmt::format("the parameter {} is '{}', not a whole number", name, *text));
}

Result<std::string_view> choose(std::string_view what, std::string_view word,
                                const std::vector<std::string_view>& choices) {
  for (const std::string_view choice : choices) {
    if (lower_case(choice) == lower_case(word)) return choice;
  }
  return refusal(400, fmt::format("'{}' is no {}", word, what),
                 fmt::format("use one of {}", fmt::join(choices, ", ")));
}

Object resource_json(const Resource& size, const Kinds& types) {
  Array kinds;
  for (const Kind& kind : types.all()) {
    kinds.emplace_back(
        Object{{"name", kind.name},
               {"resourceType", "COUNTABLE"},
               {"units", kind.unit},
               {"value", kind.index == Resource::kCores ? vcores(size) : kind.in(size)}});
  }
  return {{"memory", size.memory_mb()},
          {"vCores", vcores(size)},
          {"resourceInformations", listed("resourceInformation", kinds)}};
}

std::string logs_link(const NodeAddress& node, const ContainerKey& container,
                      std::string_view user) {
  return fmt::format("http://{}/node/containerlogs/{}/{}", node.http.text(), container.text(),
                     percent_encode(user));
}

std::string format_time(Millis time, const char* format) {
  const std::time_t seconds = time / 1000;
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

}  // namespace bobbin::yarn::rest
