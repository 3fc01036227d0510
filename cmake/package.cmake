# What `cmake --install` gives: the libraries, their headers, and the files for find_package.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/peephole)
write_basic_package_version_file(peephole-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY src/peephole src/compat/peephole TYPE INCLUDE COMPONENT library
        FILES_MATCHING PATTERN *.h)
install(EXPORT peephole-targets NAMESPACE peephole:: DESTINATION ${package_folder} COMPONENT library)
install(FILES cmake/peephole-config.cmake ${PROJECT_BINARY_DIR}/peephole-config-version.cmake
        DESTINATION ${package_folder} COMPONENT library)
