# The API is apart because it needs a dispatch table, which only a built library has.
file(GLOB core_sources CONFIGURE_DEPENDS *.cpp cuda/*.cpp log/*.cpp problem/*.cpp)
file(GLOB api_sources CONFIGURE_DEPENDS api/*.cpp)
add_library(tilesmith_core STATIC ${core_sources})
add_library(tilesmith_api STATIC ${api_sources})
target_link_libraries(tilesmith_core PUBLIC fmt::fmt-header-only OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
target_link_libraries(tilesmith_api PUBLIC tilesmith_core)
foreach(dropin blas darknet)
  add_library(tilesmith_${dropin} STATIC dropin/${dropin}.cpp dropin/routine.cpp)
  target_link_libraries(tilesmith_${dropin} PRIVATE tilesmith_core)
  add_dependencies(tilesmith_api tilesmith_${dropin})
endforeach()
target_sources(tilesmith_blas PRIVATE dropin/xerbla.cpp)

foreach(library tilesmith_core tilesmith_api tilesmith_blas tilesmith_darknet)
  # objcopy cannot make a GNU unique symbol local.
  target_compile_options(${library} PRIVATE -fno-gnu-unique -fno-semantic-interposition)
  set_target_properties(${library} PROPERTIES ARCHIVE_OUTPUT_DIRECTORY "${TILESMITH_DATA}")
endforeach()
