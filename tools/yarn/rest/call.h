// One request as a route sees it, how a route fails, and what several routes look up.
#pragma once

#include "tools/yarn/rest/json.h"
#include "tools/yarn/rm/cluster.h"

namespace bobbin::yarn::rest {

// The release whose API this is, for clients that choose their requests by it.
inline constexpr const char* kHadoopVersion = "3.4.2";

struct Call {
  Cluster& cluster;
  HttpRequest request;
  std::string user;              // as claimed, and on a shared server checked
  NodeId node;                   // whose server it came to, unless that is the ResourceManager's
  std::vector<std::string> ids;  // what stands for each * of the route
};

using Answer = Result<HttpResponse>;

// An Error that is answered with `status`. One of the Cluster's gets its status from its Fault.
inline Error refusal(int status, std::string what, std::string remedy = {}) {
  return {std::move(what), std::move(remedy), status};
}
int status_of(const Error& error);
// With Hadoop's RemoteException as its body.
HttpResponse remote_exception(const Error& error);

// The application whose id is the route's first.
Result<const ApplicationRecord*> named_application(const Call& call);
Result<ContainerKey> container_key(std::string_view id);
Status check_may_view(const Call& call, const ApplicationRecord& app);

// Nothing if the parameter is absent.
Result<std::optional<std::int64_t>> number_parameter(const Call& call, std::string_view name);
// The one of `choices` that `word` is, in any case. `what` names the word in the Error.
Result<std::string_view> choose(std::string_view what, std::string_view word,
                                const std::vector<std::string_view>& choices);

// Part of a core counts as one.
inline std::int64_t vcores(const Resource& size) {
  return (size.millicores() + kMilli - 1) / kMilli;
}
// Hadoop's ResourceInfo.
Object resource_json(const Resource& size, const Kinds& types);

// The page of a container's logs.
std::string logs_link(const NodeAddress& node, const ContainerKey& container,
                      std::string_view user);
// In UTC, by strftime's `format`.
std::string format_time(Millis time, const char* format);

}  // namespace bobbin::yarn::rest
