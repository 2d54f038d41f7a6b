package org.apache.hadoop.yarn.server;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.service.CompositeService;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.exceptions.YarnRuntimeException;

/**
 * Takes the place of Hadoop's class of this name, and runs the cluster in bobbin. The program is
 * the one that the system property {@code bobbin.program} names, or else {@code bobbin} on PATH.
 *
 * <p>The cluster is another process, so the methods that return Hadoop's server objects are absent.
 */
public class MiniYARNCluster extends CompositeService {
  private final int nodes;
  private final Path workDir;
  private volatile BobbinProcess bobbin;

  /** The numbers of folders have no effect: each node has one of either kind. */
  public MiniYARNCluster(String testName, int numResourceManagers, int numNodeManagers,
      int numLocalDirs, int numLogDirs, boolean enableAHS) {
    super(testName.replace("$", ""));
    if (numResourceManagers != 1) {
      throw new UnsupportedOperationException("bobbin has one ResourceManager and no high "
          + "availability, but " + numResourceManagers + " ResourceManagers were asked for");
    }
    if (enableAHS) throw noTimelineServer("enableAHS");
    nodes = numNodeManagers;
    workDir = makeWorkDir(testName.replace("$", ""));
  }

  public MiniYARNCluster(String testName, int numResourceManagers, int numNodeManagers,
      int numLocalDirs, int numLogDirs) {
    this(testName, numResourceManagers, numNodeManagers, numLocalDirs, numLogDirs, false);
  }

  public MiniYARNCluster(String testName, int numNodeManagers, int numLocalDirs, int numLogDirs,
      boolean enableAHS) {
    this(testName, 1, numNodeManagers, numLocalDirs, numLogDirs, enableAHS);
  }

  public MiniYARNCluster(String testName, int numNodeManagers, int numLocalDirs, int numLogDirs) {
    this(testName, 1, numNodeManagers, numLocalDirs, numLogDirs, false);
  }

  /** As in Hadoop, a YarnConfiguration is not copied, so it receives the cluster's addresses. */
  @Override
  public void serviceInit(Configuration conf) throws Exception {
    if (conf.getBoolean(YarnConfiguration.TIMELINE_SERVICE_ENABLED, false)) {
      throw noTimelineServer(YarnConfiguration.TIMELINE_SERVICE_ENABLED);
    }
    if (conf.getBoolean(YarnConfiguration.YARN_MINICLUSTER_FIXED_PORTS, false)) {
      throw new UnsupportedOperationException("bobbin always takes free ports, but "
          + YarnConfiguration.YARN_MINICLUSTER_FIXED_PORTS + " is set; read them from getConfig()");
    }
    // MapReduce and distributedshell then give their containers this JVM's class path.
    conf.setBoolean(YarnConfiguration.IS_MINI_YARN_CLUSTER, true);
    super.serviceInit(conf instanceof YarnConfiguration ? conf : new YarnConfiguration(conf));
  }

  /** Returns when every node has joined. Services that a subclass added start after that. */
  @Override
  protected synchronized void serviceStart() throws Exception {
    BobbinSettings settings = new BobbinSettings(getConfig(), workDir.resolve("conf"));
    bobbin = new BobbinProcess(nodes, settings.write(), workDir);
    settings.adopt(bobbin.confDir());
    super.serviceStart();
  }

  /** Kills whatever still runs. The containers' logs stay below {@link #getTestWorkDir}. */
  @Override
  protected void serviceStop() throws Exception {
    try {
      super.serviceStop();
    } finally {
      if (bobbin != null) bobbin.stop();
    }
  }

  public File getTestWorkDir() {
    return workDir.toFile();
  }

  /** Returns whether the cluster is running. It never has to wait. */
  public boolean waitForNodeManagersToConnect(long timeout)
      throws YarnException, InterruptedException {
    return bobbin != null && bobbin.isAlive();
  }

  public static String getHostname() {
    return "localhost";
  }

  public int getActiveRMIndex() {
    return 0;
  }

  public int getNumOfResourceManager() {
    return 1;
  }

  /**
   * Returns when a new server has taken over, on the same ports. Containers run on and AMs are told
   * to resync, as in Hadoop with work-preserving recovery enabled.
   */
  public synchronized void restartResourceManager(int index) throws InterruptedException {
    if (index != 0) {
      throw new ArrayIndexOutOfBoundsException("the only ResourceManager is 0, not " + index);
    }
    try {
      admin("restart");
    } catch (IOException e) {
      throw new YarnRuntimeException(e);
    }
  }

  /**
   * Runs {@code bobbin admin} on this cluster, as in {@code admin("lose", "node1")}. Hadoop's class
   * has no such method.
   *
   * @return what the command printed
   * @throws IOException with bobbin's message, if it failed
   */
  public String admin(String... arguments) throws IOException, InterruptedException {
    if (!isInState(STATE.STARTED)) throw new IllegalStateException(getName() + " is not running");
    return bobbin.admin(arguments);
  }

  private static UnsupportedOperationException noTimelineServer(String askedBy) {
    return new UnsupportedOperationException(
        "bobbin has no timeline server, but " + askedBy + " asks for one");
  }

  /** It lies where Hadoop's does, and is new each time, so that clusters may share a name. */
  private static Path makeWorkDir(String name) {
    Path parent = Paths.get(System.getProperty("test.build.data", "target/test/data"), name);
    try {
      return Files.createTempDirectory(Files.createDirectories(parent.toAbsolutePath()), "");
    } catch (IOException e) {
      throw new UncheckedIOException("cannot make a folder in " + parent, e);
    }
  }
}
