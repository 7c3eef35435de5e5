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
add_library(misscope_core STATIC ${core_sources})
target_link_libraries(misscope_core PUBLIC PkgConfig::HOST Threads::Threads Zydis iberty m ${CMAKE_DL_LIBS})
target_link_libraries(misscope_core PUBLIC pfm capstone csv)
target_include_directories(misscope_core PUBLIC ${CMAKE_BINARY_DIR}/generated)
if(MISSCOPE_SANITIZE)
  set(sanitize -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(misscope_core PUBLIC ${sanitize} -O0 -g1 -fno-omit-frame-pointer
    -DMISSCOPE_SLOW_ASSERTS)
  # A third of the time to compile a file goes to this header.
  target_precompile_headers(misscope_core PRIVATE <glib.h>)
  # Optimising doubles the time to compile, and only the models' tests run long enough to repay it.
  file(GLOB_RECURSE model_sources src/model/*.c tests/unit/naive/*.c tests/unit/test_models.c tests/unit/test_uncore.c)
  set_source_files_properties(${model_sources} PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
  target_link_options(misscope_core PUBLIC ${sanitize})
endif()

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
add_executable(misscope)
target_link_libraries(misscope PRIVATE misscope_cli)

file(GLOB valgrind_sources CONFIGURE_DEPENDS src/cli/valgrind/*.c)
add_executable(misscope-valgrind ${valgrind_sources} src/cli/message.c)
target_link_libraries(misscope-valgrind PRIVATE misscope_core)

# What `record --jit` loads into a JVM. misscope finds it beside itself.
add_library(misscope-jvm MODULE src/symbols/jvm_agent/agent.c src/symbols/jvm_agent/java_names.c)
target_compile_options(misscope-jvm PRIVATE -fvisibility=hidden)
add_dependencies(misscope misscope-jvm)
