// Submitting, killing, moving and reprioritizing applications.
#include <fmt/core.h>

#include "tools/yarn/rest/bodies.h"
#include "tools/yarn/rest/routes.h"

namespace bobbin::yarn::rest {
namespace {

// By the Host that the client used, which may be the near end of a tunnel.
std::string location(const Call& call, const ApplicationKey& key, std::string_view rest = {}) {
  const auto host = find_header(call.request.headers, "Host");
  return fmt::format("{}{}/ws/v1/cluster/apps/{}{}", host ? "http://" : "", host.value_or(""),
                     key.text(), rest);
}

}  // namespace

Answer post_new_application(const Call& call) {
  Cluster& cluster = call.cluster;
  return json_response(
      {{"application-id", cluster.new_application(call.user).text()},
       {"maximum-resource-capability", resource_json(cluster.largest(), cluster.types())}});
}

Answer post_application(const Call& call) {
  Submission submission = BOBBIN_TRY(read_submission(call.request.body, call.cluster.types()));
  const ApplicationKey key = submission.key;
  BOBBIN_TRY(call.cluster.submit(call.user, std::move(submission)));
  return HttpResponse{202, {{"Location", location(call, key)}}};
}

Answer get_state(const Call& call) {
  const ApplicationRecord* app = BOBBIN_TRY(named_application(call));
  return json_response({{"state", name(app->state)}});
}

Answer put_state(const Call& call) {
  const ApplicationRecord* app = BOBBIN_TRY(named_application(call));
  const StateChange change = BOBBIN_TRY(read_state_change(call.request.body));
  if (change.state == name(app->state)) return get_state(call);
  if (change.state != name(PublicState::kKilled)) {
    return refusal(400, fmt::format("an application cannot be made '{}'", change.state),
                   "only KILLED can be asked for");
  }
  const ApplicationKey key = app->key();
  const bool ended = BOBBIN_TRY(call.cluster.kill(call.user, key, change.diagnostics));
  HttpResponse response = BOBBIN_TRY(get_state(call));
  if (!ended) {
    response.status = 202;
    response.headers.emplace_back("Location", location(call, key, "/state"));
  }
  return response;
}

Answer get_queue(const Call& call) {
  const ApplicationRecord* app = BOBBIN_TRY(named_application(call));
  return json_response({{"queue", app->queue}});
}

Answer put_queue(const Call& call) {
  const ApplicationKey key = BOBBIN_TRY(named_application(call))->key();
  const std::string queue = BOBBIN_TRY(read_queue(call.request.body));
  BOBBIN_TRY(call.cluster.move(call.user, key, queue));
  return get_queue(call);
}

Answer get_priority(const Call& call) {
  const ApplicationRecord* app = BOBBIN_TRY(named_application(call));
  return json_response({{"priority", app->priority}});
}

Answer put_priority(const Call& call) {
  const ApplicationKey key = BOBBIN_TRY(named_application(call))->key();
  const std::int32_t asked = BOBBIN_TRY(read_priority(call.request.body));
  const std::int32_t given = BOBBIN_TRY(call.cluster.prioritize(call.user, key, asked));
  return json_response({{"priority", given}});
}

}  // namespace bobbin::yarn::rest
