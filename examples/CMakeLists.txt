add_executable(train train.cpp)
target_link_libraries(train PRIVATE peephole::run peephole::tasks
                                    $<TARGET_NAME_IF_EXISTS:peephole::sumo>)
