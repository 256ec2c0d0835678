# The target `aarch64` cross-compiles the runtime and a kit's programs; see tuner/compile/architecture.h.
include(ExternalProject)
ExternalProject_Add(aarch64
  SOURCE_DIR "${PROJECT_SOURCE_DIR}"
  BINARY_DIR "${PROJECT_BINARY_DIR}/lib/tilesmith/aarch64"
  CMAKE_ARGS --log-level=WARNING -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++
    "-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}" -DCMAKE_BUILD_TYPE=Release
    "-DCMAKE_CXX_FLAGS_RELEASE=${CMAKE_CXX_FLAGS_RELEASE} -Wno-psabi"
    "-DCLI11_DIR=${CLI11_DIR}" "-Dfmt_DIR=${fmt_DIR}" "-Dnlohmann_json_DIR=${nlohmann_json_DIR}"
    "-DONNXRUNTIME_INCLUDE_DIR=${ONNXRUNTIME_INCLUDE_DIR}"
  BUILD_ALWAYS ON
  USES_TERMINAL_BUILD ON
  INSTALL_COMMAND ""
  EXCLUDE_FROM_ALL ON)
