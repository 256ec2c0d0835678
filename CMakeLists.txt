cmake_minimum_required(VERSION 3.29)
project(Tilesmith VERSION 0.1.0 LANGUAGES C CXX)

option(TILESMITH_DEVELOP "Define the tests and the benchmarks" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
include_directories("${PROJECT_SOURCE_DIR}")

# What the tilesmith program needs beside its workers; see tuner/system/installation.h.
set(TILESMITH_DATA "${PROJECT_BINARY_DIR}/share/tilesmith")

# What leaves this machine has fmt as a header library, which each file would compile anew for seconds.
option(TILESMITH_UNITY "Compile several source files as one" ON)
set(AS_ONE_FILE UNITY_BUILD ${TILESMITH_UNITY} UNITY_BUILD_BATCH_SIZE 0)

# Each file would spend a second on the templates of a precompiled header.
function(compile_each_folder_as_one target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TILESMITH_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(folder ${ARGN})
    file(GLOB files ${folder}/*.cpp)
    set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
endfunction()

find_package(CLI11 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(runtime)
add_subdirectory(integrations/onnxruntime)
if(CMAKE_CROSSCOMPILING)
  add_subdirectory(tuner)
  return()
endif()

# It must have the wheels of Halide and pybind11.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -c "import halide; print(halide.install_dir(), end='')"
  OUTPUT_VARIABLE halide COMMAND_ERROR_IS_FATAL ANY)
set(Halide_DIR "${halide}/lib64/cmake/Halide")
set(HalideHelpers_DIR "${halide}/lib64/cmake/HalideHelpers")
find_package(Halide 21 REQUIRED)
execute_process(COMMAND "${Python_EXECUTABLE}" -m pybind11 --cmakedir
  OUTPUT_VARIABLE pybind11_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(PYBIND11_NOPYTHON ON)
find_package(pybind11 3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(glib REQUIRED IMPORTED_TARGET glib-2.0)
pkg_check_modules(icu REQUIRED IMPORTED_TARGET icu-uc)
add_subdirectory(generators)
add_subdirectory(tuner)
include(cmake/data.cmake)
add_subdirectory(python)
include(cmake/aarch64.cmake)
include(cmake/install.cmake)

if(TILESMITH_DEVELOP)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()
