# find_package(TilesmithTools) gives the program Tilesmith::tuner, and this function:
#
#   tilesmith_add_library(NAME [SHARED] [WORKLOAD FILE...] [SCHEDULES FILE...] [OPTIONS OPTION...])
#
# It makes a target to link, which `tilesmith build` writes again whenever one of the files changes.
if(TARGET Tilesmith::tuner)
  return()
endif()

get_filename_component(_tilesmith_program "${CMAKE_CURRENT_LIST_DIR}/../../../bin/tilesmith" ABSOLUTE)
add_executable(Tilesmith::tuner IMPORTED GLOBAL)
set_target_properties(Tilesmith::tuner PROPERTIES IMPORTED_LOCATION "${_tilesmith_program}")
unset(_tilesmith_program)

function(tilesmith_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 given SHARED "" "WORKLOAD;SCHEDULES;OPTIONS")
  if(given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "tilesmith_add_library: expected WORKLOAD, SCHEDULES or OPTIONS before ${given_UNPARSED_ARGUMENTS}")
  endif()

  set(files)
  set(arguments)
  foreach(kind WORKLOAD SCHEDULES)
    foreach(file IN LISTS given_${kind})
      get_filename_component(file "${file}" ABSOLUTE)
      list(APPEND files "${file}")
      if(kind MATCHES SCHEDULES)
        list(APPEND arguments --schedules)
      endif()
      list(APPEND arguments "${file}")
    endforeach()
  endforeach()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.tilesmith")
  file(MAKE_DIRECTORY "${folder}")
  if(given_SHARED)
    set(libraries "${folder}/lib/libtilesmith.so")
  else()
    set(libraries "${folder}/lib/libtilesmith.a" stdc++ m pthread)
  endif()
  list(GET libraries 0 library)

  # In its own folder, it meets no stray tilesmith.db.
  add_custom_command(OUTPUT "${library}" "${folder}/include/tilesmith.h" "${folder}/include/tilesmith.hpp"
    COMMAND Tilesmith::tuner build ${arguments} ${given_OPTIONS} -o "${folder}"
    DEPENDS "$<TARGET_FILE:Tilesmith::tuner>" ${files}
    WORKING_DIRECTORY "${folder}"
    COMMENT "Building the Tilesmith library ${name}"
    VERBATIM)
  add_custom_target(${name}_kernels DEPENDS "${library}")
  add_library(${name} INTERFACE)
  add_dependencies(${name} ${name}_kernels)
  target_include_directories(${name} INTERFACE "${folder}/include")
  target_link_libraries(${name} INTERFACE ${libraries})
endfunction()
