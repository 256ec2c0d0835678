# Fills TILESMITH_DATA with what `tilesmith build` puts into a library.
foreach(header runtime/kernel.h runtime/problem/key.h)
  configure_file(${header} "${TILESMITH_DATA}/include/${header}" COPYONLY)
endforeach()
configure_file(runtime/include/tilesmith.h "${TILESMITH_DATA}/package/include/tilesmith.h" COPYONLY)
configure_file(runtime/dropin/exports.map "${TILESMITH_DATA}/dropin.map" COPYONLY)
configure_file(cmake/tilesmith.pc.in "${TILESMITH_DATA}/package/lib/pkgconfig/tilesmith.pc" @ONLY)

set(package "${TILESMITH_DATA}/package/lib/cmake/Tilesmith")
configure_file(cmake/TilesmithConfig.cmake "${package}/TilesmithConfig.cmake" COPYONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file("${package}/TilesmithConfigVersion.cmake" COMPATIBILITY SameMajorVersion)

set(TILESMITH_PYTHON "${PROJECT_SOURCE_DIR}/build/venv/bin/python" CACHE FILEPATH "A Python that has onnx and matplotlib")
function(add_python_program name folder)
  file(GENERATE OUTPUT bin/${name} CONTENT "#!/bin/sh
exec '${TILESMITH_PYTHON}' -E -s -B '${PROJECT_SOURCE_DIR}/${folder}/main.py' \"$@\"
"
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
endfunction()
add_python_program(tilesmith-onnx tuner/import/onnx_reader)
add_python_program(tilesmith-page tuner/report/page_writer)

file(REMOVE_RECURSE "${TILESMITH_DATA}/schedules/winners")
file(MAKE_DIRECTORY "${TILESMITH_DATA}/schedules/winners")
file(GLOB_RECURSE schedules CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/schedules/*.txt")
foreach(file ${schedules})
  configure_file(${file} "${TILESMITH_DATA}/${file}" COPYONLY)
endforeach()

list(FILTER schedules INCLUDE REGEX "^schedules/generic-")
add_custom_command(
  OUTPUT generic.stamp
  COMMAND tilesmith compile-generic
  COMMAND "${CMAKE_COMMAND}" -E touch generic.stamp
  DEPENDS tilesmith-compile ${schedules}
  COMMENT "Compiling the generic kernels")
add_custom_target(product ALL DEPENDS generic.stamp)
add_dependencies(product tilesmith tilesmith-kit tilesmith-measure tilesmith_api)
