#include "tools/server/admin.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "tools/server/log.h"
#include "tools/server/queue_report.h"

namespace bobbin {

bool is_administrator(const Rules& rules, const Person& user, QueueId queue) {
  return rules.administers(user, queue) && !rules.administers(Person{user.id}, queue);
}

Status authorize(const Rules& rules, const Person& caller, std::string_view action, QueueId queue,
                 std::optional<UserId> owner) {
  if (caller.id.value == ::geteuid() || caller.id == owner ||
      is_administrator(rules, caller, queue)) {
    return {};
  }
  return Error{fmt::format("the user {} may not {}", caller.name, action),
               fmt::format("ask {}the server's user or an administrator of {}",
                           owner ? "its owner, " : "", rules.queues()[queue].path)};
}

Result<QueueId> move_with_label(Scheduler& scheduler, const control::JobInfo& job,
                                const std::string& queue) {
  if (queue.empty()) return Error{"the queue's name is empty", "'bobbin queues' lists them"};
  const Placement target =
      BOBBIN_TRY(scheduler.rules().move({scheduler.owner_of(job.id), queue, job.name, job.priority},
                                        scheduler.queue_of(job.id), scheduler));
  if (const auto label = target.rules->label_for(target.queue, job.label); !label) {
    return Error{label.error().what, "a job keeps its label, so choose a queue that may use it"};
  }
  return scheduler.move(job.id, queue);
}

Result<control::Reloaded> Admin::reload(UserId caller) {
  BOBBIN_TRY(authorize(scheduler_.rules(), people_.find(caller), "reload the queues"));
  const control::Queues before = report_queues(scheduler_.rules(), scheduler_.cluster());
  Configuration next = BOBBIN_TRY(configuration_.reread({scheduler_.rules(), scheduler_}));
  BOBBIN_TRY(scheduler_.reconfigure(next.rules()));
  configuration_ = std::move(next);
  people_.forget();

  control::Reloaded reloaded{.folder = configuration_.settings().flags.conf,
                             .policy = before.policy,
                             .needs_restart = configuration_.needs_restart(),
                             .warnings = configuration_.warnings()};
  compare_queues(before, report_queues(scheduler_.rules(), scheduler_.cluster()), reloaded);
  log_info("the queues were reloaded");
  for (const std::string& warning : reloaded.warnings) log_warning(printable(warning));
  return reloaded;
}

Result<std::vector<NodeId>> Admin::set_drained(UserId caller, const control::SetDrained& call) {
  BOBBIN_TRY(authorize(scheduler_.rules(), people_.find(caller), "drain or restore nodes"));
  return drains_.set(call.nodes, call.drained);
}

Status Admin::check_disruption(UserId caller) {
  return authorize(scheduler_.rules(), people_.find(caller), "disrupt nodes or containers");
}

Result<control::JobInfo> Admin::job_to_change(UserId caller, AppId id) {
  control::JobInfo job = BOBBIN_TRY(jobs_.unended(id));
  BOBBIN_TRY(authorize(scheduler_.rules(), people_.find(caller),
                       fmt::format("change job {}", id.value), scheduler_.queue_of(id),
                       scheduler_.owner_of(id).id));
  return job;
}

Result<std::string> Admin::move(UserId caller, const control::MoveJob& call) {
  const control::JobInfo job = BOBBIN_TRY(job_to_change(caller, call.job));
  const QueueId queue = BOBBIN_TRY(move_with_label(scheduler_, job, call.queue));
  jobs_.moved(call.job, job.priority);
  const std::string& path = scheduler_.rules().queues()[queue].path;
  log_info(printable(fmt::format("job {} was moved to {}", call.job.value, path)));
  if (job.priority == 0) return std::string();
  return remark_on_priority({scheduler_.rules().shared_from_this(), queue, job.priority},
                            job.priority);
}

Result<std::string> Admin::set_priority(UserId caller, const control::SetPriority& call) {
  BOBBIN_TRY(job_to_change(caller, call.job));
  const std::int32_t priority = BOBBIN_TRY(scheduler_.set_priority(call.job, call.priority));
  jobs_.moved(call.job, priority);
  return remark_on_priority(
      {scheduler_.rules().shared_from_this(), scheduler_.queue_of(call.job), priority},
      call.priority);
}

}  // namespace bobbin
