# Fills TILESMITH_DATA with what `tilesmith build` puts into a library.
foreach(header runtime/kernel.h runtime/problem/key.h)
  configure_file(${header} "${TILESMITH_DATA}/include/${header}" COPYONLY)
endforeach()
foreach(header tilesmith.h tilesmith.hpp)
  configure_file(runtime/include/${header} "${TILESMITH_DATA}/package/include/${header}" COPYONLY)
endforeach()
configure_file(runtime/dropin/exports.map "${TILESMITH_DATA}/dropin.map" COPYONLY)
configure_file(cmake/tilesmith.pc.in "${TILESMITH_DATA}/package/lib/pkgconfig/tilesmith.pc" @ONLY)

set(package "${TILESMITH_DATA}/package/lib/cmake/Tilesmith")
configure_file(cmake/TilesmithConfig.cmake "${package}/TilesmithConfig.cmake" COPYONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file("${package}/TilesmithConfigVersion.cmake" COMPATIBILITY SameMajorVersion)

configure_file(cmake/TilesmithToolsConfig.cmake lib/cmake/TilesmithTools/TilesmithToolsConfig.cmake COPYONLY)

# An installed one cannot count on the build's Python.
function(add_python_program name folder script)
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${folder}/*.py")
  foreach(source ${sources})
    cmake_path(GET source FILENAME file)
    configure_file("${source}" "${TILESMITH_DATA}/${name}/${file}" COPYONLY)
  endforeach()
  set(python "${Python_EXECUTABLE}")
  configure_file(cmake/python-program.in bin/${name} @ONLY)
  set(python python3)
  configure_file(cmake/python-program.in to-install/${name} @ONLY)
  install(PROGRAMS "${PROJECT_BINARY_DIR}/to-install/${name}" DESTINATION bin)
endfunction()
add_python_program(tilesmith-onnx tuner/import/onnx_runner main.py)
add_python_program(tilesmith-page tuner/report/page_writer page.py)

file(REMOVE_RECURSE "${TILESMITH_DATA}/schedules")
file(GLOB_RECURSE schedules CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/schedules/*.txt"
  "${PROJECT_SOURCE_DIR}/schedules/*.json")
foreach(file ${schedules})
  configure_file(${file} "${TILESMITH_DATA}/${file}" COPYONLY)
endforeach()

list(FILTER schedules EXCLUDE REGEX "^schedules/winners")
add_custom_command(
  OUTPUT generic.stamp
  COMMAND tilesmith compile-generic
  COMMAND "${CMAKE_COMMAND}" -E touch generic.stamp
  DEPENDS tilesmith-compile ${schedules}
  COMMENT "Compiling the generic kernels whose code has changed")
add_custom_target(product ALL DEPENDS generic.stamp)
add_dependencies(product tilesmith tilesmith-kit tilesmith-measure tilesmith_api)
