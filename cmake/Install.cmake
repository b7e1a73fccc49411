if(SKBUILD)
  # A wheel cannot hold symbolic links, so its library has one plain name.
  set_property(TARGET modsel_shared PROPERTY VERSION)
  set_property(TARGET modsel_shared PROPERTY SOVERSION)
  set_target_properties(modsel modsel_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS modsel_shared LIBRARY DESTINATION modsel)
  install(TARGETS modsel RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
  return()
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS modsel modsel_static)
if(TARGET modsel-mpi)
  install(TARGETS modsel-mpi)
endif()
install(DIRECTORY include/modsel TYPE INCLUDE)
install(FILES docs/modsel.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

# find_package(modsel) gives the shared library, which brings its own dependencies.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/modsel)
set_target_properties(modsel_shared PROPERTIES EXPORT_NAME modsel)
install(TARGETS modsel_shared EXPORT modsel INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT modsel NAMESPACE modsel:: FILE modselConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(modselConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/modselConfigVersion.cmake DESTINATION ${package_folder})

# Paths start from the file's own folder, so that `cmake --install --prefix` may move them all.
file(RELATIVE_PATH libraries_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}
  ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(private_libraries ${OPENBLAS_LIBRARY} ${LAPACKE_LIBRARY} ${CSV_LIBRARY} ${Iconv_LIBRARIES}
  ${OpenMP_C_LIBRARIES})
if(APPLE)
  list(APPEND private_libraries -lc++)
else()
  list(APPEND private_libraries -lstdc++)
endif()
list(JOIN private_libraries " " private_libraries)
configure_file(cmake/modsel.pc.in modsel.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/modsel.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
