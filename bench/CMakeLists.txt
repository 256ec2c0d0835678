set(peers "${PROJECT_SOURCE_DIR}/build/peers")

add_library(tilesmith_bench OBJECT openblas.cpp plain_loop.cpp race.cpp tilesmith_library.cpp)
target_compile_definitions(tilesmith_bench PUBLIC TILESMITH_PEERS="${peers}")
target_link_libraries(tilesmith_bench PUBLIC tilesmith_tuner CLI11::CLI11)
set_source_files_properties(plain_loop.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native")

# bench/run installs the peers.
file(GLOB onednn CONFIGURE_DEPENDS "${peers}/lib/libdnnl.so")
if(onednn)
  add_executable(tilesmith-race onednn.cpp)
  target_compile_options(tilesmith-race PRIVATE -idirafter "${peers}/include")
  target_link_libraries(tilesmith-race PRIVATE tilesmith_bench "${onednn}")
  # It finds its own, newer C++ runtime beside it.
  target_link_options(tilesmith-race PRIVATE -Wl,--allow-shlib-undefined)
endif()
