// ApplicationClientProtocol's methods about applications, attempts and containers.
#include <fmt/core.h>

#include <algorithm>

#include "scheduler/policy/hadoop/values.h"
#include "tools/yarn/rm/reports.h"
#include "tools/yarn/rm/services.h"

namespace bobbin::yarn {
namespace {

// Of a lifetime or an interval, so that adding it to a time cannot overflow.
constexpr std::int64_t kCenturySeconds = 100LL * 365 * 24 * 3600;

// The protocol wraps a refusal in a YarnException.
template <class T>
Result<T> wrapped(Result<T> result) {
  if (result || fault_of(result.error()) != Fault::kAccessControl) return result;
  return Error{"java.security.AccessControlException: " + result.error().what};
}

Result<Submission> submission_of(const pb::ApplicationSubmissionContext& given,
                                 const Kinds& types) {
  if (given.has_reservation_id()) {
    return fault(Fault::kFeatureNotEnabled, "bobbin does not support reservations");
  }
  Submission submission{.key = key_of(given.application_id()),
                        .name = given.application_name(),
                        .queue = given.queue(),
                        .type = given.application_type(),
                        .tags = {given.application_tags().begin(), given.application_tags().end()},
                        .unmanaged = given.unmanaged_am(),
                        .max_attempts = given.max_app_attempts(),
                        .keep_containers = given.keep_containers_across_application_attempts()};
  submission.launch = BOBBIN_TRY(spec_of(given.am_container_spec()));
  submission.failures_lapse = std::chrono::milliseconds(std::clamp<std::int64_t>(
      given.attempt_failures_validity_interval(), 0, kCenturySeconds * 1000));
  if (given.has_priority()) submission.priority = given.priority().priority();
  if (given.has_node_label_expression()) submission.label = given.node_label_expression();
  for (const auto& timeout : given.application_timeouts()) {
    submission.lifetime =
        std::chrono::seconds(std::clamp<std::int64_t>(timeout.timeout(), 0, kCenturySeconds));
  }
  for (const auto& list : given.am_container_spec().application_acls()) {
    (list.access_type() == pb::APPACCESS_VIEW_APP ? submission.view_acl : submission.modify_acl) =
        list.acl();
  }
  if (submission.unmanaged) return submission;

  const pb::Resource* size = given.has_resource() ? &given.resource() : nullptr;
  for (const pb::ResourceRequest& request : given.am_container_resource_request()) {
    if (!request.relax_locality()) {
      return fault(Fault::kFeatureNotEnabled, "bobbin does not support strict locality for an AM",
                   "give its nodes a label, and ask for that");
    }
    if (request.resource_name() != "*") continue;
    size = &request.capability();
    if (request.has_node_label_expression()) {
      submission.master_label = request.node_label_expression();
    }
  }
  if (size == nullptr) {
    return fault(Fault::kInvalidResourceRequest,
                 "Invalid resource request, no resources requested for the AM");
  }
  submission.size = BOBBIN_TRY(size_of(*size, types));
  return submission;
}

bool matches(const pb::GetApplicationsRequest& filter, const ApplicationRecord& app) {
  const auto allows = [](const auto& list, auto test) {
    return list.empty() || std::any_of(list.begin(), list.end(), test);
  };
  const Submission& asked = app.submission;
  const std::string type = hadoop::lower_case(asked.type);
  return allows(filter.application_types(),
                [&](const std::string& one) { return hadoop::lower_case(one) == type; }) &&
         allows(filter.application_states(),
                [&](int one) { return one == static_cast<int>(app.state); }) &&
         allows(filter.users(), [&](const std::string& one) { return one == app.user; }) &&
         allows(filter.queues(),
                [&](const std::string& one) { return is_within(app.queue, one); }) &&
         allows(filter.application_tags(),
                [&](const std::string& one) {
                  return asked.tags.contains(hadoop::lower_case(one));
                }) &&
         (!filter.has_name() || filter.name() == asked.name) &&
         app.submitted >= filter.start_begin() && app.finished >= filter.finish_begin() &&
         (!filter.has_start_end() || app.submitted <= filter.start_end()) &&
         (!filter.has_finish_end() || app.finished <= filter.finish_end());
}

class Desk {
 public:
  Desk(Applications& all, const Caller& caller) : all_(all), user_(caller.user) {}

  Result<pb::GetNewApplicationResponse> take(const Nothing& /*request*/) {
    pb::GetNewApplicationResponse response;
    put(*response.mutable_application_id(), all_.new_application(user_));
    put(*response.mutable_maximum_capability(), all_.largest(), all_.types());
    return response;
  }

  Status take(const pb::SubmitApplicationRequest& request) {
    return all_.submit(
        user_, BOBBIN_TRY(submission_of(request.application_submission_context(), all_.types())));
  }

  Result<pb::GetApplicationReportResponse> take(const pb::GetApplicationReportRequest& request) {
    const ApplicationRecord* app = BOBBIN_TRY(all_.find(key_of(request.application_id())));
    pb::GetApplicationReportResponse response;
    put(*response.mutable_application_report(), *app, all_, user_);
    return response;
  }

  Result<pb::GetApplicationsResponse> take(const pb::GetApplicationsRequest& request) {
    pb::GetApplicationsResponse response;
    for (const ApplicationRecord* app : all_.applications()) {
      if (request.has_limit() && response.applications_size() >= request.limit()) break;
      if (!matches(request, *app) || (request.scope() == pb::OWN && app->user != user_) ||
          (request.scope() == pb::VIEWABLE && !all_.may_view(user_, *app))) {
        continue;
      }
      put(*response.add_applications(), *app, all_, user_);
    }
    return response;
  }

  Result<pb::KillApplicationResponse> take(const pb::KillApplicationRequest& request) {
    pb::KillApplicationResponse response;
    response.set_is_kill_completed(BOBBIN_TRY(
        wrapped(all_.kill(user_, key_of(request.application_id()), request.diagnostics()))));
    return response;
  }

  Status take(const pb::MoveApplicationAcrossQueuesRequest& request) {
    return wrapped(all_.move(user_, key_of(request.application_id()), request.target_queue()));
  }

  Result<pb::UpdateApplicationPriorityResponse> take(
      const pb::UpdateApplicationPriorityRequest& request) {
    const std::int32_t priority = BOBBIN_TRY(wrapped(all_.prioritize(
        user_, key_of(request.application_id()), request.application_priority().priority())));
    pb::UpdateApplicationPriorityResponse response;
    response.mutable_application_priority()->set_priority(priority);
    return response;
  }

  Result<pb::UpdateApplicationTimeoutsResponse> take(
      const pb::UpdateApplicationTimeoutsRequest& request) {
    Application* app = BOBBIN_TRY(to_change(key_of(request.application_id())));
    if (request.application_timeouts().empty()) return Error{"no timeout is given"};
    const Millis time = BOBBIN_TRY(parse_iso_time(request.application_timeouts(0).expire_time()));
    if (time < wall_clock()) return Error{fmt::format("{} is in the past", iso_time(time))};
    if (!app->decided()) app->expire_at(time);
    pb::UpdateApplicationTimeoutsResponse response;
    *response.add_application_timeouts() = request.application_timeouts(0);
    return response;
  }

  Status take(const pb::FailApplicationAttemptRequest& request) {
    const AttemptKey key = key_of(request.application_attempt_id());
    Application* app = BOBBIN_TRY(to_change(key.application));
    if (BOBBIN_TRY(attempt(key))->finished != 0) return {};
    return app->fail_attempt("Attempt failed by user.");
  }

  Status take(const pb::SignalContainerRequest& request) {
    const ContainerKey key = key_of(request.container_id());
    Application* app = BOBBIN_TRY(to_change(key.attempt.application));
    return app->signal(key, signal_of(request.command()));
  }

  Result<pb::GetApplicationAttemptReportResponse> take(
      const pb::GetApplicationAttemptReportRequest& request) {
    const AttemptRecord* found = BOBBIN_TRY(attempt(key_of(request.application_attempt_id())));
    pb::GetApplicationAttemptReportResponse response;
    put(*response.mutable_application_attempt_report(), *found, all_.context());
    return response;
  }

  Result<pb::GetApplicationAttemptsResponse> take(
      const pb::GetApplicationAttemptsRequest& request) {
    const ApplicationRecord* app = BOBBIN_TRY(to_view(key_of(request.application_id())));
    pb::GetApplicationAttemptsResponse response;
    for (const AttemptRecord& each : app->attempts) {
      put(*response.add_application_attempts(), each, all_.context());
    }
    return response;
  }

  // As in YARN without a timeline service, these two know only containers that have not ended.
  Result<pb::GetContainerReportResponse> take(const pb::GetContainerReportRequest& request) {
    const ContainerKey key = key_of(request.container_id());
    BOBBIN_TRY(attempt(key.attempt));
    const ApplicationRecord& app = **all_.find(key.attempt.application);
    const auto found = app.containers.find(key);
    if (found == app.containers.end() || found->second.ended()) {
      return fault(Fault::kContainerNotFound,
                   fmt::format("Container with id '{}' doesn't exist in RM.", key.text()));
    }
    pb::GetContainerReportResponse response;
    put(*response.mutable_container_report(), found->second, app.user, all_.context());
    return response;
  }

  Result<pb::GetContainersResponse> take(const pb::GetContainersRequest& request) {
    const AttemptKey key = key_of(request.application_attempt_id());
    BOBBIN_TRY(attempt(key));
    const ApplicationRecord& app = **all_.find(key.application);
    pb::GetContainersResponse response;
    if (key != app.attempts.back().key) return response;  // what it left is the latest one's now
    for (const auto& [id, container] : app.containers) {
      if (!container.ended()) put(*response.add_containers(), container, app.user, all_.context());
    }
    return response;
  }

 private:
  Result<Application*> to_change(const ApplicationKey& key) {
    return wrapped(all_.to_change(user_, key));
  }

  Result<const ApplicationRecord*> to_view(const ApplicationKey& key) {
    const ApplicationRecord* app = BOBBIN_TRY(all_.find(key));
    if (all_.may_view(user_, *app)) return app;
    return Error{fmt::format("User {} does not have privilege to see {}", user_, key.text())};
  }

  Result<const AttemptRecord*> attempt(const AttemptKey& key) {
    const ApplicationRecord* app = BOBBIN_TRY(to_view(key.application));
    if (key.number >= 1 && key.number <= app->attempts.size())
      return &app->attempts[key.number - 1];
    return fault(Fault::kAttemptNotFound,
                 fmt::format("ApplicationAttempt with id '{}' doesn't exist in RM.", key.text()));
  }

  Applications& all_;
  const std::string& user_;
};

// A submitter polls the report, and learns from it why its application waits.
void add_report(Service& service, Applications& all) {
  using Request = pb::GetApplicationReportRequest;
  service.add_later<Request>(
      "getApplicationReport",
      [&all](const Caller& caller, const Request& request, const Reply& reply) {
        auto answer = [&all, caller, request, reply] {
          reply(serialized(Desk(all, caller).take(request)));
        };
        const auto app = all.get(key_of(request.application_id()));
        if (!app || !(*app)->awaits_master()) return answer();
        (*app)->refresh();
        // Its answer comes after that of refresh().
        all.context().scheduler().explain((*app)->id(), [answer](const std::string&) { answer(); });
      });
}

}  // namespace

Service client_service(Applications& all) {
  Service service{"org.apache.hadoop.yarn.api.ApplicationClientProtocolPB"};
  const auto take = [&all](const Caller& caller, const auto& request) {
    return Desk(all, caller).take(request);
  };
  service.add<Nothing>("getNewApplication", take);
  service.add<pb::SubmitApplicationRequest>("submitApplication", take);
  add_report(service, all);
  add_fresh<pb::GetApplicationsRequest>(service, all, "getApplications", take);
  service.add<pb::KillApplicationRequest>("forceKillApplication", take);
  service.add<pb::MoveApplicationAcrossQueuesRequest>("moveApplicationAcrossQueues", take);
  service.add<pb::UpdateApplicationPriorityRequest>("updateApplicationPriority", take);
  service.add<pb::UpdateApplicationTimeoutsRequest>("updateApplicationTimeouts", take);
  service.add<pb::FailApplicationAttemptRequest>("failApplicationAttempt", take);
  service.add<pb::SignalContainerRequest>("signalToContainer", take);
  service.add<pb::GetApplicationAttemptReportRequest>("getApplicationAttemptReport", take);
  service.add<pb::GetApplicationAttemptsRequest>("getApplicationAttempts", take);
  service.add<pb::GetContainerReportRequest>("getContainerReport", take);
  service.add<pb::GetContainersRequest>("getContainers", take);
  add_cluster_methods(service, all);
  service.refuse({"getDelegationToken", "renewDelegationToken", "cancelDelegationToken"},
                 "Kerberos is out of its scope", Fault::kIo);
  service.refuse({"getNewReservation", "submitReservation", "updateReservation",
                  "deleteReservation", "listReservations"},
                 "it has no reservation system");
  service.refuse({"getResourceProfiles", "getResourceProfile"}, "it has no resource profiles");
  service.refuse({"getClusterNodeAttributes", "getAttributesToNodes", "getNodesToAttributes"},
                 "its nodes have labels, and no attributes");
  return service;
}

}  // namespace bobbin::yarn
