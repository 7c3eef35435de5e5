# What the recorder needs on x86-64 beyond its own sources. cmake/recorder.cmake includes this.

# The decoder. Distributions ship Zydis only as a shared library, so that is turned into an object.
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
add_executable(library_to_assembly cmake/library_to_assembly.c)
add_custom_command(OUTPUT generated/zydis.s
  COMMAND library_to_assembly ${ZYDIS_LIBRARY} generated/zydis.s
  DEPENDS library_to_assembly ${ZYDIS_LIBRARY})
target_sources(misscope-recorder PRIVATE src/isa/x86_64/assembler.c generated/zydis.s)
target_link_options(misscope-recorder PRIVATE
  -Wl,-T,${PROJECT_SOURCE_DIR}/cmake/library_to_assembly.ld)

# This file runs while the program's vector registers are live.
set_source_files_properties(src/recorder/tools/heap/x86_64/exact_check.c PROPERTIES
  COMPILE_OPTIONS "-mgeneral-regs-only;-fno-builtin")
