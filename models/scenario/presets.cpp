#include "models/scenario/presets.hpp"

namespace latecomer {
namespace {

bool is_preset(const Config& config) { return config.folder != "data"; }

}  // namespace

const Config* find_preset(std::string_view name) {
  for (const Config& config : configs()) {
    if (is_preset(config) && config.name == name) return &config;
  }
  return nullptr;
}

std::vector<std::string> preset_names() { return list_presets().find("name")->texts; }

Table list_presets() {
  Table table;
  for (const bool at_top : {true, false}) {
    for (const Config& config : configs()) {
      if (!is_preset(config) || config.folder.empty() != at_top) continue;
      table.add_row();
      table.set("name", config.name);
      table.set("description", config.document.substr(2, config.document.find('\n') - 2));
    }
  }
  return table;
}

}  // namespace latecomer
