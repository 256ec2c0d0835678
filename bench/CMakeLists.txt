set(peers "${PROJECT_SOURCE_DIR}/build/peers")

add_library(tilesmith_bench OBJECT heat.cpp matrices.cpp race.cpp tilesmith_library.cpp)
target_link_libraries(tilesmith_bench PUBLIC tilesmith_testbed PRIVATE fmt::fmt-header-only)

# bench/run installs the peers.
file(GLOB onednn CONFIGURE_DEPENDS "${peers}/lib/libdnnl.so")
if(onednn)
  find_package(Python3 REQUIRED COMPONENTS Development.Embed)
  add_executable(tilesmith-race cblas.cpp in_f32.cpp inverses.cpp libxsmm.cpp main.cpp network.cpp onednn.cpp plain_loop.cpp
    python_peer.cpp)
  set_source_files_properties(python_peer.cpp PROPERTIES COMPILE_OPTIONS -fvisibility=hidden)
  set_source_files_properties(plain_loop.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-ffp-contract=fast")
  target_compile_definitions(tilesmith-race PRIVATE TILESMITH_PEERS="${peers}"
    SOURCE_DIR="${PROJECT_SOURCE_DIR}" BINARY_DIR="${PROJECT_BINARY_DIR}")
  target_compile_options(tilesmith-race PRIVATE -idirafter "${peers}/include")
  target_link_libraries(tilesmith-race PRIVATE tilesmith_bench tilesmith_tuner CLI11::CLI11 OpenMP::OpenMP_CXX pybind11::headers Python3::Python "${onednn}"
    "-Wl,${peers}/lib/libxsmm.so")
  # It finds its own, newer C++ runtime beside it.
  target_link_options(tilesmith-race PRIVATE -Wl,--allow-shlib-undefined)
endif()

add_executable(tilesmith-replay replay.cpp)
target_link_libraries(tilesmith-replay PRIVATE tilesmith_tuner CLI11::CLI11)
target_compile_options(tilesmith-replay PRIVATE -O1)

add_executable(tilesmith-startup startup.c)

# dropins/run and the tests compile it themselves. It is a target so that clang-tidy sees it.
find_path(DARKNET_HEADERS darknet.h PATHS /usr/lib/darknet/include)
if(DARKNET_HEADERS)
  add_library(darknet_forward OBJECT dropins/darknet_forward.c)
  target_include_directories(darknet_forward SYSTEM PRIVATE "${DARKNET_HEADERS}")
endif()

# For scripts/test-gpu.
add_executable(tilesmith-gpu-race gpu/cublas.cpp gpu/main.cpp)
target_link_libraries(tilesmith-gpu-race PRIVATE tilesmith_bench "$<LINK_LIBRARY:WHOLE_ARCHIVE,tilesmith_api>")
target_link_options(tilesmith-gpu-race PRIVATE "LINKER:--export-dynamic-symbol=ts_*")
link_self_contained(tilesmith-gpu-race)
find_path(CUDNN_HEADERS cudnn.h PATHS /usr/local/cuda/include)
if(CUDNN_HEADERS AND CUDA_HEADERS)
  target_sources(tilesmith-gpu-race PRIVATE gpu/cudnn.cpp)
  target_include_directories(tilesmith-gpu-race SYSTEM PRIVATE "${CUDNN_HEADERS}" "${CUDA_HEADERS}")
  target_compile_definitions(tilesmith-gpu-race PRIVATE TILESMITH_HAS_CUDNN)
endif()
