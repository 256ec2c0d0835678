# The provider needs only ONNX Runtime's headers, which no package of Debian 12 or PyPI has.
if(NOT ONNXRUNTIME_INCLUDE_DIR)
  set(package onnxruntime-cpp-1.24.2-hc421db2_0_cpu)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${package}")
  if(NOT EXISTS "${folder}/include")
    file(DOWNLOAD "https://conda.anaconda.org/conda-forge/linux-64/${package}.conda" "${folder}/package.zip"
      EXPECTED_HASH SHA256=b7bfb985994f2fd5efec3e513e07f4ee54b5b452db93f9e3c377fbffc4a1561c)
    file(ARCHIVE_EXTRACT INPUT "${folder}/package.zip" DESTINATION "${folder}")
    file(ARCHIVE_EXTRACT INPUT "${folder}/pkg-${package}.tar.zst" DESTINATION "${folder}" PATTERNS include)
  endif()
  set(ONNXRUNTIME_INCLUDE_DIR "${folder}/include/onnxruntime/core/session")
  set(ONNXRUNTIME_INCLUDE_DIR "${ONNXRUNTIME_INCLUDE_DIR}" PARENT_SCOPE)
endif()

# `tilesmith build` links it with a library's kernels.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tilesmith_onnxruntime STATIC ${sources})
target_include_directories(tilesmith_onnxruntime SYSTEM PRIVATE "${ONNXRUNTIME_INCLUDE_DIR}")
target_compile_definitions(tilesmith_onnxruntime PRIVATE ORT_API_MANUAL_INIT TILESMITH_VERSION="${PROJECT_VERSION}")
target_compile_options(tilesmith_onnxruntime PRIVATE -O1 -fno-gnu-unique)
target_link_libraries(tilesmith_onnxruntime PRIVATE fmt::fmt-header-only)
set_target_properties(tilesmith_onnxruntime PROPERTIES ${AS_ONE_FILE} ARCHIVE_OUTPUT_DIRECTORY "${TILESMITH_DATA}")
add_dependencies(tilesmith_api tilesmith_onnxruntime)
