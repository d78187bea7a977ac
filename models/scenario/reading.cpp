#include <algorithm>
#include <filesystem>

#include "models/scenario/editor.hpp"
#include "models/scenario/presets.hpp"
#include "sim/base/error.hpp"
#include "sim/base/files.hpp"
#include "sim/base/pasted.hpp"

namespace latecomer {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_file_bytes = 40'000'000;
constexpr std::size_t max_values = 3'100'000;  // A replay has three for each of up to a million messages.
constexpr std::size_t max_names = 700'000;
constexpr int max_extends_depth = 16;
constexpr std::size_t max_sections = 10'000;

/// A comment that opens with a basis in brackets, as `# [fitted]`, marks its line's value as inherited on that basis.
std::vector<Basis> read_tags(std::string_view document, Basis untagged) {
  std::vector<Basis> bases{untagged};
  while (!document.empty()) {
    const std::string_view line = document.substr(0, document.find('\n'));
    document.remove_prefix(std::min(line.size() + 1, document.size()));
    bases.push_back(untagged);
    const std::size_t tag = line.rfind("# [");
    if (tag == std::string_view::npos) continue;
    for (const Basis basis :
         {Basis::imported, Basis::documented, Basis::fitted, Basis::assumed, Basis::example, Basis::off}) {
      if (line.substr(tag + 3).starts_with(name_of(basis) + "]")) bases.back() = basis;
    }
  }
  return bases;
}

std::string name_in(const Node& table, Kind kind, const Source& source) {
  if (!table.is(Node::Type::table))
    refuse("{}: {} must be a table, as [{}]", source.origin(table), name_of(kind), name_of(kind));
  const Node* name = table.find("name");
  if (name == nullptr) return name_of(kind);
  const std::string& given = name->text;
  const bool is_reserved = given == "variation" || kind_named(given).value_or(kind) != kind;
  const bool has_control = std::ranges::any_of(given, [](char letter) { return letter >= 0 && letter < ' '; });
  if (given.empty() || given.size() > 255 || given.contains('.') || has_control || is_reserved) {
    refuse("{}: {}.name: {} cannot be a name. A name is 1 to 255 characters with no dots, and is not another kind's",
           source.origin(*name), name_of(kind), to_toml(*name).substr(0, 80));
  }
  return given;
}

/// The presets, and the scenario files that lie where `name` was looked for.
std::vector<std::string> sources_near(const fs::path& name, const fs::path& folder) {
  constexpr std::size_t max_files = 1000;
  std::vector<std::string> names;
  std::error_code failed;
  for (fs::directory_iterator file(folder / name.parent_path() / ".", failed);
       !failed && file != fs::directory_iterator() && names.size() < max_files; file.increment(failed)) {
    if (file->path().extension() == ".toml") names.push_back(name.parent_path() / file->path().filename());
  }
  std::sort(names.begin(), names.end());
  for (std::string& preset : preset_names()) names.push_back(std::move(preset));
  return names;
}

class Reader {
 public:
  explicit Reader(ScenarioEditor& editor) : editor_(editor) {}

  /// `referrer` is where the name was written, if it was in a file.
  void read_source(const std::string& name, const fs::path& folder, const std::string& referrer) {
    if (const Config* preset = find_preset(name)) return read(preset->document, "preset " + name, {}, Basis::example);
    const fs::path path = folder / name;
    std::error_code ignored;
    if (!fs::exists(path, ignored)) {
      refuse("{}\"{}\" is neither a file nor a preset; the nearest is {}", referrer, name.substr(0, 200),
             nearest(name, sources_near(name, folder)));
    }
    for (const fs::path& earlier : files_) {
      if (fs::equivalent(earlier, path, ignored)) refuse("{}{} cannot extend itself", referrer, path.string());
    }
    files_.push_back(path);
    editor_.note_file(fs::absolute(path).string());
    read(read_file(path, max_file_bytes), path, path.parent_path(), Basis::given);
  }

  void read(std::string_view saved, const std::string& origin, const fs::path& folder, Basis basis) {
    if (++depth_ > max_extends_depth) refuse("{}: extends goes more than {} files deep", origin, max_extends_depth);
    if (basis == Basis::given) count_size(saved, origin);
    const std::string document = unpasted(saved);
    const Node root = parse_toml(document, origin);
    if (root.items.empty() && basis == Basis::given) refuse("{} is empty: it holds no setting", origin);
    const Source source{origin, basis, read_tags(document, basis)};
    if (const Node* format = root.find("format"); format != nullptr && format->integer != Scenario::format) {
      refuse("{}: format: this release reads format {}, not {}; upgrade latecomer", source.origin(*format),
             Scenario::format, to_toml(*format));
    }
    if (const Node* parent = root.find("extends")) {
      if (parent->text.empty()) refuse("{}: extends: name one preset or file, in quotes", source.origin(*parent));
      read_source(parent->text, folder, source.origin(*parent) + ": extends: ");
    } else if (origin != "preset ideal") {
      read_source("pubsub-push", {}, "");
    }

    editor_.begin_layer();
    for (const Node& item : root.items) {
      if (const auto kind = kind_named(item.key)) read_sections(*kind, item, source);
    }
    for (const Node& item : root.items) {
      if (!kind_named(item.key) && !contains({"format", "extends", "fit"}, item.key))
        editor_.write(item.key, item, source);
    }
    if (const Node* fit = root.find("fit")) located(source.origin(*fit), "fit", [&] { editor_.set_fit(*fit); });
  }

 private:
  /// Parsing takes time and memory for each value and each name, so the signs that go with them are counted first.
  void count_size(std::string_view document, const std::string& origin) {
    num_bytes_ += document.size();
    char previous = 0;
    for (const char letter : document) {
      num_values_ += letter == ',' || letter == '\n' ? 1U : 0U;
      const bool opens_name = (previous == '.' || previous == '[') && (letter < '0' || letter > '9');
      num_names_ += letter == '=' || letter == '{' || opens_name ? 1U : 0U;
      previous = letter;
    }
    if (num_bytes_ > max_file_bytes || num_values_ > max_values || num_names_ > max_names) {
      refuse("{}: the scenario's files are larger than the limit of {} MB, {} values or lines, and {} names", origin,
             max_file_bytes / 1'000'000, max_values, max_names);
    }
  }

  void read_sections(Kind kind, const Node& item, const Source& source) {
    const bool is_list = item.is(Node::Type::list);
    if (!is_list && item.find("name") == nullptr) return editor_.write(name_in(item, kind, source), item, source);
    std::vector<Node> tables = is_list ? item.items : std::vector{item};
    if (tables.size() > max_sections) {
      refuse("{}: {} {}s are more than the limit of {}", source.origin(item), tables.size(), name_of(kind),
             max_sections);
    }
    if (tables.empty() && kind <= Kind::consumer)
      refuse("{}: a scenario needs a {}", source.origin(item), name_of(kind));
    std::vector<std::string> names;
    for (Node& table : tables) {
      names.push_back(name_in(table, kind, source));
      // Nothing refers to a fault, so it needs no name of its own.
      if (kind == Kind::fault && table.find("name") == nullptr && names.size() > 1)
        names.back() += text("{}", names.size());
      table.erase("name");
    }
    located(source.origin(item), "", [&] { editor_.replace_sections(kind, names); });
    for (std::size_t index = 0; index < tables.size(); ++index) editor_.write(names[index], tables[index], source);
  }

  ScenarioEditor& editor_;
  std::vector<fs::path> files_;
  int depth_ = 0;
  std::size_t num_bytes_ = 0;
  std::size_t num_values_ = 0;
  std::size_t num_names_ = 0;
};

}  // namespace

Scenario Scenario::load(const std::string& source, const Overrides& overrides) {
  ScenarioEditor editor;
  Reader(editor).read_source(source, {}, "");
  editor.apply(overrides, Basis::given);
  return editor.finish();
}

Scenario Scenario::parse(std::string_view document, const std::string& origin, const Overrides& overrides) {
  ScenarioEditor editor;
  Reader(editor).read(document, origin, {}, Basis::given);
  editor.apply(overrides, Basis::given);
  return editor.finish();
}

}  // namespace latecomer
