cmake_minimum_required(VERSION 3.29)
project(Tilesmith VERSION 0.1.0 LANGUAGES C CXX)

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

find_package(CLI11 REQUIRED)
find_package(fmt 9 REQUIRED)

find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)


add_subdirectory(runtime)
if(CMAKE_CROSSCOMPILING)
  add_subdirectory(tuner)
  return()
endif()

find_package(Halide 21 REQUIRED)
find_package(PkgConfig REQUIRED)
add_subdirectory(generators)
add_subdirectory(tuner)
include(cmake/data.cmake)
include(cmake/aarch64.cmake)

enable_testing()
add_subdirectory(tests EXCLUDE_FROM_ALL)
add_subdirectory(bench EXCLUDE_FROM_ALL)
