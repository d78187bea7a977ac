# Run by embed_configs in Generate.cmake.
cmake_minimum_required(VERSION 4.4)
foreach(source IN LISTS sources)
  file(RELATIVE_PATH relative ${root} ${source})
  get_filename_component(folder ${relative} DIRECTORY)
  get_filename_component(name ${relative} NAME_WLE)
  file(READ ${source} document)
  string(APPEND entries "    {\"${folder}\", \"${name}\", R\"toml(${document})toml\"},\n")
endforeach()
file(WRITE ${output} "#include \"models/scenario/presets.hpp\"
const std::vector<latecomer::Config>& latecomer::configs() {
  static const std::vector<Config> all = {\n${entries}  };
  return all;
}
")
