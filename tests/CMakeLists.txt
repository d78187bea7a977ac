set(INSTALL_GTEST OFF)
use_package(GTest ${github}/google/googletest/archive/refs/tags/v1.18.0.tar.gz)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS sim/*.cpp models/*.cpp cli/*.cpp support/*.cpp)
add_executable(latecomer_tests ${test_sources})
target_link_libraries(latecomer_tests PRIVATE latecomer_commands GTest::gtest_main)
precompile_headers(latecomer_tests <gtest/gtest.h>)
# The work is done in the library, so the tests themselves are built for a quick compile.
target_compile_options(latecomer_tests PRIVATE -O0)
set_source_files_properties(sim/rfc_test.cpp PROPERTIES COMPILE_DEFINITIONS LATECOMER_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")

if(LATECOMER_SANITIZE MATCHES fuzzer)
  add_executable(latecomer_fuzz fuzz/parsers_fuzz.cpp support/parsers.cpp)
  target_link_libraries(latecomer_fuzz PRIVATE latecomer)
  target_link_options(latecomer_fuzz PRIVATE -fsanitize=fuzzer)
endif()
