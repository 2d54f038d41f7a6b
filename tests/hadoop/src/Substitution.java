import java.io.InputStream;
import java.util.Map;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.commons.ClassRemapper;
import org.objectweb.asm.commons.SimpleRemapper;

/** Loads one of Hadoop's classes so that it uses other classes in place of some that it names. */
final class Substitution {
  private Substitution() {}

  /** Names have slashes. It throws if the class has been loaded already. */
  static void load(String name, Map<String, String> substitutes) throws Exception {
    ClassLoader loader = Substitution.class.getClassLoader();
    var writer = new ClassWriter(0);
    try (InputStream in = loader.getResourceAsStream(name + ".class")) {
      new ClassReader(in).accept(new ClassRemapper(writer, new SimpleRemapper(substitutes)), 0);
    }
    byte[] code = writer.toByteArray();
    var define = ClassLoader.class.getDeclaredMethod(
        "defineClass", String.class, byte[].class, int.class, int.class);
    define.setAccessible(true);
    define.invoke(loader, null, code, 0, code.length);
  }
}
