find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_library(test_support OBJECT support.cpp)
target_link_libraries(test_support PUBLIC tilesmith_tuner GTest::gmock GTest::gtest_main rapidcheck)
target_compile_options(test_support PUBLIC -O0)
target_compile_definitions(test_support PUBLIC
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BINARY_DIR="${PROJECT_BINARY_DIR}" CMAKE_PROGRAM="${CMAKE_COMMAND}"
  NINJA_PROGRAM="${CMAKE_MAKE_PROGRAM}")

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(tuner_tests ${sources})
target_link_libraries(tuner_tests PRIVATE test_support)
target_precompile_headers(tuner_tests PRIVATE support.h)

# The runtime's tests link a library that `tilesmith build` made, as an application would.
set(library "${CMAKE_CURRENT_BINARY_DIR}/generic/lib/libtilesmith.a")
add_custom_command(OUTPUT "${library}" COMMAND tilesmith build -o generic
  DEPENDS tilesmith tilesmith_api product "${PROJECT_BINARY_DIR}/generic.stamp")
add_custom_target(generic_library DEPENDS "${library}")
file(GLOB sources CONFIGURE_DEPENDS api/*_test.cpp)
add_executable(api_tests ${sources})
target_link_libraries(api_tests PRIVATE test_support "${library}")
add_dependencies(api_tests generic_library)

# Tests compile these themselves. They are targets so that clang-tidy sees them.
add_library(example_app OBJECT ../examples/app/main.c)
target_include_directories(example_app PRIVATE ../runtime/include)

add_library(faulty_kernel OBJECT faulty_kernel.cpp)

add_custom_target(tests DEPENDS tuner_tests api_tests example_app faulty_kernel)
foreach(program tuner_tests api_tests)
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endforeach()
