import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.exceptions.ResourceNotFoundException;

/** One line of a scenario: words, and then options that its command takes out one by one. */
final class Line {
  private final String text;
  private final List<String> words = new ArrayList<>();
  private final Map<String, String> options = new LinkedHashMap<>();

  Line(String line) {
    text = line.replaceFirst("#.*", "").trim();
    for (String word : text.split("\\s+")) {
      int equals = word.indexOf('=');
      if (equals > 0) {
        options.put(word.substring(0, equals), word.substring(equals + 1));
      } else if (word.equals("strict") && words.size() > 5) {
        options.put(word, "");
      } else {
        words.add(word);
      }
    }
  }

  /** The command and how many words follow it, as in "ask/5". */
  String form() {
    return words.get(0) + "/" + (words.size() - 1);
  }

  String word(int index) {
    return words.get(index);
  }

  List<String> wordsFrom(int index) {
    return words.subList(index, words.size());
  }

  int number(int index) {
    return Integer.parseUnsignedInt(word(index));
  }

  /** Whether the word is `yes`, given that it must be that or `no`. */
  boolean either(int index, String yes, String no) {
    if (!word(index).equals(yes) && !word(index).equals(no)) throw unreadable();
    return word(index).equals(yes);
  }

  /** Null if it is absent. */
  String take(String option) {
    return options.remove(option);
  }

  /** MB and vcores at `index`. Takes all options that are left, as named resources. */
  Resource size(int index) {
    var size = Resource.newInstance(number(index), number(index + 1));
    try {
      options.forEach((name, amount) -> size.setResourceValue(name, Long.parseLong(amount)));
    } catch (ResourceNotFoundException e) {
      throw new IllegalArgumentException(e);
    }
    options.clear();
    return size;
  }

  void checkAllTaken() {
    if (!options.isEmpty()) throw unreadable();
  }

  IllegalArgumentException unreadable() {
    return new IllegalArgumentException("cannot read: " + text);
  }
}
