# Writes OUTPUT, which defines what generators/source_hashes.h declares.
function(hash_files result)
  set(digests "${HALIDE_VERSION}")
  foreach(file ${ARGN})
    file(SHA256 "${file}" digest)
    string(APPEND digests "${digest}")
  endforeach()
  string(SHA256 digest "${digests}")
  string(SUBSTRING "${digest}" 0 12 digest)
  set(${result} "${digest}" PARENT_SCOPE)
endfunction()

hash_files(lowering ${LOWERING_FILES})
hash_files(generators ${GENERATOR_FILES})
file(WRITE "${OUTPUT}" "#include \"generators/source_hashes.h\"
const char* const tilesmith::halide_version = \"${HALIDE_VERSION}\";
const char* const tilesmith::lowering_source_hash = \"${lowering}\";
const int64_t tilesmith::generators_version = 0x${generators};
")
