# The misscope executable: a library of everything but the recorder and cli/, plus cli/.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(HOST REQUIRED IMPORTED_TARGET
  glib-2.0 jansson libdw libelf zlib libzstd liblzma sqlite3 ncursesw)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/(recorder|cli|symbols/jvm_agent)/")
# Code that runs on another architecture is left out. Its disassembler is not.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  list(FILTER core_sources EXCLUDE REGEX "/src/(probe|selftest)/arm64/")
else()
  list(FILTER core_sources EXCLUDE REGEX "/src/(model/.*|probe|selftest)/x86_64/|/src/model/jit/(jit|block_fetches)\\.c")
endif()
# The sanitizers' build is only for the unit tests, and these folders have none. A test that needs
# one fails to link until it is taken off this list.
if(MISSCOPE_SANITIZE)
  list(FILTER core_sources EXCLUDE REGEX "/src/(jobs|regress|selftest|view/tui|analysis/changes)/")
endif()
add_library(misscope_core STATIC ${core_sources})
set(plain_libraries iberty pfm capstone csv m ${CMAKE_DL_LIBS}) # those that pkg-config is not asked for
target_link_libraries(misscope_core PUBLIC PkgConfig::HOST Threads::Threads Zydis ${plain_libraries})
target_include_directories(misscope_core PUBLIC ${CMAKE_BINARY_DIR}/generated)
if(MISSCOPE_SANITIZE)
  set(sanitize -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(misscope_core PUBLIC ${sanitize} -O0 -g1 -fno-omit-frame-pointer
    -DMISSCOPE_SLOW_ASSERTS)
  # Optimising doubles the time to compile, and only the models' tests run long enough to repay it.
  # Elsewhere a check is a call, which is quicker to compile than one in line.
  target_compile_options(misscope_core PRIVATE --param=asan-instrumentation-with-call-threshold=0)
  file(GLOB_RECURSE hot_sources src/model/*.c tests/unit/naive/*.c tests/unit/test_models.c
    tests/unit/test_uncore.c tests/unit/test_attribution.c)
  set_source_files_properties(${hot_sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON
    COMPILE_OPTIONS "-O1;--param=asan-instrumentation-with-call-threshold=7000") # the default
  target_link_options(misscope_core PUBLIC ${sanitize})
endif()

# A third of the time to compile a file goes to this header.
function(precompile_glib target)
  if(MISSCOPE_PRECOMPILE OR MISSCOPE_SANITIZE)
    target_precompile_headers(${target} PRIVATE <glib.h>)
    target_compile_options(${target} PRIVATE -Wno-error=invalid-pch) # apt may update the compiler meanwhile
  endif()
endfunction()
precompile_glib(misscope_core)

# The models' inner loops are compiled again for each kind of vector: see src/model/vectors/form.h.
function(add_vector_form form)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/model/*.simd.c)
  add_library(misscope_${form} OBJECT ${sources})
  target_link_libraries(misscope_${form} PRIVATE PkgConfig::HOST)
  target_compile_options(misscope_${form} PRIVATE -mavx2 -mbmi -mbmi2 ${ARGN}
    -fno-tree-slp-vectorize # it packs pairs of scalar stores, which makes them slower
    $<TARGET_PROPERTY:misscope_core,INTERFACE_COMPILE_OPTIONS>)
  target_compile_definitions(misscope_${form} PRIVATE BUILT_FOR_${form})
  target_sources(misscope_core PRIVATE $<TARGET_OBJECTS:misscope_${form}>)
endfunction()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_vector_form(AVX2)
  add_vector_form(AVX512 -mavx512f -mavx512vl -mavx512bw -mavx512dq -mavx512vpopcntdq)
  if(MISSCOPE_SANITIZE)
    # Checks in code that this processor cannot run would only take time to compile.
    file(STRINGS /proc/cpuinfo has_widest_form REGEX avx512_vpopcntdq LIMIT_COUNT 1)
    if(NOT has_widest_form)
      target_compile_options(misscope_AVX512 PRIVATE -fno-sanitize=all)
    endif()
  endif()
endif()

# Writes generated/OUTPUT: a C initialiser with the name and the text of each matching file.
function(embed_files output name_part)
  file(GLOB paths CONFIGURE_DEPENDS ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
  set(rows "")
  foreach(path ${paths})
    get_filename_component(name ${path} ${name_part})
    file(READ ${path} bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes ${bytes})
    string(APPEND rows "{\"${name}\", \"${bytes}\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT generated/${output} CONTENT "${rows}")
endfunction()
embed_files(cpu_models.inc NAME_WLE data/cpu-models/*.ini)
embed_files(tune_spaces.inc NAME_WLE data/tune/*.txt)
embed_files(html_files.inc NAME src/view/html/*.html src/view/html/*.css src/view/html/*.js)

# Each src/cli/cmd_NAME.c defines `const Command cmd_NAME`; commands.inc lists them for commands.c.
file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
set(command_list "")
foreach(source ${cli_sources})
  if(source MATCHES "/cmd_([a-z_]+)\\.c$")
    string(APPEND command_list "COMMAND(${CMAKE_MATCH_1})\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT generated/commands.inc CONTENT "${command_list}")
# It writes misscope-valgrind's man page and completion too.
add_library(misscope_cli OBJECT ${cli_sources} src/cli/valgrind/option_table.c)
target_link_libraries(misscope_cli PUBLIC misscope_core)
precompile_glib(misscope_cli)
add_executable(misscope)
target_link_libraries(misscope PRIVATE misscope_cli)

file(GLOB valgrind_sources CONFIGURE_DEPENDS src/cli/valgrind/*.c)
add_executable(misscope-valgrind ${valgrind_sources} src/cli/message.c)
target_link_libraries(misscope-valgrind PRIVATE misscope_core)

# What `record --jit` loads into a JVM. misscope finds it beside itself. The JVM may run on musl,
# which lacks the fortified functions.
add_library(misscope-jvm MODULE src/symbols/jvm_agent/agent.c src/symbols/jvm_agent/java_names.c)
target_compile_options(misscope-jvm PRIVATE -fvisibility=hidden -U_FORTIFY_SOURCE)
add_dependencies(misscope misscope-jvm)
