# The extension. Outside a wheel, the package is put together in build/python, for the tests.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
lumet_sources(python_sources python)
Python_add_library(lumet_python MODULE ${python_sources})
target_link_libraries(lumet_python PRIVATE lumet_host Python::NumPy)
target_compile_options(lumet_python PRIVATE -Wno-pedantic) # Python's slots hold functions as data
target_link_options(lumet_python PRIVATE ${never_unloaded})
set(package ${PROJECT_BINARY_DIR}/python/lumet)
set_target_properties(lumet_python PROPERTIES OUTPUT_NAME _native SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  install(TARGETS lumet_python DESTINATION lumet)
  install(TARGETS lumet_cli DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  file(MAKE_DIRECTORY ${package})
  file(GLOB parts CONFIGURE_DEPENDS python/lumet/*)
  foreach(part ${parts})
    cmake_path(GET part FILENAME name)
    file(CREATE_LINK ${part} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
