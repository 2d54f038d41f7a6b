#include "scheduler/policy/hadoop/xml.h"

#include <fmt/core.h>
#include <libxml/entities.h>
#include <libxml/parser.h>
#include <sys/stat.h>

#include <memory>

#include "core/base/fd.h"
#include "scheduler/policy/hadoop/values.h"

namespace bobbin::hadoop {
namespace {

// Of a file, and of its text once entities are expanded. A thousand queues take about a megabyte.
constexpr std::size_t kMostBytes = std::size_t{64} << 20;

// Without NOENT, DTDLOAD and XINCLUDE, libxml2 opens nothing by itself.
constexpr int kOptions = XML_PARSE_NONET | XML_PARSE_NOCDATA | XML_PARSE_BIG_LINES;

const char* chars(const xmlChar* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

class Copier {
 public:
  explicit Copier(const std::string& path) : path_(path) {}

  Result<XmlElement> element(const xmlNode& node) {
    XmlElement copy{.name = chars(node.name),
                    .origin = {path_, static_cast<int>(xmlGetLineNo(&node))}};
    for (const xmlAttr* attribute = node.properties; attribute != nullptr;
         attribute = attribute->next) {
      XmlElement value{.origin = copy.origin};
      BOBBIN_TRY(content(attribute->children, value));
      copy.attributes.emplace_back(chars(attribute->name), std::move(value.text));
    }
    BOBBIN_TRY(content(node.children, copy));
    return copy;
  }

 private:
  Status content(const xmlNode* first, XmlElement& into) {
    for (const xmlNode* node = first; node != nullptr; node = node->next) {
      if (node->type == XML_ELEMENT_NODE) {
        into.children.push_back(BOBBIN_TRY(element(*node)));
        bytes_ += sizeof(XmlElement);
      } else if (node->type == XML_TEXT_NODE) {
        const std::string_view text = chars(node->content);
        into.text += text;
        bytes_ += text.size();
      } else if (node->type == XML_ENTITY_REF_NODE) {
        BOBBIN_TRY(entity(*node, into));
      }
      if (++bytes_ > kMostBytes) {
        return into.origin.error("the file grows too large when its entities are expanded",
                                 "write the values out");
      }
    }
    return {};
  }

  Status entity(const xmlNode& reference, XmlElement& into) {
    const xmlEntity* declared = xmlGetDocEntity(reference.doc, reference.name);
    if (declared == nullptr || declared->etype != XML_INTERNAL_GENERAL_ENTITY) {
      return into.origin.error(
          fmt::format("<{}> uses the external entity &{};, and those are never fetched", into.name,
                      chars(reference.name)),
          "put its text in its place");
    }
    return content(declared->children, into);
  }

  const std::string& path_;
  std::size_t bytes_ = 0;
};

}  // namespace

Result<std::string> read_plain_file(const std::string& path) {
  struct stat status{};
  const Origin origin{path};
  // A pipe or a device might never end.
  if (::stat(path.c_str(), &status) == 0) {
    if (!S_ISREG(status.st_mode)) return origin.error("this is not a plain file");
    if (std::cmp_greater(status.st_size, kMostBytes)) {
      return origin.error(fmt::format("the file is larger than {} MB", kMostBytes >> 20));
    }
    if (status.st_size == 0) return origin.error("the file is empty", "fill it or remove it");
  }
  return read_file(path);
}

const std::string* XmlElement::attribute(std::string_view wanted) const {
  for (const auto& [key, value] : attributes) {
    if (key == wanted) return &value;
  }
  return nullptr;
}

Result<XmlElement> read_xml(const std::string& path) {
  const std::string bytes = BOBBIN_TRY(read_plain_file(path));
  [[maybe_unused]] static const bool ready = (xmlInitParser(), true);

  // The first fault is the cause; the later ones follow from it.
  struct Fault {
    int line = 0;
    std::string message;
  } fault;
  xmlSetStructuredErrorFunc(&fault, [](void* context, auto error) {
    Fault& first = *static_cast<Fault*>(context);
    if (error->level != XML_ERR_FATAL || error->message == nullptr) return;
    if (first.line == 0) first.line = error->line;
    const std::string_view message = error->message;
    if (first.message.empty()) first.message = trimmed(message.substr(0, message.find('\n')));
  });
  const std::unique_ptr<xmlDoc, void (*)(xmlDoc*)> document(
      xmlReadMemory(bytes.data(), static_cast<int>(bytes.size()), nullptr, nullptr, kOptions),
      xmlFreeDoc);
  xmlSetStructuredErrorFunc(nullptr, nullptr);

  const xmlNode* root = document ? xmlDocGetRootElement(document.get()) : nullptr;
  if (root == nullptr) {
    return Origin{path, fault.line}.error("this is not well-formed XML: " + fault.message);
  }
  return Copier(path).element(*root);
}

std::optional<std::string> local_path(std::string_view reference, std::string_view beside) {
  if (reference.starts_with("file://localhost/")) {
    reference.remove_prefix(std::string_view("file://localhost").size());
  } else if (reference.starts_with("file:///")) {
    reference.remove_prefix(std::string_view("file://").size());
  } else if (reference.find("://") != std::string_view::npos) {
    return std::nullopt;
  } else if (reference.starts_with("file:")) {
    reference.remove_prefix(std::string_view("file:").size());
  }
  if (reference.starts_with('/')) return std::string(reference);
  return std::string(beside.substr(0, beside.rfind('/') + 1)).append(reference);
}

bool same_file(const std::string& a, const std::string& b) {
  struct stat first{};
  struct stat second{};
  return ::stat(a.c_str(), &first) == 0 && ::stat(b.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace bobbin::hadoop
