# Generated sources. Each is rewritten only when its text changes, so that it is not compiled again for nothing.

# Defines PREFIX_all(TYPE&), which calls every `void PREFIX_NAME(TYPE& ...)` in the sources. A broker, a command or a
# binding can then be added in one file, with no list to keep and no static initialisers.
function(collect_functions result prefix type header)
  set(output ${CMAKE_BINARY_DIR}/generated/${prefix}_all.cpp)
  add_custom_command(
    OUTPUT ${output}.stamp BYPRODUCTS ${output}
    COMMAND ${CMAKE_COMMAND} -Dprefix=${prefix} -Dtype=${type} -Dheader=${header} -Doutput=${output} "-Dsources=${ARGN}"
            -P ${PROJECT_SOURCE_DIR}/cmake/Collect.cmake
    COMMAND ${CMAKE_COMMAND} -E touch ${output}.stamp
    DEPENDS ${ARGN} ${PROJECT_SOURCE_DIR}/cmake/Collect.cmake DEPENDS_EXPLICIT_ONLY VERBATIM)
  set(${result} ${output} ${output}.stamp PARENT_SCOPE)
endfunction()

function(embed_configs result)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/*.toml)
  set(output ${CMAKE_BINARY_DIR}/generated/configs.cpp)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -Droot=${PROJECT_SOURCE_DIR}/configs -Doutput=${output} "-Dsources=${sources}"
            -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS ${sources} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake DEPENDS_EXPLICIT_ONLY VERBATIM)
  set(${result} ${output} PARENT_SCOPE)
endfunction()
