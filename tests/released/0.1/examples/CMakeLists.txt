# This folder also builds by itself, against an installed Peephole.
if(NOT TARGET peephole::run)
  cmake_minimum_required(VERSION 3.25)
  project(peephole_examples LANGUAGES CXX)
  find_package(peephole REQUIRED)
endif()

add_executable(own_task own_task.cpp)
target_link_libraries(own_task PRIVATE peephole::run)

add_executable(step_policy step_policy.cpp)
target_link_libraries(step_policy PRIVATE peephole::policy)

add_executable(train train.cpp)
target_link_libraries(train PRIVATE peephole::run peephole::tasks
                                    $<TARGET_NAME_IF_EXISTS:peephole::sumo>)
