import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;

/** `judge settle`: plays a scenario and prints its rows. README.md has the format. */
final class Scenario {
  private interface Action {
    void on(Master master) throws Exception;
  }

  private final Path file;
  private final Yarn yarn;
  private final Cluster cluster;
  private final Set<String> submitted = new HashSet<>();
  private int reports;

  private Scenario(Path file, Yarn yarn, int order) {
    this.file = file;
    this.yarn = yarn;
    cluster = new Cluster(yarn, order);
  }

  static void play(Path dir, Path file, int order) throws Exception {
    List<Line> lines = Files.readAllLines(file).stream().map(Line::new).toList();
    Configuration conf = new Folder(dir).configuration();
    if (lines.stream().anyMatch(line -> line.word(0).equals("label"))) {
      conf.setBoolean(YarnConfiguration.NODE_LABELS_ENABLED, true);
    }
    try (var yarn = new Yarn(conf)) {
      var scenario = new Scenario(file, yarn, order);
      for (int i = 0; i < lines.size(); i++) {
        try {
          scenario.step(lines.get(i));
          lines.get(i).checkAllTaken();
        } catch (IllegalArgumentException | YarnException | IOException e) {
          throw new IllegalArgumentException(file + ":" + (i + 1) + ": " + Yarn.cause(e));
        }
      }
    }
  }

  private void step(Line line) throws Exception {
    switch (line.word(0).equals("user") && !line.form().equals("user/0") ? "user" : line.form()) {
      case "/0" -> {}
      case "label/2" -> label(line);
      case "user" -> yarn.addUser(line.word(1), line.wordsFrom(2));
      case "nodes/3" -> nodes(line);
      case "submit/4", "submit/6" -> submit(line);
      case "ask/5" -> ask(line);
      case "wish/5" -> wish(line);
      case "blacklist/2" -> with(line, app -> app.blacklist(Yarn.host(node(line, 2)), true));
      case "unblacklist/2" -> with(line, app -> app.blacklist(Yarn.host(node(line, 2)), false));
      case "release/2" -> with(line, app -> app.release(line.number(2)));
      case "finish/1" -> with(line, cluster::finish);
      case "move/2" -> refusable(line, app -> yarn.move(app.app, line.word(2)));
      case "priority/2" -> refusable(line, app -> yarn.prioritize(app.app, line.number(2)));
      case "reload/1" -> reload(file.resolveSibling(line.word(1)));
      case "headroom/1" -> with(line, app -> headroom(line.word(1), app));
      case "where/1" -> with(line, app -> where(line.word(1), app));
      case "beat/1" -> cluster.heartbeat(yarn.nodes.get(node(line, 1)));
      case "masters/0" -> cluster.startMasters();
      case "second/0" -> cluster.passSecond();
      case "tick/1" -> {
        for (int i = line.number(1); i > 0; i--) {
          cluster.passSecond();
          cluster.settle();
        }
      }
      case "show/0" -> report();
      case "settle/0" -> {
        cluster.settle();
        report();
      }
      default -> throw line.unreadable();
    }
  }

  /** Lines about an application that was rejected or has ended do nothing. */
  private void with(Line line, Action action) throws Exception {
    String name = line.word(1);
    if (!submitted.contains(name)) throw new IllegalArgumentException("never submitted: " + name);
    if (cluster.masters.containsKey(name)) action.on(cluster.masters.get(name));
  }

  private void refusable(Line line, Action action) throws Exception {
    try {
      with(line, action);
    } catch (YarnException e) {
      System.out.println("refused\t" + line.word(1) + "\t" + Yarn.cause(e));
    }
  }

  private int node(Line line, int index) {
    int node = line.number(index);
    if (node >= yarn.nodes.size()) throw new IllegalArgumentException("no node " + node);
    return node;
  }

  private void label(Line line) throws IOException {
    if (!yarn.nodes.isEmpty()) throw new IllegalArgumentException("labels come before nodes");
    yarn.addLabel(line.word(1), line.either(2, "exclusive", "shared"));
  }

  private void nodes(Line line) throws IOException {
    String rack = line.take("rack");
    String label = line.take("label");
    Resource size = line.size(2);
    for (int i = line.number(1); i > 0; i--) {
      yarn.addNode(size, rack == null ? 0 : Integer.parseUnsignedInt(rack), label);
    }
  }

  private void submit(Line line) throws Exception {
    String name = line.word(1);
    if (!submitted.add(name)) throw new IllegalArgumentException("submitted twice: " + name);
    String label = line.take("label");
    Resource master = line.form().equals("submit/6") ? line.size(5) : null;
    try {
      var app = yarn.submit(line.word(2), line.word(3), line.number(4), master, label);
      cluster.masters.put(name, new Master(yarn, app));
    } catch (YarnException e) {
      System.out.println("rejected\t" + name + "\t" + Yarn.cause(e));
    }
  }

  private void ask(Line line) throws Exception {
    String label = line.take("label");
    boolean strict = line.take("strict") != null;
    Resource size = line.size(4);
    with(line, app -> app.ask(line.number(2), line.number(3), size, label, strict));
  }

  private void wish(Line line) throws Exception {
    String place =
        line.either(3, "node", "rack") ? Yarn.host(node(line, 4)) : Yarn.rack(line.number(4));
    boolean strict = line.take("strict") != null;
    with(line, app -> app.wish(line.number(2), place, line.number(5), strict));
  }

  private void reload(Path dir) throws IOException {
    var folder = new Folder(dir);
    try {
      cluster.reload(folder.configuration());
    } catch (Exception e) {
      System.out.println("refused\treload\t" + Yarn.cause(e));
    }
  }

  private void headroom(String name, Master app) {
    yarn.updateShares();
    Resource room = app.headroom();
    System.out.printf("headroom\t%s\t%d\t%d%n", name, room.getMemorySize(), room.getVirtualCores());
  }

  private void where(String name, Master app) {
    var hosts = yarn.nodes.stream().map(node -> node.getHostName()).toList();
    var row = new StringBuilder("where\t" + name);
    for (String host : app.hosts()) row.append('\t').append(hosts.indexOf(host));
    System.out.println(row);
  }

  private void report() {
    yarn.updateShares();
    reports++;
    cluster.masters.forEach(
        (name, app) -> System.out.println(reports + "\t" + name + "\t" + app.row()));
  }
}
