# The target `static_zydis`: the decoder, for the recorder and the portable build. Distributions ship
# Zydis only as a shared library, so that is turned into an object.
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
set(converter_source ${PROJECT_SOURCE_DIR}/cmake/library_to_assembly.c)
if(CMAKE_CROSSCOMPILING)
  set(converter ${CMAKE_BINARY_DIR}/library_to_assembly)
  add_custom_command(OUTPUT ${converter} COMMAND cc ${converter_source} -o ${converter}
    DEPENDS ${converter_source} VERBATIM)
else()
  set(converter library_to_assembly)
  add_executable(${converter} EXCLUDE_FROM_ALL ${converter_source})
endif()
add_custom_command(OUTPUT generated/zydis.s
  COMMAND ${converter} ${ZYDIS_LIBRARY} generated/zydis.s
  DEPENDS ${converter} ${ZYDIS_LIBRARY} VERBATIM)
add_library(static_zydis OBJECT EXCLUDE_FROM_ALL generated/zydis.s)
# Without separate-code, which is not the default on arm64, the code after its data would be writable too.
target_link_options(static_zydis INTERFACE -Wl,-z,separate-code -Wl,-T,${PROJECT_SOURCE_DIR}/cmake/library_to_assembly.ld)
