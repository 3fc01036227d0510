set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# Most of a file's time goes to parsing headers, so a target is compiled, and linted, as one file.
# Names in anonymous namespaces must therefore differ within a folder.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile each target as one file")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_program(PEEPHOLE_CCACHE ccache)
if(PEEPHOLE_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${PEEPHOLE_CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    -fno-semantic-interposition)
if(PEEPHOLE_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined,float-cast-overflow
                      -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()
