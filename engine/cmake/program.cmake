# The program.
pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)
lumet_sources(cli_sources cli)
if(SKBUILD) # see python/launcher.py
  add_library(lumet_cli MODULE ${cli_sources})
  target_link_options(lumet_cli PRIVATE ${never_unloaded})
else()
  add_executable(lumet_cli ${cli_sources})
endif()
target_link_libraries(lumet_cli PRIVATE lumet_host PkgConfig::EDIT)
include(cmake/help.cmake)
set_target_properties(lumet_cli PROPERTIES OUTPUT_NAME lumet
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
