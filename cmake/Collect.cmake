# Run by collect_functions in Generate.cmake.
cmake_minimum_required(VERSION 4.4)
foreach(source IN LISTS sources)
  file(STRINGS ${source} lines REGEX "^void ${prefix}_[a-z0-9_]+\\(${type}& [a-z]+\\) {")
  string(REGEX MATCHALL "void ${prefix}_[a-z0-9_]+" names "${lines}")
  foreach(name IN LISTS names)
    string(REPLACE "void " "" name ${name})
    string(APPEND declarations "void ${name}(${type}&);\n")
    string(APPEND calls "  ${name}(target);\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT ${output} CONTENT
     "#include \"${header}\"\nnamespace latecomer {\n${declarations}void ${prefix}_all(${type}& target) {\n${calls}}\n}\n")
