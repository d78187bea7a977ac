# Parsing the standard library would take most of a build, and most of clang-tidy's time.
function(precompile_headers target)
  target_precompile_headers(
    ${target} PRIVATE <algorithm> <array> <atomic> <bit> <cmath> <deque> <functional> <map> <memory> <numeric> <optional>
    <queue> <set> <span> <stdexcept> <string> <unordered_map> <utility> <variant> <vector> ${ARGN})
  # ccache needs these to see through a precompiled header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>
                                           "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endfunction()
