# find_package(Tilesmith) gives Tilesmith::tilesmith (shared) and Tilesmith::tilesmith_static.
if(TARGET Tilesmith::tilesmith)
  return()
endif()

get_filename_component(_tilesmith_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(Tilesmith::tilesmith SHARED IMPORTED)
set_target_properties(Tilesmith::tilesmith PROPERTIES
  IMPORTED_LOCATION "${_tilesmith_root}/lib/libtilesmith.so"
  IMPORTED_SONAME libtilesmith.so
  INTERFACE_INCLUDE_DIRECTORIES "${_tilesmith_root}/include")

add_library(Tilesmith::tilesmith_static STATIC IMPORTED)
set_target_properties(Tilesmith::tilesmith_static PROPERTIES
  IMPORTED_LOCATION "${_tilesmith_root}/lib/libtilesmith.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_tilesmith_root}/include"
  INTERFACE_LINK_LIBRARIES "gomp;stdc++;m;pthread")

unset(_tilesmith_root)
