find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

find_program(PTXAS_PROGRAM ptxas PATHS /usr/local/cuda/bin)

add_library(test_support OBJECT support.cpp)
target_link_libraries(test_support PUBLIC tilesmith_tuner GTest::gmock GTest::gtest_main rapidcheck)
target_compile_options(test_support PUBLIC -O0)
target_compile_definitions(test_support PUBLIC
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BINARY_DIR="${PROJECT_BINARY_DIR}" CMAKE_PROGRAM="${CMAKE_COMMAND}"
  NINJA_PROGRAM="${CMAKE_MAKE_PROGRAM}" PTXAS_PROGRAM="${PTXAS_PROGRAM}" PYTHON_PROGRAM="${TILESMITH_PYTHON}")

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(tuner_tests ${sources})
target_link_libraries(tuner_tests PRIVATE test_support)
target_link_options(tuner_tests PRIVATE "LINKER:--export-dynamic-symbol=halide_*")
target_precompile_headers(tuner_tests PRIVATE support.h)

# The runtime's tests link a library that `tilesmith build` made, as an application would.
set(library "${CMAKE_CURRENT_BINARY_DIR}/generic/lib/libtilesmith.a")
add_custom_command(OUTPUT "${library}" COMMAND tilesmith build -o generic
  DEPENDS tilesmith tilesmith_api tilesmith_blas tilesmith_darknet product "${PROJECT_BINARY_DIR}/generic.stamp")
add_custom_target(generic_library DEPENDS "${library}")
add_dependencies(tuner_tests generic_library)
file(GLOB sources CONFIGURE_DEPENDS api/*_test.cpp)
add_executable(api_tests ${sources})
target_link_libraries(api_tests PRIVATE tilesmith_testbed GTest::gmock GTest::gtest_main "${library}")
target_compile_options(api_tests PRIVATE -O0)
target_precompile_headers(api_tests PRIVATE api/context.h <complex> <filesystem> <random>)
add_dependencies(api_tests generic_library)

file(GENERATE OUTPUT emulated-measure CONTENT "#!/bin/sh
exec qemu-aarch64 -L /usr/aarch64-linux-gnu '${PROJECT_BINARY_DIR}/aarch64/bin/tilesmith-measure' \"$@\"
"
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)

add_subdirectory(cuda)

# Tests compile these themselves. They are targets so that clang-tidy sees them.
add_library(example_app OBJECT ../examples/app/main.c)
target_include_directories(example_app PRIVATE ../runtime/include)
add_library(dropin_programs OBJECT dropin/caller.c)

add_library(faulty_kernel OBJECT faulty_kernel.cpp)

add_custom_target(tests DEPENDS tuner_tests api_tests cuda_tests dropin_programs example_app faulty_kernel)

# ctest gives the stand-ins to all but the API's tests, which see no GPU.
set(doubles "${CMAKE_CURRENT_BINARY_DIR}/cuda")
set(launcher "${CMAKE_COMMAND}" -E env RC_PARAMS=seed=1)
set_target_properties(tuner_tests cuda_tests PROPERTIES
  TEST_LAUNCHER "${launcher};LD_LIBRARY_PATH=${doubles};POCL_CACHE_DIR=${doubles}/pocl")
set_target_properties(api_tests PROPERTIES TEST_LAUNCHER "${launcher};CUDA_VISIBLE_DEVICES=")
foreach(program tuner_tests api_tests cuda_tests)
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
endforeach()
