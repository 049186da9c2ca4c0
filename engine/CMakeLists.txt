find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(SLEEF REQUIRED IMPORTED_TARGET GLOBAL sleef)
pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_search_module(LUA REQUIRED IMPORTED_TARGET GLOBAL lua5.4 lua-5.4 lua54)
find_library(CSV_LIBRARY csv REQUIRED) # libcsv has no pkg-config file

function(lumet_sources variable)
  list(TRANSFORM ARGN APPEND "/*.c" OUTPUT_VARIABLE patterns)
  file(GLOB files CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# Tensors, kernels and the expression graph, with no Lua in them.
lumet_sources(core_sources base tensor ops graph)
add_library(lumet_core STATIC ${core_sources} kernels/dispatch.c)
target_include_directories(lumet_core PUBLIC . include)
target_compile_definitions(lumet_core PUBLIC LUMET_VERSION="${PROJECT_VERSION}")
target_link_libraries(lumet_core PUBLIC PkgConfig::SLEEF Threads::Threads m)
include(cmake/kernels.cmake)

lumet_sources(io_sources io)
add_library(lumet_io STATIC ${io_sources})
target_link_libraries(lumet_io PUBLIC lumet_core
                      PRIVATE PkgConfig::ZIP PkgConfig::ZLIB PkgConfig::JANSSON ${CSV_LIBRARY})

# The binding, with the Lua library and stock scripts inside. Whoever loads it supplies Lua.
file(GLOB_RECURSE lua_files CONFIGURE_DEPENDS ../lua/*.lua ../scripts/*.lua)
file(GENERATE OUTPUT lua_files.txt CONTENT "${lua_files}") # so that removing a file counts too
add_custom_command(
  OUTPUT sources.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=sources.c -P
          ${CMAKE_CURRENT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${lua_files} ${CMAKE_CURRENT_BINARY_DIR}/lua_files.txt cmake/embed.cmake)
lumet_sources(bind_sources bind)
add_library(lumet_bind OBJECT ${bind_sources} ${CMAKE_CURRENT_BINARY_DIR}/sources.c)
target_include_directories(lumet_bind SYSTEM PUBLIC ${LUA_INCLUDE_DIRS})
target_link_libraries(lumet_bind PUBLIC lumet_io)

# require("lumet") for Lua 5.4. Its worker threads outlive any one state, so it is never unloaded.
add_library(lumet_module MODULE)
target_link_libraries(lumet_module PRIVATE lumet_bind)
target_link_options(lumet_module PRIVATE -Wl,-z,nodelete)
set_target_properties(lumet_module PROPERTIES PREFIX "" OUTPUT_NAME lumet
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lua)

lumet_sources(host_sources host)
add_library(lumet_host STATIC ${host_sources})
target_link_libraries(lumet_host PUBLIC lumet_io PRIVATE lumet_bind PkgConfig::LUA)

lumet_sources(cli_sources cli)
add_executable(lumet_cli ${cli_sources})
target_link_libraries(lumet_cli PRIVATE lumet_host PkgConfig::JANSSON)
set_target_properties(lumet_cli PROPERTIES OUTPUT_NAME lumet
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
