# The recorder: a separate executable that runs in the profiled process. It runs with the program's
# thread pointer, so nothing in it may use one: no stack protector. It is static, since it must
# also start in a sandbox that has other libraries, or none.
#
# Of the folders that are named after an architecture, in arch/ and in the tools, it takes only this
# one's. arch/NAME/build.cmake adds what else that needs.
set(recorder_arch ${CMAKE_SYSTEM_PROCESSOR})
if(recorder_arch STREQUAL "aarch64")
  set(recorder_arch arm64)
endif()
set(arch_folder ${PROJECT_SOURCE_DIR}/src/recorder/arch/${recorder_arch})
if(NOT EXISTS ${arch_folder})
  message(NOTICE "There is no recorder for ${recorder_arch}: this build cannot simulate.")
  return()
endif()
file(GLOB recorder_sources CONFIGURE_DEPENDS src/recorder/*.c)
foreach(folder core linux tools tools/* arch/${recorder_arch} tools/*/${recorder_arch})
  file(GLOB found CONFIGURE_DEPENDS src/recorder/${folder}/*.c src/recorder/${folder}/*.S)
  list(APPEND recorder_sources ${found})
endforeach()
add_executable(misscope-recorder ${recorder_sources})
target_compile_definitions(misscope-recorder PRIVATE
  RECORDER_MACHINE_HEADER="recorder/arch/${recorder_arch}/machine.h")
set_target_properties(misscope-recorder PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(misscope-recorder PRIVATE
  -fno-stack-protector -U_FORTIFY_SOURCE -fcf-protection=none -fvisibility=hidden)
set_source_files_properties(src/recorder/tools/requests/block_filters.c PROPERTIES
  COMPILE_OPTIONS -mgeneral-regs-only) # its header says why
set_source_files_properties(src/recorder/tools/allocations/hook_filters.c PROPERTIES
  COMPILE_OPTIONS -mgeneral-regs-only) # likewise
target_link_options(misscope-recorder PRIVATE -static-pie -Wl,-z,separate-code)
include(${arch_folder}/build.cmake)
add_dependencies(misscope misscope-recorder)
target_compile_definitions(misscope_core PRIVATE MISSCOPE_RECORDER="misscope-recorder")
