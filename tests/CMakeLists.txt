set(examples ${PROJECT_SOURCE_DIR}/scripts/examples)

file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.c)
add_executable(lumet_bench ${bench_sources})
target_link_libraries(lumet_bench PRIVATE lumet_host)
target_compile_definitions(lumet_bench PRIVATE LUMET_EXAMPLES="${examples}")

if(LUMET_TESTS)
  set(required REQUIRED)
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA ${required} IMPORTED_TARGET cmocka)
find_program(LUA_PROGRAM lua5.4 ${required})
if(NOT CMOCKA_FOUND OR NOT LUA_PROGRAM)
  message(STATUS "No tests, since cmocka or lua5.4 is missing; `scripts/dev test` installs them")
  return()
endif()

# Whatever runs kernels runs once on the best instruction set, and once on the baseline.
function(lumet_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ISAS;ENVIRONMENT;COMMAND")
  foreach(isa ${arg_ISAS})
    add_test(NAME ${name}:${isa} COMMAND ${arg_COMMAND} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name}:${isa} PROPERTIES TIMEOUT 900
                         ENVIRONMENT "LUMET_ISA=${isa};${arg_ENVIRONMENT}")
  endforeach()
endfunction()

if(LUMET_SANITIZE) # lua5.4 is not built with the sanitizer that the module needs
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
                  OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(preload LD_PRELOAD=${asan})
  set(sanitizing ASAN_OPTIONS=allocator_may_return_null=1:exitcode=99 UBSAN_OPTIONS=exitcode=99)
endif()

file(GLOB core_tests CONFIGURE_DEPENDS core/*_test.c)
foreach(source ${core_tests})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE lumet_host PkgConfig::CMOCKA)
  target_compile_definitions(${name} PRIVATE LUMET_EXAMPLES="${examples}")
  lumet_add_test(core/${name} ISAS best baseline ENVIRONMENT ${sanitizing} COMMAND ${name})
endforeach()

set(busted ${LUA_PROGRAM} tests/busted.lua)
file(GLOB specs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} lua/*_spec.lua)
foreach(spec ${specs})
  lumet_add_test(${spec} ISAS best baseline COMMAND ${busted} tests/${spec}
                 ENVIRONMENT LUMET_BUILD=${PROJECT_BINARY_DIR} ${preload} ${sanitizing})
endforeach()
file(GLOB specs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cli/*_spec.lua)
foreach(spec ${specs})
  lumet_add_test(${spec} ISAS best COMMAND ${busted} tests/${spec}
                 ENVIRONMENT LUMET_BUILD=${PROJECT_BINARY_DIR} ${sanitizing})
endforeach()
