file(GLOB sources CONFIGURE_DEPENDS algorithm*.cpp glossary.cpp */*.cpp)
add_library(tilesmith_generators STATIC ${sources})
target_link_libraries(tilesmith_generators PUBLIC tilesmith_core fmt::fmt Halide::Halide)
target_compile_definitions(tilesmith_generators PRIVATE TILESMITH_HALIDE_VERSION="${Halide_VERSION}")
# Generators only build expressions, so optimizing them would gain nothing and lengthen the build.
target_compile_options(tilesmith_generators PRIVATE -O1)

target_precompile_headers(tilesmith_generators PRIVATE <Halide.h> <fmt/format.h>)

add_executable(tilesmith-compile compile_worker.cpp)
# Halide spends a fifth of its time in the C library's allocator.
find_library(MIMALLOC_LIBRARY mimalloc REQUIRED)
target_link_libraries(tilesmith-compile PRIVATE "-Wl,--no-as-needed,${MIMALLOC_LIBRARY}" tilesmith_generators CLI11::CLI11)
target_compile_options(tilesmith-compile PRIVATE -O0)
