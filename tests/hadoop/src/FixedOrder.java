import java.io.InputStream;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.commons.ClassRemapper;
import org.objectweb.asm.commons.SimpleRemapper;

/**
 * Where Hadoop takes whatever a hash table or a heap gives it first, this makes it take things in
 * the order of their ids. A few classes are loaded with one kind of collection exchanged for an
 * ordered one; their code, and so every rule, is unchanged. README.md lists the effects.
 */
final class FixedOrder {
  private record Exchange(String inClass, String collection, String ordered) {}

  private static final String PACKAGE = "org/apache/hadoop/yarn/server/resourcemanager/";
  private static final String HASH_MAP = "java/util/HashMap";
  private static final String LINKED_MAP = "java/util/LinkedHashMap";
  private static final String CONCURRENT_MAP = "java/util/concurrent/ConcurrentHashMap";
  private static final List<Exchange> EXCHANGES = List.of(
      new Exchange("scheduler/ClusterNodeTracker", HASH_MAP, LINKED_MAP),
      new Exchange("scheduler/SchedulerNode", HASH_MAP, LINKED_MAP),
      new Exchange("scheduler/SchedulerApplicationAttempt", HASH_MAP, "java/util/TreeMap"),
      new Exchange("scheduler/AppSchedulingInfo", CONCURRENT_MAP,
          "java/util/concurrent/ConcurrentSkipListMap"),
      new Exchange("scheduler/placement/LocalityAppPlacementAllocator", CONCURRENT_MAP,
          "FixedOrder$Places"),
      new Exchange("scheduler/capacity/AbstractParentQueue", HASH_MAP, LINKED_MAP),
      new Exchange("monitor/capacity/ProportionalCapacityPreemptionPolicy", "java/util/HashSet",
          "java/util/LinkedHashSet"),
      new Exchange("monitor/capacity/AbstractPreemptableResourceCalculator",
          "java/util/PriorityQueue", "FixedOrder$Siblings"));

  private FixedOrder() {}

  /** Must run before any of those classes is used. */
  static void install() throws Exception {
    ClassLoader loader = FixedOrder.class.getClassLoader();
    var define = ClassLoader.class.getDeclaredMethod(
        "defineClass", String.class, byte[].class, int.class, int.class);
    define.setAccessible(true);
    for (Exchange exchange : EXCHANGES) {
      var writer = new ClassWriter(0);
      try (InputStream in = loader.getResourceAsStream(PACKAGE + exchange.inClass + ".class")) {
        var remapper = new SimpleRemapper(exchange.collection, exchange.ordered);
        new ClassReader(in).accept(new ClassRemapper(writer, remapper), 0);
      }
      byte[] code = writer.toByteArray();
      define.invoke(loader, null, code, 0, code.length);
    }
  }

  /** An ask's requests by place: nodes, then racks, then `*`. */
  public static final class Places<V> extends ConcurrentSkipListMap<String, V> {
    private static final long serialVersionUID = 1;

    public Places() {
      super(Comparator.comparing((String place) -> "1/*".indexOf(place.charAt(0)))
          .thenComparing(Comparator.naturalOrder()));
    }
  }

  /** The preemption monitor's copies of sibling queues. Equals keep their parent's order. */
  public static final class Siblings<Q> extends PriorityQueue<Q> {
    private static final long serialVersionUID = 1;

    public Siblings(int capacity, Comparator<Q> byNeed) {
      super(capacity, byNeed.thenComparing(Siblings::position));
    }

    @Override public Iterator<Q> iterator() {
      return stream().sorted(Comparator.comparing(Siblings::position)).iterator();
    }

    private static int position(Object queue) {
      try {
        Object parent = FieldUtils.readField(queue, "parent", true);
        return ((List<?>) FieldUtils.readField(parent, "children", true)).indexOf(queue);
      } catch (IllegalAccessException e) {
        throw new IllegalStateException(e);
      }
    }
  }
}
