file(GLOB lowering_files CONFIGURE_DEPENDS halide/* ../runtime/execute.h)
file(GLOB_RECURSE generator_files CONFIGURE_DEPENDS *.cpp *.h ../runtime/*.h ../runtime/problem/*.cpp)
add_custom_command(OUTPUT source_hashes.cpp
  COMMAND "${CMAKE_COMMAND}" -DOUTPUT=source_hashes.cpp "-DHALIDE_VERSION=${Halide_VERSION}" "-DLOWERING_FILES=${lowering_files}"
    "-DGENERATOR_FILES=${generator_files}" -P "${PROJECT_SOURCE_DIR}/cmake/source_hashes.cmake"
  DEPENDS ${generator_files} VERBATIM)
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/source_hashes.cpp" PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX _worker)
add_library(tilesmith_generators STATIC ${sources} source_hashes.cpp)
target_link_libraries(tilesmith_generators PUBLIC tilesmith_core fmt::fmt Halide::Halide PkgConfig::glib)
# Generators only build expressions, so optimizing them would gain nothing and lengthen the build.
target_compile_options(tilesmith_generators PRIVATE -O1)
target_precompile_headers(tilesmith_generators PRIVATE <Halide.h> <fmt/format.h>)
compile_each_folder_as_one(tilesmith_generators cost epilogue gpu halide loops matmul)

add_executable(tilesmith-compile compile_worker.cpp)
# Halide spends a fifth of its time in the C library's allocator.
find_library(MIMALLOC_LIBRARY mimalloc REQUIRED)
target_link_libraries(tilesmith-compile PRIVATE "-Wl,--no-as-needed,${MIMALLOC_LIBRARY}" tilesmith_generators CLI11::CLI11)
target_compile_options(tilesmith-compile PRIVATE -O0)
