# cmake -S examples/cmake -B dense -DCMAKE_PREFIX_PATH="$(tilesmith --prefix)" && cmake --build dense
cmake_minimum_required(VERSION 3.20)
project(DenseLayer CXX)

find_package(TilesmithTools REQUIRED)
tilesmith_add_library(kernels WORKLOAD workload.txt SCHEDULES schedules.txt OPTIONS --generic workload)

add_executable(dense main.cpp)
target_compile_features(dense PRIVATE cxx_std_17)
target_link_libraries(dense PRIVATE kernels)
