# An installation has the build folder's layout, and copies of the libraries that its programs need.
install(TARGETS tilesmith tilesmith-compile tilesmith-kit tilesmith-measure DESTINATION bin)
install(DIRECTORY "${TILESMITH_DATA}" DESTINATION share)
install(DIRECTORY "${PROJECT_BINARY_DIR}/lib/cmake" DESTINATION lib)
# A cross build that was made once must not fall behind the rest.
install(CODE "if(EXISTS [[${PROJECT_BINARY_DIR}/lib/tilesmith/aarch64/bin/tilesmith-kit]])
  execute_process(COMMAND [[${CMAKE_COMMAND}]] --build [[${PROJECT_BINARY_DIR}/lib/tilesmith/aarch64]] COMMAND_ERROR_IS_FATAL ANY)
endif()")
foreach(folder bin share)
  install(DIRECTORY "${PROJECT_BINARY_DIR}/lib/tilesmith/aarch64/${folder}" DESTINATION lib/tilesmith/aarch64 USE_SOURCE_PERMISSIONS OPTIONAL)
endforeach()

set(provided "^(ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc..)[.])")
set(search_path "$ORIGIN/../lib/tilesmith")
if(SKBUILD)
  string(APPEND provided "|^libHalide")
  list(APPEND search_path "$ORIGIN/../../halide/lib64")
endif()
foreach(program tilesmith tilesmith-compile)
  set_target_properties(${program} PROPERTIES INSTALL_RPATH "${search_path}")
  # Unlike a RUNPATH, an RPATH also finds the libraries' own libraries.
  target_link_options(${program} PRIVATE LINKER:--disable-new-dtags)
endforeach()

# By their sonames alone, since a wheel would turn each link into another copy.
install(CODE "set(provided [[${provided}]])")
install(SCRIPT cmake/licences.cmake)
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "$<TARGET_FILE:tilesmith>" "$<TARGET_FILE:tilesmith-compile>"
    PRE_EXCLUDE_REGEXES "${provided}" RESOLVED_DEPENDENCIES_VAR libraries)
  foreach(library ${libraries})
    get_filename_component(soname "${library}" NAME)
    file(REAL_PATH "${library}" file)
    file(INSTALL DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/tilesmith" TYPE FILE RENAME "${soname}" FILES "${file}")
    if(NOT soname MATCHES Halide)
      install_licence_of("${file}")
    endif()
  endforeach()
  foreach(compiled_in CLI11Config.cmake fmt-config.cmake nlohmann_jsonConfig.cmake)
    install_licence_of(${compiled_in})
  endforeach()
]])

# These come from PyPI, each with its licence. A wheel has no copy of Halide.
cmake_path(GET halide PARENT_PATH site_packages)
set(wheels onnxruntime pybind11)
if(NOT SKBUILD)
  list(APPEND wheels halide)
endif()
foreach(wheel ${wheels})
  file(GLOB_RECURSE licences "${site_packages}/${wheel}-*.dist-info/LICENSE*" "${site_packages}/${wheel}/LICENSE")
  install(FILES ${licences} DESTINATION share/tilesmith/licences/${wheel})
endforeach()
