find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(SLEEF REQUIRED IMPORTED_TARGET GLOBAL sleef)
if(LUMET_FILES)
  pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)
  pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)
  pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
  pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)
  pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8)
endif()
pkg_search_module(LUA REQUIRED IMPORTED_TARGET GLOBAL lua5.4 lua-5.4 lua54)
pkg_check_modules(LUAJIT luajit>=2.1)

function(lumet_sources variable)
  list(TRANSFORM ARGN APPEND "/*.c" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# Tensors, kernels and the expression graph, with no Lua in them.
lumet_sources(core_sources base tensor ops kernels/plain kernels/numerical graph compile exec autodiff state)
add_library(lumet_core STATIC ${core_sources} kernels/dispatch.c)
target_include_directories(lumet_core PUBLIC . include)
target_compile_definitions(lumet_core PUBLIC LUMET_VERSION="${PROJECT_VERSION}")
target_link_libraries(lumet_core PUBLIC PkgConfig::SLEEF Threads::Threads m)
include(cmake/kernels.cmake)

lumet_sources(bind_sources bind)
lumet_sources(host_sources host)
if(LUMET_FILES)
  lumet_sources(io_sources io text)
  add_library(lumet_io STATIC ${io_sources})
  target_link_libraries(lumet_io PUBLIC lumet_core PkgConfig::UTF8PROC
                        PRIVATE PkgConfig::ZIP PkgConfig::ZLIB PkgConfig::JANSSON PkgConfig::PCRE2 ${CMAKE_DL_LIBS})
  set_source_files_properties(io/arrow/parquet.c PROPERTIES
                              COMPILE_DEFINITIONS LM_DUCKDB_PATH="${LUMET_DUCKDB}")
  set(below_lua lumet_io lumet_core)
  list(FILTER bind_sources EXCLUDE REGEX "/without_files\\.c$")
else()
  set(below_lua lumet_core)
  list(FILTER bind_sources EXCLUDE REGEX "/(data_files|text|saving)\\.c$")
  list(FILTER host_sources EXCLUDE REGEX "/feed\\.c$")
endif()

include(cmake/declarations.cmake)
file(GLOB_RECURSE lua_files CONFIGURE_DEPENDS ../lua/*.lua ../scripts/*.lua)
file(GENERATE OUTPUT lua_files.txt CONTENT "${lua_files}") # so that removing a file counts too
add_custom_command(
  OUTPUT sources.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DGENERATED=${generated} -DOUTPUT=sources.c
          -P ${CMAKE_CURRENT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${lua_files} ${declarations} ${CMAKE_CURRENT_BINARY_DIR}/lua_files.txt cmake/embed.cmake)
add_library(lumet_scripts STATIC ${CMAKE_CURRENT_BINARY_DIR}/sources.c)
target_include_directories(lumet_scripts PRIVATE .)

# The binding for one Lua, and require("lumet") for it. Whoever loads that supplies Lua itself.
function(lumet_add_binding binding module folder headers)
  add_library(${binding} STATIC ${bind_sources})
  target_include_directories(${binding} SYSTEM PUBLIC ${headers})
  target_link_libraries(${binding} PUBLIC ${below_lua} PRIVATE lumet_scripts)
  add_library(${module} MODULE module/open.c)
  target_link_libraries(${module} PRIVATE ${binding})
  target_link_options(${module} PRIVATE ${never_unloaded})
  set_target_properties(${module} PROPERTIES PREFIX "" OUTPUT_NAME lumet
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
endfunction()
include(CheckLinkerFlag)
check_linker_flag(C -Wl,-z,nodelete LUMET_HAS_NODELETE)
if(LUMET_HAS_NODELETE)
  set(never_unloaded -Wl,-z,nodelete) # the worker threads outlive any one engine
endif()
lumet_add_binding(lumet_bind lumet_module lua "${LUA_INCLUDE_DIRS}")
if(LUAJIT_FOUND)
  lumet_add_binding(lumet_bind_luajit lumet_module_luajit luajit "${LUAJIT_INCLUDE_DIRS}")
endif()
if(LUMET_ROCK_HEADERS) # of the Lua that LuaRocks is building for
  lumet_add_binding(lumet_bind_rock lumet_module_rock rock ${LUMET_ROCK_HEADERS})
endif()

add_library(lumet_host STATIC ${host_sources})
target_link_libraries(lumet_host PUBLIC ${below_lua} PRIVATE lumet_bind PkgConfig::LUA ${CMAKE_DL_LIBS})
include(cmake/library.cmake)

if(LUMET_CLI)
  include(cmake/program.cmake)
endif()
if(LUMET_PYTHON)
  include(cmake/python.cmake)
endif()
if(LUMET_INSTALL)
  include(cmake/install.cmake)
endif()
