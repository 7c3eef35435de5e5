# The target `tsan-programs`: misscope and the scheduler's unit test under ThreadSanitizer, for
# tests/cli/test_thread_sanitizer.py.
#
# To be cheap, it compiles again only the code that the engine's threads run, and without optimising.
# The linker then takes whatever is still missing from the ordinary build.
add_custom_target(tsan-programs)
# Without a recorder the engine never runs, and ThreadSanitizer cannot be combined with ASan.
if(NOT TARGET misscope-recorder OR MISSCOPE_SANITIZE)
  return()
endif()

file(GLOB_RECURSE threaded_sources CONFIGURE_DEPENDS
  src/base/*.c src/collect/*.c src/engine/*.c src/model/*.c src/symbols/*.c)
list(FILTER threaded_sources EXCLUDE REGEX "/src/(collect/pmu|model/config|model/arm64)/")
set(annotations tests/tsan/glib_annotations.c)

add_library(misscope_tsan OBJECT EXCLUDE_FROM_ALL ${threaded_sources} ${annotations})
target_link_libraries(misscope_tsan PUBLIC misscope_core)
target_compile_definitions(misscope_tsan PRIVATE $<TARGET_PROPERTY:misscope_core,COMPILE_DEFINITIONS>)
target_compile_options(misscope_tsan PUBLIC -fsanitize=thread -O0 -g1)
target_link_options(misscope_tsan PUBLIC -fsanitize=thread)
target_precompile_headers(misscope_tsan PRIVATE <glib.h>)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${annotations})
file(STRINGS ${annotations} wrappers REGEX "^WRAP\\(")
foreach(wrapper ${wrappers})
  string(REGEX MATCH "g_[a-z_]+" name "${wrapper}")
  target_link_options(misscope_tsan PUBLIC LINKER:--wrap=${name})
endforeach()

# It lies beside misscope, and so finds the same recorder.
add_executable(misscope-tsan EXCLUDE_FROM_ALL $<TARGET_OBJECTS:misscope_cli>)
add_dependencies(misscope-tsan misscope-recorder)
add_executable(test_scheduler-tsan EXCLUDE_FROM_ALL tests/unit/test_scheduler.c)
add_executable(planted_race-tsan EXCLUDE_FROM_ALL tests/tsan/planted_race.c)
foreach(program misscope-tsan test_scheduler-tsan planted_race-tsan)
  target_link_libraries(${program} PRIVATE misscope_tsan)
  add_dependencies(tsan-programs ${program})
endforeach()

# Otherwise clang-tidy would check each of these files twice.
set_target_properties(misscope_tsan test_scheduler-tsan PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
