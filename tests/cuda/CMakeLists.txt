add_compile_options(-O0)

add_library(cuda_double SHARED double_driver.cpp double_modules.cpp)
target_link_libraries(cuda_double PRIVATE OpenCL)  # scripts/test installs it, maybe after CMake has run.
set_target_properties(cuda_double PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
add_library(cublas_double SHARED double_cublas.cpp)
target_link_libraries(cublas_double PRIVATE cuda_double)
target_compile_options(cublas_double PRIVATE -O2)
set_target_properties(cublas_double PROPERTIES OUTPUT_NAME cublas SOVERSION 13)

# An installation whose GPU kernels are OpenCL. It has no generic objects, so it compiles those too.
set(opencl "${CMAKE_CURRENT_BINARY_DIR}/opencl")
file(MAKE_DIRECTORY "${opencl}/bin" "${opencl}/share/tilesmith")
foreach(shared bin/tilesmith-kit bin/tilesmith-measure share/tilesmith/include share/tilesmith/package
    share/tilesmith/schedules share/tilesmith/libtilesmith_api.a share/tilesmith/libtilesmith_core.a
    share/tilesmith/libtilesmith_blas.a share/tilesmith/libtilesmith_darknet.a
    share/tilesmith/libtilesmith_onnxruntime.a share/tilesmith/dropin.map)
  file(CREATE_LINK "${PROJECT_BINARY_DIR}/${shared}" "${opencl}/${shared}" SYMBOLIC)
endforeach()
file(GENERATE OUTPUT "${opencl}/bin/tilesmith-compile"
  CONTENT "#!/bin/sh\nexec '$<TARGET_FILE:tilesmith-compile>' --opencl \"$@\"\n"
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)

set(opencl_library "${CMAKE_CURRENT_BINARY_DIR}/generic/lib/libtilesmith.a")
add_custom_command(OUTPUT "${opencl_library}"
  COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_FILE:tilesmith>" "${opencl}/bin"
  COMMAND "${opencl}/bin/tilesmith" build "${CMAKE_CURRENT_SOURCE_DIR}/forms.txt" --generic workload -o generic
  DEPENDS tilesmith tilesmith_api product "${PROJECT_BINARY_DIR}/generic.stamp" forms.txt)
add_custom_target(opencl_library DEPENDS "${opencl_library}")

add_library(device_tests OBJECT device_test.cpp)
target_link_libraries(device_tests PUBLIC tilesmith_testbed fmt::fmt-header-only GTest::gmock GTest::gtest_main)

add_executable(cuda_tests double_test.cpp)
target_link_libraries(cuda_tests PRIVATE device_tests "${opencl_library}")
add_dependencies(cuda_tests opencl_library cublas_double)

find_path(CUDA_HEADERS cublasLt.h PATHS /usr/local/cuda/include)
if(CUDA_HEADERS)
  target_sources(cuda_tests PRIVATE headers_test.cpp)
  target_include_directories(cuda_tests SYSTEM PRIVATE "${CUDA_HEADERS}")
endif()

# The same tests with PTX kernels, for scripts/test-gpu.
add_executable(gpu_tests)
target_link_libraries(gpu_tests PRIVATE device_tests "${generic_archive}")
add_dependencies(gpu_tests generic_library)
link_self_contained(gpu_tests)
