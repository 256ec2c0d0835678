find_package(SQLiteCpp REQUIRED)
pkg_check_modules(plumbing REQUIRED IMPORTED_TARGET glib-2.0 icu-uc libcpuinfo)

# Verification and timing need no Halide.
file(GLOB verify_sources CONFIGURE_DEPENDS verify/*.cpp)
add_library(tilesmith_testbed STATIC ${verify_sources} measure/testbed.cpp measure/timing.cpp)
target_link_libraries(tilesmith_testbed PUBLIC tilesmith_core ${CMAKE_DL_LIBS})
target_compile_options(tilesmith_testbed PRIVATE -O3)

add_executable(tilesmith-measure measure/measure_worker.cpp)
target_link_libraries(tilesmith-measure PRIVATE tilesmith_testbed CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_options(tilesmith-measure PRIVATE -O0)
# Kernels call the runtime's halide_malloc and halide_do_par_for.
set_target_properties(tilesmith-measure PROPERTIES ENABLE_EXPORTS ON)

file(GLOB sources CONFIGURE_DEPENDS database/*.cpp library/*.cpp report/*.cpp search/*.cpp system/*.cpp workload/*.cpp)
add_library(tilesmith_tuner STATIC ${sources} measure/measurer.cpp)
target_link_libraries(tilesmith_tuner
  PUBLIC tilesmith_generators tilesmith_testbed nlohmann_json::nlohmann_json SQLiteCpp PkgConfig::plumbing)
target_compile_definitions(tilesmith_tuner PUBLIC TILESMITH_VERSION="${PROJECT_VERSION}")
target_compile_options(tilesmith_tuner PRIVATE -O1)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(tilesmith ${cli_sources})
target_link_libraries(tilesmith PRIVATE tilesmith_tuner CLI11::CLI11)
target_compile_options(tilesmith PRIVATE -O0)
