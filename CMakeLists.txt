cmake_minimum_required(VERSION 3.20)
project(spbench LANGUAGES C)

option(SPBENCH_WERROR "Treat compiler warnings as errors" OFF)
set(SPBENCH_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")
set(SPBENCH_KERNELS all CACHE STRING "The kernels to build now: all, common or none")

find_package(Python REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)

execute_process(COMMAND "${CMAKE_C_COMPILER}" -march=native -dM -E -x c /dev/null
                OUTPUT_VARIABLE macros ERROR_QUIET)
if(macros MATCHES __AVX512VL__)
  set(native_isa avx512)
elseif(macros MATCHES __AVX2__)
  set(native_isa avx2)
else()
  set(native_isa portable)
endif()

# The prebuilt kernels, and the flags they share with run-time compilation, come from the
# package's own tables of operations, types and monoids.
set(generated "${CMAKE_BINARY_DIR}/generated")
file(GLOB generator_sources spbench/core/*.py spbench/kernels/compiler/*.py spbench/ops/*.py
     tools/generate/*.py csrc/runtime/bindings.h csrc/include/spbench.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator_sources})
execute_process(
  COMMAND "${Python_EXECUTABLE}" -B -m tools.generate "${generated}"
          "${CMAKE_SYSTEM_PROCESSOR}" "${SPBENCH_KERNELS}" "${native_isa}"
  WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}"
  COMMAND_ERROR_IS_FATAL ANY)

file(GLOB runtime_sources CONFIGURE_DEPENDS csrc/runtime/*.c csrc/io/*.c)
add_library(spbench SHARED ${runtime_sources})
include("${generated}/kernels.cmake")
target_include_directories(spbench PRIVATE csrc "${generated}")
target_link_libraries(spbench PRIVATE Threads::Threads)
target_compile_options(spbench PRIVATE -Wall -Wextra)
set_target_properties(spbench PROPERTIES SUFFIX ".so")

if(NOT APPLE) # the pool's threads outlive a dlclose, so their code must too
  target_link_options(spbench PRIVATE LINKER:-z,nodelete)
endif()
if(SPBENCH_WERROR)
  target_compile_options(spbench PRIVATE -Werror)
endif()
if(SPBENCH_SANITIZE)
  set(sanitizers -fsanitize=${SPBENCH_SANITIZE} -fno-sanitize-recover=all)
  target_compile_options(spbench PRIVATE ${sanitizers} -O1 -g1)
  target_link_options(spbench PRIVATE ${sanitizers})
endif()

install(TARGETS spbench LIBRARY DESTINATION spbench/lib)
install(FILES "${generated}/spbench/lib/bindings.py" DESTINATION spbench/lib)
install(DIRECTORY csrc examples matrices DESTINATION spbench/lib PATTERN __pycache__ EXCLUDE)
if(NOT SPBENCH_KERNELS STREQUAL all)
  install(DIRECTORY "${generated}/kernels" DESTINATION spbench/lib)
endif()
