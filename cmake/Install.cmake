install(TARGETS latecomer_cli)
install(TARGETS latecomer EXPORT latecomer)
install(DIRECTORY sim models DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/latecomer FILES_MATCHING PATTERN "*.hpp")
# The headers use fmt's, which must be of the release that the library was built with.
install(DIRECTORY ${fmt_INCLUDE_DIR}/fmt DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/latecomer)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/latecomer)
install(EXPORT latecomer NAMESPACE latecomer:: FILE latecomer-targets.cmake DESTINATION ${package_folder})
file(CONFIGURE OUTPUT latecomer-config.cmake @ONLY CONTENT [[
include(CMakeFindDependencyMacro)
find_dependency(Threads)
if("@SQLite3_FOUND@")
  find_dependency(SQLite3)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/latecomer-targets.cmake)
]])
install(FILES ${PROJECT_BINARY_DIR}/latecomer-config.cmake DESTINATION ${package_folder})
