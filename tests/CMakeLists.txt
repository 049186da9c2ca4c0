set(examples ${PROJECT_SOURCE_DIR}/scripts/examples)

file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.c)
add_executable(lumet_bench ${bench_sources})
target_link_libraries(lumet_bench PRIVATE lumet_host)
target_compile_definitions(lumet_bench PRIVATE LUMET_BENCH="${CMAKE_CURRENT_SOURCE_DIR}/bench"
                                               LUMET_EXAMPLES="${examples}")
if(NOT LUMET_WERROR)
  set_target_properties(lumet_bench PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

add_executable(trainer ${examples}/trainer.c)
target_link_libraries(trainer PRIVATE lumet::lumet m)

if(LUMET_TESTS)
  set(required REQUIRED)
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA ${required} IMPORTED_TARGET cmocka)
find_program(LUA_PROGRAM lua5.4 ${required})
find_program(LUAJIT_PROGRAM luajit ${required})
pkg_check_modules(SQLITE ${required} sqlite3)
if(SQLITE_FOUND)
  add_library(lumet_sqlite MODULE ${examples}/sqlite_extension.c)
  target_include_directories(lumet_sqlite SYSTEM PRIVATE ${SQLITE_INCLUDE_DIRS})
  target_link_libraries(lumet_sqlite PRIVATE lumet::lumet)
  set_target_properties(lumet_sqlite PROPERTIES PREFIX "")
endif()
if(LUMET_ENVIRONMENTS) # for the warnings and clang-tidy; its test builds it as a user would
  add_library(xgboost_objective OBJECT ${examples}/xgboost_objective.c)
  target_include_directories(xgboost_objective SYSTEM PRIVATE ${LUMET_ENVIRONMENTS}/python/include)
  target_link_libraries(xgboost_objective PRIVATE lumet::lumet)
endif()
if(NOT CMOCKA_FOUND OR NOT LUA_PROGRAM)
  message(STATUS "No tests, since cmocka or lua5.4 is missing; `scripts/dev test` installs them")
  return()
endif()

# Whatever runs kernels runs on the best instruction set, and on each lesser one.
function(lumet_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ISAS;ENVIRONMENT;COMMAND")
  foreach(isa ${arg_ISAS})
    add_test(NAME ${name}:${isa} COMMAND ${arg_COMMAND} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name}:${isa} PROPERTIES TIMEOUT 900
                         ENVIRONMENT "LUMET_ISA=${isa};${arg_ENVIRONMENT}")
  endforeach()
endfunction()

if(LUMET_SANITIZE MATCHES address) # Lua is not built with the sanitizer that the module needs
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
                  OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(preload LD_PRELOAD=${asan})
  set(sanitizing ASAN_OPTIONS=allocator_may_return_null=1:exitcode=99 UBSAN_OPTIONS=exitcode=99
                 LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp:print_suppressions=0)
endif()

include(CheckLinkerFlag)
check_linker_flag(C -Wl,--wrap=lumet_open LUMET_HAS_WRAP)

function(lumet_add_c_tests folder library)
  add_custom_target(${folder}_tests)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.c)
  if(NOT LUMET_HAS_WRAP)
    list(FILTER sources EXCLUDE REGEX allocation_test)
  endif()
  foreach(source ${sources})
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    add_dependencies(${folder}_tests ${name})
    target_include_directories(${name} PRIVATE core)
    target_link_libraries(${name} PRIVATE ${library} PkgConfig::CMOCKA m)
    target_compile_definitions(${name} PRIVATE LUMET_EXAMPLES="${examples}")
    lumet_add_test(${folder}/${name} ISAS ${ARGN} ENVIRONMENT ${sanitizing} COMMAND ${name})
  endforeach()
endfunction()
lumet_add_c_tests(core lumet_io best avx2 baseline)
lumet_add_c_tests(host lumet::lumet_static best)
if(LUMET_HAS_WRAP)
  foreach(function malloc calloc realloc posix_memalign strdup free)
    target_link_options(allocation_test PRIVATE -Wl,--wrap=${function})
  endforeach()
endif()

# These have no part in this build. They are compiled for the warnings, and for clang-tidy.
add_library(lumet_others OBJECT ../engine/bind/without_files.c install/lean.c install/own_lua.c)
target_link_libraries(lumet_others PRIVATE lumet_bind)

# With libFuzzer, these look for new inputs. Without, they replay those that are stored.
add_custom_target(fuzzers)
foreach(parser arrays states tables columns names)
  add_executable(fuzz_${parser} fuzz/${parser}.c)
  add_dependencies(fuzzers fuzz_${parser})
  if(parser MATCHES "arrays|tables|columns")
    target_sources(fuzz_${parser} PRIVATE fuzz/reading.c)
    target_link_libraries(fuzz_${parser} PRIVATE lumet_io)
  else()
    target_link_libraries(fuzz_${parser} PRIVATE lumet::lumet PkgConfig::ZLIB)
  endif()
  if(LUMET_SANITIZE MATCHES fuzzer)
    target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${parser} PRIVATE fuzz/replay.c)
    file(GLOB stored CONFIGURE_DEPENDS fuzz/${parser}/*)
    lumet_add_test(fuzz/${parser} ISAS best ENVIRONMENT ${sanitizing} COMMAND fuzz_${parser} ${stored})
  endif()
endforeach()

# Runs each spec in a folder under one Lua.
function(lumet_add_specs folder prefix lua)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "ISAS;ENVIRONMENT")
  file(GLOB specs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*_spec.lua)
  foreach(spec ${specs})
    set(isas ${arg_ISAS})
    if(spec MATCHES "laws" AND (LUMET_SANITIZE OR prefix))
      continue() # slow, and about the scripts; cases_spec and check_spec run the same code there
    elseif(spec MATCHES "laws|evaluation|labels|conditions|rewrites|check|catalogue") # about scripts more than kernels
      set(isas best)
    elseif(LUMET_SANITIZE AND NOT spec MATCHES "axes|elementwise|fusion|rank_counts|shortcuts")
      set(isas best) # those few reach every kernel
    endif()
    lumet_add_test(${prefix}${spec} ISAS ${isas} COMMAND ${lua} tests/busted.lua tests/${spec}
                   ENVIRONMENT LUMET_BUILD=${PROJECT_BINARY_DIR} ${arg_ENVIRONMENT} ${sanitizing})
  endforeach()
endfunction()
lumet_add_specs(lua "" "${LUA_PROGRAM}" ISAS best avx2 baseline ENVIRONMENT ${preload})
lumet_add_specs(cli "" ${LUA_PROGRAM} ISAS best ENVIRONMENT LUMET_PRELOAD=${asan})
# LuaJIT unwinds errors in a way that the preloaded sanitizer cannot follow.
if(LUAJIT_PROGRAM AND TARGET lumet_module_luajit AND NOT LUMET_SANITIZE)
  lumet_add_specs(lua luajit/ ${LUAJIT_PROGRAM} ISAS best)
  lumet_add_specs(luajit "" ${LUAJIT_PROGRAM} ISAS best)
endif()
if(LUMET_TESTS AND NOT LUMET_SANITIZE)
  lumet_add_specs(install "" ${LUA_PROGRAM} ISAS best)
endif()

# LUMET_ENVIRONMENTS is the folder in which `scripts/dev test --all` has installed the frameworks.
function(lumet_add_python_test name files environment backend)
  file(GLOB found CONFIGURE_DEPENDS python/test_${files}.py)
  lumet_add_test(python/${name} ISAS best
                 ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python KERAS_BACKEND=${backend}
                 COMMAND ${LUMET_ENVIRONMENTS}/${environment}/bin/python -m pytest -q
                         -p no:cacheprovider ${found})
endfunction()
if(LUMET_PYTHON AND LUMET_ENVIRONMENTS)
  foreach(file packaging lightning torch metric judging labels process boosters sklearn dask surface columns
               transformers torch_lowering)
    lumet_add_python_test(${file} ${file} python jax)
  endforeach()
  lumet_add_python_test(manual manual* python jax)
  lumet_add_python_test(xgboost_in_c xgboost_in_c python jax)
  lumet_add_python_test(keras_on_jax keras* python jax)
  lumet_add_python_test(keras_on_torch keras* python torch)
  lumet_add_python_test(keras_on_tensorflow keras* tensorflow tensorflow)
endif()

# Long tests start first, so that the last of them does not run alone.
get_property(long DIRECTORY PROPERTY TESTS)
list(FILTER long INCLUDE REGEX "python/(keras|packaging|lightning)|install/|catalogue_laws|allocation")
set_tests_properties(${long} PROPERTIES COST 100)
