# Adds a library to the CMake package, which the Python package leaves out.
function(peephole_install name)
  set_target_properties(peephole_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS peephole_${name} EXPORT peephole-targets COMPONENT library
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()

# Makes the target peephole::NAME from src/peephole/NAME.
#
# Its include path is a folder that holds a link to that one source folder, so a file can include
# only the headers of the targets that it links, and a wrong dependency fails to compile.
function(peephole_library name)
  cmake_parse_arguments(ARG "" "" "SUBFOLDERS;PUBLIC;PRIVATE" ${ARGN})
  set(folder ${PROJECT_SOURCE_DIR}/src/peephole/${name})
  set(patterns ${folder}/*.cpp)
  foreach(subfolder IN LISTS ARG_SUBFOLDERS)
    list(APPEND patterns ${folder}/${subfolder}/*.cpp)
  endforeach()
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})

  set(includes ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${includes}/peephole)
  file(CREATE_LINK ${folder} ${includes}/peephole/${name} SYMBOLIC)

  # A Highway kernel includes itself once for each instruction set.
  set(kernels ${sources})
  list(FILTER kernels INCLUDE REGEX "/nn/(kernels|cores)/")
  set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

  add_library(peephole_${name} STATIC ${sources})
  add_library(peephole::${name} ALIAS peephole_${name})
  target_compile_features(peephole_${name} PUBLIC cxx_std_20)
  target_include_directories(peephole_${name} PUBLIC $<BUILD_INTERFACE:${includes}>)
  target_link_libraries(peephole_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  peephole_install(${name})
endfunction()
