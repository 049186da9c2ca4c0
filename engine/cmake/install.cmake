# Every path in the installed files is relative to them, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

if(LUMET_CLI)
  install(TARGETS lumet_cli)
  install(FILES ../docs/lumet.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
install(TARGETS lumet lumet_static EXPORT lumet INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(TARGETS lumet_module DESTINATION ${CMAKE_INSTALL_LIBDIR}/lua/5.4)
if(LUAJIT_FOUND)
  install(TARGETS lumet_module_luajit DESTINATION ${CMAKE_INSTALL_LIBDIR}/lua/5.1)
endif()
install(FILES ${declarations} DESTINATION ${CMAKE_INSTALL_DATADIR}/lua/5.1/lumet)
install(DIRECTORY ../lua/ DESTINATION ${CMAKE_INSTALL_DATADIR}/lumet/stubs)
install(DIRECTORY ../docs/ TYPE DOC FILES_MATCHING PATTERN *.md)
install(FILES ../LICENSE TYPE DOC)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/lumet)
install(EXPORT lumet NAMESPACE lumet:: FILE lumetConfig.cmake DESTINATION ${package})
write_basic_package_version_file(lumetConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/lumetConfigVersion.cmake DESTINATION ${package})

file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN needed " -l" private)
file(CONFIGURE OUTPUT lumet.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@to_headers@

Name: lumet
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -llumet
Libs.private: -l@private@
]])
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/lumet.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The lumet project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_STRIP_FILES ON)
include(CPack)
