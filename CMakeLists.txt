cmake_minimum_required(VERSION 3.20)
project(lumet VERSION 0.1.0 LANGUAGES C DESCRIPTION "Metrics and losses written in Lua")

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" LUMET_IS_TOP_LEVEL)
option(LUMET_TESTS "Fail, and do not just skip the tests, if cmocka or Lua 5.4 is missing" OFF)
option(LUMET_INSTALL "Add the rules that install and package lumet" ${LUMET_IS_TOP_LEVEL})
option(LUMET_FILES "Build what needs more than Lua and SLEEF: files, saved states and Unicode" ON)
option(LUMET_CLI "Build the program" ${LUMET_FILES})
option(LUMET_PYTHON "Build the Python package" OFF)
option(LUMET_WERROR "Treat compiler warnings as errors" OFF)
set(LUMET_DUCKDB "" CACHE STRING "Where to look first for libduckdb, which reads Parquet")
set(LUMET_SANITIZE "" CACHE STRING "Sanitizers to build with, as in address,undefined or thread")

if((LUMET_CLI OR LUMET_PYTHON) AND NOT LUMET_FILES)
  message(FATAL_ERROR "The program and the Python package need LUMET_FILES; turn off LUMET_CLI and LUMET_PYTHON too")
elseif(LUMET_TESTS AND NOT LUMET_CLI)
  message(FATAL_ERROR "The tests need the program; turn on LUMET_FILES and LUMET_CLI")
endif()

if(LUMET_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, Debug or RelWithDebInfo" FORCE)
elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  add_compile_options(-O3) # nobody wants unoptimised kernels by accident
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
# No contraction: a formula must round the same way on every instruction set.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes
                    -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno -fno-plt)
# A small update is mostly short calls between the core's files.
include(CheckIPOSupported)
check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE)
if(LUMET_WERROR)
  add_compile_options(-Werror)
endif()
if(LUMET_SANITIZE)
  set(sanitizers -fsanitize=${LUMET_SANITIZE} -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -fno-omit-frame-pointer)
  add_compile_definitions(LM_SANITIZED)
  add_link_options(${sanitizers})
endif()

add_subdirectory(engine)
if(LUMET_IS_TOP_LEVEL AND LUMET_CLI AND NOT SKBUILD)
  enable_testing()
  add_subdirectory(tests)
endif()
