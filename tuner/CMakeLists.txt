# What a kit carries. It needs only header libraries, so that it cross-compiles.
file(GLOB verify_sources CONFIGURE_DEPENDS verify/*.cpp)
add_library(tilesmith_verify STATIC ${verify_sources})
target_link_libraries(tilesmith_verify PUBLIC tilesmith_core PRIVATE fmt::fmt-header-only)
target_compile_options(tilesmith_verify PRIVATE -O3)
file(GLOB cases verify/*_case.cpp)
set_source_files_properties(${cases} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # Each uses its operation's names.

file(GLOB portable_sources CONFIGURE_DEPENDS measure/*.cpp system/*.cpp)
list(FILTER portable_sources EXCLUDE REGEX "_worker")
add_library(tilesmith_testbed STATIC ${portable_sources} database/records.cpp kit/format.cpp)
target_link_libraries(tilesmith_testbed PUBLIC tilesmith_verify nlohmann_json::nlohmann_json PRIVATE fmt::fmt-header-only)
target_compile_definitions(tilesmith_testbed PUBLIC TILESMITH_VERSION="${PROJECT_VERSION}")
set_target_properties(tilesmith_verify tilesmith_testbed PROPERTIES ${AS_ONE_FILE})
set_source_files_properties(measure/roofline.cpp PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast")
set_source_files_properties(kit/format.cpp measure/measurer.cpp PROPERTIES COMPILE_OPTIONS -O0)

# Lets the kernels that a program loads find the runtime in it.
function(export_runtime program)
  target_link_options(${program} PRIVATE "LINKER:--export-dynamic-symbol=halide_*,--export-dynamic-symbol=tilesmith_*")
endfunction()

# Makes a program that needs only the C library where it runs.
function(link_self_contained program)
  target_link_libraries(${program} PRIVATE fmt::fmt-header-only)
  target_link_options(${program} PRIVATE -s -static-libstdc++ -static-libgcc -Wl,--as-needed)
  export_runtime(${program})
endfunction()

add_executable(tilesmith-measure measure/measure_worker.cpp)
add_executable(tilesmith-kit kit/runner.cpp)
foreach(program tilesmith-measure tilesmith-kit)
  target_link_libraries(${program} PRIVATE tilesmith_testbed CLI11::CLI11)
  target_compile_options(${program} PRIVATE -O0)
  link_self_contained(${program})
endforeach()

if(CMAKE_CROSSCOMPILING)
  return()
endif()

find_package(SQLiteCpp REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS audit/*.cpp cluster/*.cpp compile/*.cpp database/*.cpp import/*.cpp library/*.cpp record/*.cpp report/*.cpp
  search/*.cpp workload/*.cpp)
list(FILTER sources EXCLUDE REGEX "/records.cpp")
add_library(tilesmith_tuner STATIC ${sources} kit/kit.cpp kit/merge.cpp)
target_link_libraries(tilesmith_tuner PUBLIC tilesmith_generators tilesmith_testbed SQLiteCpp PkgConfig::icu)
target_compile_options(tilesmith_tuner PRIVATE -O1)
set_source_files_properties(search/surrogate.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
target_precompile_headers(tilesmith_tuner PRIVATE <algorithm> <chrono> <complex> <filesystem> <fmt/format.h> <functional>
  <map> <nlohmann/json.hpp> <random> <ranges> <set>)
compile_each_folder_as_one(tilesmith_tuner audit cluster compile database import library report search workload)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(tilesmith ${cli_sources})
target_link_libraries(tilesmith PRIVATE tilesmith_tuner CLI11::CLI11)
target_compile_options(tilesmith PRIVATE -O0)
compile_each_folder_as_one(tilesmith cli)

add_executable(tilesmith-timer EXCLUDE_FROM_ALL selector/timer.cpp)
target_link_libraries(tilesmith-timer PRIVATE tilesmith_tuner CLI11::CLI11)
target_compile_options(tilesmith-timer PRIVATE -O0)
export_runtime(tilesmith-timer)
