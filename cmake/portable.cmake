# The target `portable`: the tarball that needs nothing but the kernel. Its executables are the
# ordinary build's objects, linked statically in portable/. See docs/internals/releases.md.
set(stand_ins src/cli/portable/stand_ins.c)
add_library(portable_stand_ins OBJECT EXCLUDE_FROM_ALL ${stand_ins})
target_include_directories(portable_stand_ins SYSTEM PRIVATE ${HOST_INCLUDE_DIRS})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${stand_ins})
file(STRINGS ${stand_ins} wrappers REGEX "^WRAP\\(")
foreach(wrapper ${wrappers})
  string(REGEX MATCH ", ([a-z_]+)," name "${wrapper}")
  target_link_options(portable_stand_ins INTERFACE LINKER:--wrap=${CMAKE_MATCH_1})
endforeach()

# They are not position-independent. Relocating the libraries' tables would cost megabytes at each
# start, which every measured program would inherit as its peak memory: see src/base/small_fork.h.
function(add_portable_executable name objects)
  add_executable(${name}-portable EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${objects}>)
  set_target_properties(${name}-portable PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY portable)
  add_dependencies(${name}-portable ${name})
  target_link_libraries(${name}-portable PRIVATE portable_stand_ins static_zydis
    $<TARGET_FILE:misscope_core> ${HOST_STATIC_LIBRARIES} ${plain_libraries} Threads::Threads)
  set_property(TARGET ${name}-portable APPEND PROPERTY LINK_DEPENDS $<TARGET_FILE:misscope_core>)
  # The map tells which libraries went in, and so which licences the tarball must carry.
  target_link_options(${name}-portable PRIVATE -static -s LINKER:-Map=portable/${name}.map)
  if(CMAKE_SYSROOT) # or else the cross compiler would take its own C library
    target_link_options(${name}-portable PRIVATE -B${CMAKE_SYSROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
  endif()
endfunction()
add_portable_executable(misscope misscope_cli)
add_portable_executable(misscope-valgrind misscope-valgrind)

add_custom_target(portable
  COMMAND ${CMAKE_COMMAND} -E env OBJCOPY=${CMAKE_OBJCOPY} SYSROOT=${CMAKE_SYSROOT} ZYDIS=${ZYDIS_LIBRARY}
    ${PROJECT_SOURCE_DIR}/scripts/portable/pack misscope-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}
  VERBATIM)
add_dependencies(portable misscope-portable misscope-valgrind-portable)
if(TARGET man-pages)
  add_dependencies(portable man-pages)
endif()
