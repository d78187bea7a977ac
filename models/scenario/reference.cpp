#include "models/scenario/reference.hpp"

#include <algorithm>

#include "models/scenario/catalog.hpp"
#include "sim/base/text.hpp"

namespace latecomer {
namespace {

std::string row_for(const Setting& setting) {
  std::string meaning = setting.help;
  if (!setting.selector.empty()) meaning += text(" With `{}`: {}.", setting.selector, joined(setting.selected));
  if (!setting.brokers.empty()) meaning += text(" Brokers: {}.", joined(setting.brokers));
  return text("| `{}` | `{}` | {} | {} | {} |\n", setting.name, to_toml(setting.fallback.written),
              name_of(setting.fallback.basis), setting.describe_range(), meaning);
}

}  // namespace

std::string settings_reference() {
  std::string page =
      "# Settings\n\n"
      "`make docs` writes this page from the schema. [Scenarios](scenarios.md) explains the file format.\n"
      "The defaults here are those of `ideal`; `latecomer explain SCENARIO` shows what any other scenario has.\n";
  for (std::size_t index = 0; index < num_kinds; ++index) {
    const auto kind = static_cast<Kind>(index);
    std::vector<std::string> rows;
    for (const Setting& setting : Catalog::get().settings(kind)) rows.push_back(row_for(setting));
    std::sort(rows.begin(), rows.end());
    page += text("\n## {}\n\n| Setting | Default | Basis | Values | Meaning |\n|---|---|---|---|---|\n{}",
                 kind == Kind::run ? "Top level" : "`[" + name_of(kind) + "]`", joined(rows, ""));
  }
  return page;
}

}  // namespace latecomer
