# The libraries are static, so a program links what they use too.
include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(nlohmann_json)
find_dependency(tomlplusplus)
find_dependency(Boost)
find_dependency(Threads)
find_dependency(OpenMP COMPONENTS CXX)
find_dependency(dnnl)
find_dependency(hwy)
find_dependency(ZLIB)

include(${CMAKE_CURRENT_LIST_DIR}/peephole-targets.cmake)
