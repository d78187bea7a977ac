cmake_minimum_required(VERSION 4.4)
project(latecomer VERSION 0.2.0 LANGUAGES C CXX)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "latecomer needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

option(LATECOMER_PYTHON "Build the Python extension" OFF)
option(LATECOMER_TESTS "Build the tests" OFF)
option(LATECOMER_BENCH "Build the benchmarks" OFF)
set(LATECOMER_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "")
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Generate.cmake)
include(cmake/Precompile.cmake)

add_compile_options(-Wall -Wextra)
if(LATECOMER_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=${LATECOMER_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${LATECOMER_SANITIZE})
endif()

file(GLOB_RECURSE sim_sources CONFIGURE_DEPENDS sim/*.cpp)
file(GLOB_RECURSE model_sources CONFIGURE_DEPENDS models/*.cpp)
collect_functions(registrations register Catalog models/scenario/catalog.hpp ${model_sources})
embed_configs(embedded_configs)
add_library(latecomer STATIC ${sim_sources} ${model_sources} ${registrations} ${embedded_configs})
add_library(latecomer::latecomer ALIAS latecomer)
target_compile_features(latecomer PUBLIC cxx_std_23)
precompile_headers(latecomer)
# Fused multiply-add would make results depend on the compiler and the CPU.
target_compile_options(latecomer PUBLIC -ffp-contract=off)
# Packing neighbouring counters into vectors stalls the loads that follow their separate stores.
target_compile_options(latecomer PRIVATE -fno-math-errno -fno-tree-slp-vectorize)
target_compile_definitions(latecomer PRIVATE EIGEN_DONT_VECTORIZE EIGEN_DONT_PARALLELIZE EIGEN_NO_CPUID)
target_include_directories(latecomer PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                                            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/latecomer>)
target_link_libraries(latecomer PUBLIC Threads::Threads PRIVATE ${sqlite_library})

# Every message passes through these files. As one unit they inline into each other, with no link-time optimisation.
set(message_path
    sim/engine/scheduler.cpp sim/engine/event_queue.cpp sim/random/distribution.cpp models/publish/publisher.cpp
    models/publish/client.cpp models/publish/cpu_quota.cpp models/topic/topic.cpp models/topic/transit.cpp
    models/topic/forwarders.cpp models/subscription/subscription.cpp models/subscription/queues.cpp
    models/subscription/push.cpp models/subscription/ledger.cpp models/consumer/consumer.cpp)
list(TRANSFORM message_path REPLACE "(.+)" "#include \"\\1\"\n" OUTPUT_VARIABLE includes)
string(JOIN "" includes ${includes})
file(CONFIGURE OUTPUT generated/message_path.cpp CONTENT "${includes}")
set_source_files_properties(${message_path} PROPERTIES HEADER_FILE_ONLY ON)
target_sources(latecomer PRIVATE ${PROJECT_BINARY_DIR}/generated/message_path.cpp)
if(NOT LATECOMER_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set_source_files_properties(${PROJECT_BINARY_DIR}/generated/message_path.cpp PROPERTIES
    SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS
    "-O3;--param=max-inline-insns-auto=200;--param=max-inline-insns-single=400;--param=inline-unit-growth=200")
endif()
if(LATECOMER_SANITIZE MATCHES fuzzer)
  # Tracing the comparisons of Boost's root finders would take nearly all of a fuzzer's time.
  set_source_files_properties(sim/base/portable_quantiles.cpp sim/base/portable_math.cpp PROPERTIES
    SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "-O2;-fno-sanitize=fuzzer-no-link")
endif()
set_source_files_properties(models/version.cpp PROPERTIES COMPILE_DEFINITIONS LATECOMER_VERSION="${PROJECT_VERSION}")

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/main.cpp$")
collect_functions(commands add Command cli/command.hpp ${cli_sources})
add_library(latecomer_commands STATIC ${cli_sources} ${commands})
target_link_libraries(latecomer_commands PUBLIC latecomer)
precompile_headers(latecomer_commands)
# Front ends do no heavy work, and compile in half the time like this.
target_compile_options(latecomer_commands PRIVATE -O1)

add_executable(latecomer_cli cli/main.cpp)
set_target_properties(latecomer_cli PROPERTIES OUTPUT_NAME latecomer)
target_link_libraries(latecomer_cli PRIVATE latecomer_commands)

if(LATECOMER_PYTHON)
  add_subdirectory(python)
endif()
if(LATECOMER_TESTS)
  add_subdirectory(tests)
endif()
if(LATECOMER_BENCH)
  add_subdirectory(bench)
endif()
include(cmake/Install.cmake)
