# An outside project as a user of release 0.1 wrote it. It is frozen, and so are its sources.
cmake_minimum_required(VERSION 3.25)
project(peephole_user LANGUAGES CXX)

# First, so that the examples find the package by themselves.
add_subdirectory(examples)

find_package(peephole 0.1 REQUIRED)
add_executable(api api.cpp)
target_link_libraries(api PRIVATE peephole::run peephole::tasks peephole::audit peephole::refine
                                  $<TARGET_NAME_IF_EXISTS:peephole::sumo>)
