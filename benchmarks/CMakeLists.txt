find_package(benchmark REQUIRED)

add_executable(update update.cpp)
target_link_libraries(update PRIVATE peephole::ppo benchmark::benchmark_main DNNL::dnnl
                                     OpenMP::OpenMP_CXX)

add_executable(replay replay.cpp)
target_link_libraries(replay PRIVATE peephole::run)

if(TARGET peephole::sumo)
  add_executable(traffic_controller traffic_controller.cpp)
  target_link_libraries(traffic_controller PRIVATE peephole::sumo)
endif()
