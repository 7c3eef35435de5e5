# The recorder: a separate executable that runs in the profiled process. It runs with the program's
# thread pointer, so nothing in it may use one: no stack protector. It is static, since it must
# also start in a sandbox that has other libraries, or none.
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
add_executable(library_to_assembly cmake/library_to_assembly.c)
add_custom_command(OUTPUT generated/zydis.s
  COMMAND library_to_assembly ${ZYDIS_LIBRARY} generated/zydis.s
  DEPENDS library_to_assembly ${ZYDIS_LIBRARY})
file(GLOB_RECURSE recorder_sources CONFIGURE_DEPENDS src/recorder/*.c src/recorder/*.S)
add_executable(misscope-recorder ${recorder_sources} src/isa/x86_64/assembler.c generated/zydis.s)
set_target_properties(misscope-recorder PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(misscope-recorder PRIVATE
  -fno-stack-protector -U_FORTIFY_SOURCE -fcf-protection=none -fvisibility=hidden)
set_source_files_properties(src/recorder/tools/heap/x86_64/exact_check.c PROPERTIES
  COMPILE_OPTIONS "-mgeneral-regs-only;-fno-builtin")
target_link_options(misscope-recorder PRIVATE -static-pie -Wl,-z,separate-code
  -Wl,-T,${CMAKE_CURRENT_LIST_DIR}/library_to_assembly.ld)
add_dependencies(misscope misscope-recorder)
target_compile_definitions(misscope_core PRIVATE MISSCOPE_RECORDER="misscope-recorder")
