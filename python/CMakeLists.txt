find_package(Python 3.14 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir OUTPUT_VARIABLE pybind11_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
collect_functions(bindings bind py::module_ python/bindings/convert.hpp ${binding_sources})
python_add_library(_core MODULE WITH_SOABI ${binding_sources} ${bindings})
target_link_libraries(_core PRIVATE pybind11::headers latecomer_commands)
precompile_headers(_core <pybind11/pybind11.h> <pybind11/stl.h>)
target_compile_options(_core PRIVATE -O1)

if(SKBUILD)
  install(TARGETS _core DESTINATION latecomer COMPONENT python)
else()
  # For `make`, whose .venv imports the package from the checkout.
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/latecomer)
endif()
