import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.RMServerUtils;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.*;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.*;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerImpl;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ContainerUpdates;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.*;

/** One application's AM. If it needs a container, it keeps what it has to say until it starts. */
final class Master {
  private record Wish(int count, boolean strict) {}

  /** What it wants at one request priority. */
  private static final class Ask {
    Resource size;
    String label;
    boolean strict;
    int outstanding;
    boolean unsent;
    final Map<String, Wish> unsentWishes = new LinkedHashMap<>();
  }

  final RMApp app;
  private final Yarn yarn;
  private final RMAppAttemptImpl attempt;
  private final List<Container> tasks = new ArrayList<>(); // oldest first
  private final Map<Integer, Ask> asks = new TreeMap<>();
  private final Set<String> blacklist = new TreeSet<>();
  private boolean started;
  private int preempted;

  Master(Yarn yarn, RMApp app) {
    this.yarn = yarn;
    this.app = app;
    attempt = (RMAppAttemptImpl) app.getCurrentAppAttempt();
    started = app.getApplicationSubmissionContext().getUnmanagedAM();
    if (!started) {
      var own = ResourceRequest.clone(app.getAMResourceRequests().get(0));
      yarn.allocate(id(), List.of(own), List.of());
    }
  }

  ApplicationAttemptId id() {
    return attempt.getAppAttemptId();
  }

  /** A null `label` means the application's, and failing that the queue's. */
  void ask(int priority, int count, Resource size, String label, boolean strict)
      throws YarnException {
    Ask ask = asks.computeIfAbsent(priority, p -> new Ask());
    ask.size = size;
    ask.label =
        label != null ? label : app.getApplicationSubmissionContext().getNodeLabelExpression();
    ask.strict = strict;
    ask.outstanding = count;
    ask.unsent = true;
    sendAsks();
  }

  void wish(int priority, String place, int count, boolean strict) throws YarnException {
    Ask ask = asks.get(priority);
    if (ask == null) throw new IllegalArgumentException("no ask at priority " + priority);
    ask.unsentWishes.put(place, new Wish(count, strict));
    sendAsks();
  }

  void blacklist(String host, boolean listed) {
    if (listed) {
      blacklist.add(host);
    } else {
      blacklist.remove(host);
    }
    if (started) sendBlacklist(listed ? List.of() : List.of(host));
  }

  void release(int count) {
    var oldest = tasks.subList(0, Math.min(count, tasks.size()));
    yarn.allocate(id(), List.of(), oldest.stream().map(Container::getId).toList());
    oldest.clear();
  }

  void finish() {
    yarn.send(new AppAttemptRemovedSchedulerEvent(id(), RMAppAttemptState.FINISHED, false));
    yarn.send(new AppRemovedSchedulerEvent(id().getApplicationId(), RMAppState.FINISHED));
  }

  /** Returns whether it has just started, which it does once it has its container. */
  boolean start() throws YarnException {
    if (started || attempt.getMasterContainer() == null) return false;
    started = true;
    sendBlacklist(List.of());
    sendAsks();
    return true;
  }

  void collectGrants() {
    for (Container container : yarn.allocate(id(), List.of(), List.of())) {
      if (started) {
        tasks.add(container);
        askOf(container).outstanding--;
      } else {
        attempt.setMasterContainer(container);
        ((RMContainerImpl) yarn.scheduler().getRMContainer(container.getId())).setAMContainer(true);
      }
    }
  }

  boolean wasKilled() {
    return attempt.getMasterContainer() != null && isGone(attempt.getMasterContainer());
  }

  void askAgainForKilledTasks() throws YarnException {
    for (Container task : tasks.stream().filter(this::isGone).toList()) {
      tasks.remove(task);
      preempted++;
      askOf(task).outstanding++;
      askOf(task).unsent = true;
    }
    sendAsks();
  }

  List<String> hosts() {
    return tasks.stream().map(task -> task.getNodeId().getHost()).toList();
  }

  Resource headroom() {
    return books().getHeadroom();
  }

  /** All of a row but its number and the application's name. */
  String row() {
    Resource held = books().getAppAttemptResourceUsage().getAllUsed();
    return String.format("%s\t%s\t%d\t%d\t%d\t%d\t%d\t%d", yarn.queueOf(id()), app.getUser(),
        books().getLiveContainers().size(), held.getMemorySize(), held.getVirtualCores(),
        asks.values().stream().mapToInt(ask -> ask.outstanding).sum(),
        books().getReservedContainers().size(), preempted);
  }

  private SchedulerApplicationAttempt books() {
    return yarn.scheduler().getApplicationAttempt(id());
  }

  private Ask askOf(Container task) {
    return asks.get(task.getPriority().getPriority());
  }

  private boolean isGone(Container container) {
    return yarn.scheduler().getRMContainer(container.getId()) == null;
  }

  private void sendBlacklist(List<String> removals) {
    yarn.scheduler().allocate(id(), List.of(), null, List.of(), List.copyOf(blacklist), removals,
        new ContainerUpdates());
  }

  private void sendAsks() throws YarnException {
    if (!started) return;
    var requests = new ArrayList<ResourceRequest>();
    asks.forEach((number, ask) -> {
      var priority = Priority.newInstance(number);
      if (ask.unsent) {
        requests.add(ResourceRequest.newInstance(
            priority, ResourceRequest.ANY, ask.size, ask.outstanding, !ask.strict, ask.label));
      }
      ask.unsentWishes.forEach((place, wish) -> requests.add(
          ResourceRequest.newInstance(priority, place, ask.size, wish.count, !wish.strict, null)));
      ask.unsent = false;
      ask.unsentWishes.clear();
    });
    if (requests.isEmpty()) return;
    var scheduler = yarn.scheduler();
    String queue = yarn.queueOf(id());
    RMServerUtils.normalizeAndValidateRequests(requests,
        scheduler.getMaximumResourceCapability(queue), queue, scheduler, yarn.getRMContext(),
        YarnConfiguration.areNodeLabelsEnabled(yarn.getConfig()));
    yarn.allocate(id(), requests, List.of());
  }
}
