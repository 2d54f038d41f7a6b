import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;

/**
 * What happens by itself on a real cluster: heartbeats, the clock, and AMs that start and notice
 * kills. Fair's shares are brought up to date around each step, so they are never stale.
 */
final class Cluster {
  private static final int QUIET_PASSES = 3;
  private static final int MAX_PASSES = 10_000;

  /** The live applications by name, in order of arrival. */
  final Map<String, Master> masters = new LinkedHashMap<>();
  private final Yarn yarn;
  private final Preemption preemption;
  private final int order;
  private final Random random;

  Cluster(Yarn yarn, int order) {
    this.yarn = yarn;
    this.order = order;
    preemption = new Preemption(yarn);
    random = new Random(order * 0x9E3779B97F4A7C15L);
  }

  void reload(Configuration conf) throws Exception {
    yarn.reload(conf);
    preemption.configure(conf);
  }

  void finish(Master master) {
    masters.values().remove(master);
    master.finish();
  }

  /** A preempted task is asked for again; losing the AM ends the application. */
  void passSecond() throws Exception {
    yarn.nowMs += 1000;
    preemption.runDue();
    for (Master master : List.copyOf(masters.values())) {
      if (master.wasKilled()) {
        finish(master);
      } else {
        master.askAgainForKilledTasks();
      }
    }
    yarn.updateShares();
  }

  /** Heartbeats until nothing changes; then AMs that have just started ask, and so on. */
  void settle() throws YarnException {
    var nodes = new ArrayList<>(yarn.nodes);
    int quiet = 0;
    for (int pass = 0; quiet < QUIET_PASSES || startMasters(); pass++) {
      if (pass == MAX_PASSES) throw new IllegalArgumentException("does not settle");
      if (quiet == QUIET_PASSES) quiet = 0;
      quiet++;
      if (order > 1) Collections.shuffle(nodes, random);
      for (RMNode node : nodes) {
        while (heartbeat(node)) {
          quiet = 0;
          if (order % 2 == 0) break;
        }
      }
    }
  }

  boolean startMasters() throws YarnException {
    boolean any = false;
    for (Master master : masters.values()) any |= master.start();
    if (any) yarn.updateShares();
    return any;
  }

  /** Returns whether it granted a container or changed the node's reservation. */
  boolean heartbeat(RMNode node) {
    yarn.updateShares();
    var books = yarn.scheduler().getSchedulerNode(node.getNodeID());
    Object reservation = books.getReservedContainer();
    yarn.heartbeat(node);
    boolean changed = !yarn.granted.isEmpty() || books.getReservedContainer() != reservation;
    for (Master master : masters.values()) {
      if (yarn.granted.remove(master.id())) master.collectGrants();
    }
    if (changed) yarn.updateShares();
    return changed;
  }
}
