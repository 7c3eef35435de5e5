cmake_minimum_required(VERSION 3.18)
project(misscope VERSION 0.2.0 LANGUAGES C ASM)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
option(MISSCOPE_WERROR "Treat warnings as errors" OFF)
option(MISSCOPE_SANITIZE "Build the unit tests with ASan and UBSan" OFF)
option(MISSCOPE_PRECOMPILE "Precompile glib.h, which is quicker but defeats ccache and clang's tools" OFF)

add_compile_options(-Wall -Wextra -Wconversion $<$<BOOL:${MISSCOPE_WERROR}>:-Werror>)
# Clang reads more into those than GCC does. It objects to enumerations as numbers, to a number as a
# condition, and to initialisers that leave fields zero, all of which this code has on purpose.
if(CMAKE_C_COMPILER_ID STREQUAL "Clang")
  add_compile_options(-Wno-enum-float-conversion -Wno-enum-enum-conversion -Wno-implicit-int-conversion
    -Wno-float-conversion -Wno-missing-field-initializers -Wno-string-concatenation
    -Wno-unneeded-internal-declaration)
  if(CMAKE_C_COMPILER_VERSION VERSION_LESS 15)
    add_compile_options(-Wno-unused-variable) # it takes one that only has a cleanup for unused
  endif()
endif()
add_compile_definitions(_GNU_SOURCE MISSCOPE_VERSION="${PROJECT_VERSION}")
include_directories(src include)
# Assertions name their files from the top of the checkout, so its place changes no byte of the code.
# ccache can make the compiler's paths relative.
file(RELATIVE_PATH relative_sources ${CMAKE_BINARY_DIR} ${PROJECT_SOURCE_DIR}/src)
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/= -fmacro-prefix-map=${relative_sources}=src)

include(cmake/host.cmake)
include(cmake/static_zydis.cmake)
include(cmake/recorder.cmake)
include(cmake/install.cmake)
include(cmake/portable.cmake)
enable_testing()
include(cmake/tests.cmake)
include(cmake/thread_sanitizer.cmake)
