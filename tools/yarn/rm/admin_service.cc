// ResourceManagerAdministrationProtocol, which `yarn rmadmin` speaks.
#include "tools/yarn/proto/cluster.pb.h"
#include "tools/yarn/rm/services.h"
#include "tools/yarn/rm/wire.h"

namespace bobbin::yarn {
namespace {

// The queues, the ACLs and the limits on priority and size are all the scheduler's one reload.
Status reload(Applications& all) {
  Context& context = all.context();
  Site site = BOBBIN_TRY(Site::read(context.premises.settings));
  BOBBIN_TRY(context.premises.reload());
  BOBBIN_TRY(context.take_sizes(site));
  context.site.groups = std::move(site.groups);
  all.users().forget_groups();
  return {};
}

Status refresh_nodes(Applications& all, Exclusions& exclusions,
                     const pb::RefreshNodesRequest& request) {
  const Site site = BOBBIN_TRY(Site::read(all.context().premises.settings));
  std::optional<Duration> grace = Duration::zero();
  if (request.decommission_type() == pb::GRACEFUL) {
    grace = request.has_decommission_timeout()
                ? std::chrono::seconds(request.decommission_timeout())
                : site.decommission_grace;
    if (*grace < Duration::zero()) grace.reset();
  }
  return exclusions.refresh(site.exclude_file, grace);
}

Result<pb::CheckForDecommissioningNodesResponse> decommissioning(const Applications& all) {
  pb::CheckForDecommissioningNodesResponse response;
  for (const NodeRecord& node : all.nodes()) {
    if (node.status.state != NodeState::kDecommissioning) continue;
    put(*response.add_decommissioning_nodes(), node.address.rpc);
  }
  return response;
}

// For administrators alone. It answers once the scheduler has acted.
template <class Request, class Handle>
void add_guarded(Service& service, Applications& all, const std::string& name,
                 const Handle& handle) {
  service.add_later<Request>(
      name, [&all, name, handle](const Caller& caller, const Request& request, const Reply& reply) {
        if (const Status allowed = all.users().check_admin(caller.user, name); !allowed) {
          return reply(Error{java_class(Fault::kAccessControl) + ": " + allowed.error().text()});
        }
        all.context().premises.survey(
            [reply, result = serialized(handle(request))] { reply(result); });
      });
}

}  // namespace

Service admin_service(Applications& all, Exclusions& exclusions) {
  Service service{"org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB"};
  for (const char* name : {"refreshQueues", "refreshAdminAcls", "refreshClusterMaxPriority",
                           "refreshUserToGroupsMappings"}) {
    add_guarded<Nothing>(service, all, name, [&all](auto&) { return reload(all); });
  }
  add_guarded<pb::RefreshNodesRequest>(service, all, "refreshNodes", [&](auto& request) {
    return refresh_nodes(all, exclusions, request);
  });
  add_guarded<Nothing>(service, all, "checkForDecommissioningNodes",
                       [&all](auto&) { return decommissioning(all); });
  service.add<pb::GetGroupsForUserRequest>("getGroupsForUser", [&all](auto&, auto& request) {
    pb::GetGroupsForUserResponse response;
    for (const std::string& group : all.users().find(request.user()).groups)
      response.add_groups(group);
    return Result(response);
  });
  service.refuse({"refreshSuperUserGroupsConfiguration", "refreshServiceAcls"},
                 "it has no proxy users and no service ACLs");
  service.refuse({"updateNodeResource", "refreshNodesResources"},
                 "a node's size is set as the server starts");
  service.refuse({"addToClusterNodeLabels", "removeFromClusterNodeLabels", "replaceLabelsOnNodes"},
                 "labels come from bobbin.toml as the server starts");
  service.refuse({"mapAttributesToNodes"}, "its nodes have labels, and no attributes");
  service.refuse(
      {"deregisterSubCluster", "saveFederationQueuePolicy", "batchSaveFederationQueuePolicies",
       "listFederationQueuePolicies", "deleteFederationApplication", "getFederationSubClusters",
       "deleteFederationPoliciesByQueues"},
      "federation is out of its scope");
  return service;
}

}  // namespace bobbin::yarn
