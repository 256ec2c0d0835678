# find_package(Tilesmith) gives Tilesmith::tilesmith (shared), Tilesmith::tilesmith_static, and the drop-ins
# Tilesmith::tilesmith_blas and Tilesmith::tilesmith_darknet.
if(TARGET Tilesmith::tilesmith)
  return()
endif()

get_filename_component(_tilesmith_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

foreach(_tilesmith_name tilesmith tilesmith_blas tilesmith_darknet)
  add_library(Tilesmith::${_tilesmith_name} SHARED IMPORTED)
  set_target_properties(Tilesmith::${_tilesmith_name} PROPERTIES
    IMPORTED_LOCATION "${_tilesmith_root}/lib/lib${_tilesmith_name}.so"
    IMPORTED_SONAME lib${_tilesmith_name}.so
    INTERFACE_INCLUDE_DIRECTORIES "${_tilesmith_root}/include")
endforeach()

add_library(Tilesmith::tilesmith_static STATIC IMPORTED)
set_target_properties(Tilesmith::tilesmith_static PROPERTIES
  IMPORTED_LOCATION "${_tilesmith_root}/lib/libtilesmith.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_tilesmith_root}/include"
  INTERFACE_LINK_LIBRARIES "stdc++;m;pthread")

unset(_tilesmith_root)
