# What the recorder needs on x86-64 beyond its own sources. cmake/recorder.cmake includes this.

target_sources(misscope-recorder PRIVATE src/isa/x86_64/assembler.c)
target_link_libraries(misscope-recorder PRIVATE static_zydis)

# These files run while the program's vector registers are live.
file(GLOB definedness_sources CONFIGURE_DEPENDS src/recorder/tools/definedness/*.c
  src/recorder/tools/definedness/x86_64/*.c)
set_source_files_properties(src/recorder/tools/heap/x86_64/exact_check.c
  src/recorder/arch/x86_64/saved_vectors.c ${definedness_sources}
  src/recorder/tools/allocations/x86_64/rare_accesses.c
  src/recorder/arch/x86_64/store_check.c PROPERTIES
  COMPILE_OPTIONS "-mgeneral-regs-only;-fno-builtin")

# The names of the system calls, from the kernel's headers.
execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM -include asm/unistd.h -x c /dev/null
  OUTPUT_VARIABLE macros)
string(REGEX MATCHALL "__NR_[a-z0-9_]+" calls "${macros}")
list(TRANSFORM calls REPLACE "__NR_(.+)" "[\\0] = \"\\1\",")
list(JOIN calls "\n" rows)
file(CONFIGURE OUTPUT generated/syscall_names.inc CONTENT "${rows}\n")
target_include_directories(misscope-recorder PRIVATE ${CMAKE_BINARY_DIR}/generated)
