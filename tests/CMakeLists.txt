find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

find_program(PTXAS_PROGRAM ptxas PATHS /usr/local/cuda/bin)

add_library(test_support OBJECT support.cpp)
target_link_libraries(test_support PUBLIC tilesmith_tuner GTest::gmock GTest::gtest_main rapidcheck)
target_compile_options(test_support PUBLIC -O0)
target_compile_definitions(test_support PUBLIC
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BINARY_DIR="${PROJECT_BINARY_DIR}" CMAKE_PROGRAM="${CMAKE_COMMAND}"
  NINJA_PROGRAM="${CMAKE_MAKE_PROGRAM}" PTXAS_PROGRAM="${PTXAS_PROGRAM}" PYTHON_PROGRAM="${Python_EXECUTABLE}"
  ONNXRUNTIME_INCLUDE_DIR="${ONNXRUNTIME_INCLUDE_DIR}")

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(tuner_tests ${sources})
target_link_libraries(tuner_tests PRIVATE test_support)
export_runtime(tuner_tests)
add_dependencies(tuner_tests tilesmith-timer)
target_precompile_headers(tuner_tests PRIVATE support.h)

file(GLOB sources CONFIGURE_DEPENDS generators/*_test.cpp)
add_executable(generator_tests ${sources} ../examples/algorithm/rows.cpp)
target_link_libraries(generator_tests PRIVATE test_support)
export_runtime(generator_tests)

# The runtime's tests link libraries that `tilesmith build` made, as an application would.
function(add_built_library name)
  set(archive "${CMAKE_CURRENT_BINARY_DIR}/${name}/lib/libtilesmith.a")
  add_custom_command(OUTPUT "${archive}" COMMAND tilesmith build ${ARGN} -o ${name}
    DEPENDS tilesmith tilesmith_api tilesmith_blas tilesmith_darknet tilesmith_onnxruntime test_kernels "${CMAKE_CURRENT_BINARY_DIR}/kernels.o")
  add_custom_target(${name}_library DEPENDS "${archive}")
  add_dependencies(tuner_tests ${name}_library)
  set(${name}_archive "${archive}" PARENT_SCOPE)
endfunction()
add_executable(make_kernels api/make_kernels.cpp)
target_link_libraries(make_kernels PRIVATE tilesmith_tuner)
target_compile_options(make_kernels PRIVATE -O0)
add_custom_command(OUTPUT kernels.o tuned.txt COMMAND make_kernels "${CMAKE_CURRENT_SOURCE_DIR}/api/tuned.txt" tuned.txt kernels.o
  DEPENDS make_kernels api/tuned.txt product "${PROJECT_BINARY_DIR}/generic.stamp")
add_custom_target(test_kernels DEPENDS kernels.o)
add_built_library(generic)
add_built_library(tuned --schedules tuned.txt)

file(GLOB sources CONFIGURE_DEPENDS api/*_test.cpp)
list(FILTER sources EXCLUDE REGEX allocation)
add_library(api_cases OBJECT ${sources})
target_link_libraries(api_cases PUBLIC tilesmith_testbed OpenMP::OpenMP_CXX fmt::fmt GTest::gmock GTest::gtest_main)
target_link_options(api_cases PUBLIC "LINKER:--export-dynamic-symbol=ts_*")
target_compile_options(api_cases PUBLIC -O0)
target_precompile_headers(api_cases PRIVATE api/context.h <complex> <filesystem> <random>)
add_executable(api_tests api/allocation_test.cpp)
target_link_libraries(api_tests PRIVATE api_cases "${tuned_archive}")
add_dependencies(api_tests tuned_library)

# The same tests and kernels, on a runtime that is compiled anew.
set(TILESMITH_SANITIZERS address,undefined CACHE STRING "For sanitized_tests")
set(sanitize -fsanitize=${TILESMITH_SANITIZERS} -fno-sanitize-recover=all)
get_target_property(core tilesmith_core SOURCES)
get_target_property(api tilesmith_api SOURCES)
add_executable(sanitized_tests ${core} ${api} "${CMAKE_CURRENT_BINARY_DIR}/kernels.o")
target_link_libraries(sanitized_tests PRIVATE api_cases)
target_compile_options(sanitized_tests PRIVATE ${sanitize})
target_link_options(sanitized_tests PRIVATE ${sanitize})
set_target_properties(sanitized_tests PROPERTIES ${AS_ONE_FILE} EXPORT_COMPILE_COMMANDS OFF)
add_dependencies(sanitized_tests test_kernels)

file(GENERATE OUTPUT emulated-measure CONTENT "#!/bin/sh
exec qemu-aarch64 -L /usr/aarch64-linux-gnu '${PROJECT_BINARY_DIR}/lib/tilesmith/aarch64/bin/tilesmith-measure' \"$@\"
"
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)

add_subdirectory(cuda)

# Tests compile these themselves. They are targets so that clang-tidy sees them.
add_library(compiled_by_tests OBJECT ../examples/app/main.c ../examples/cmake/main.cpp dropin/caller.c dropin/openmp_host.c dropin/wary_host.c faulty_kernel.cpp
  fuzz/fuzzer.cpp spoiler.cpp install/neighbours.c)
target_compile_options(compiled_by_tests PRIVATE -fopenmp)
target_include_directories(compiled_by_tests PRIVATE ../runtime/include)

add_custom_target(tests DEPENDS tuner_tests generator_tests api_tests sanitized_tests cuda_tests)

# ctest gives the stand-ins to all but the API's tests, which see no GPU.
set(doubles "${CMAKE_CURRENT_BINARY_DIR}/cuda")
set(launcher "${CMAKE_COMMAND}" -E env RC_PARAMS=seed=1)
set_target_properties(tuner_tests cuda_tests PROPERTIES
  TEST_LAUNCHER "${launcher};LD_LIBRARY_PATH=${doubles};POCL_CACHE_DIR=${doubles}/pocl")
set_target_properties(api_tests sanitized_tests PROPERTIES TEST_LAUNCHER "${launcher};CUDA_VISIBLE_DEVICES=")
foreach(program tuner_tests generator_tests api_tests cuda_tests)
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER -Busy*)
endforeach()
# These decide for themselves how busy the machine is.
gtest_discover_tests(tuner_tests DISCOVERY_MODE PRE_TEST TEST_FILTER Busy* PROPERTIES RUN_SERIAL ON)
add_test(NAME Sanitized COMMAND sanitized_tests --gtest_brief=1)
