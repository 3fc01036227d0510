find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Makes the program test_NAME from the sources in the folder NAME.
function(peephole_test name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(test_${name} ${sources})
  target_include_directories(test_${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(test_${name} PRIVATE
                             PEEPHOLE_STORED="${PROJECT_SOURCE_DIR}/tests/stored")
  # GoogleTest's macros are slow to optimise, and the work is done in the libraries.
  target_compile_options(test_${name} PRIVATE -O0)
  target_link_libraries(test_${name} PRIVATE GTest::gmock GTest::gtest_main ${ARGN})
  gtest_discover_tests(test_${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

peephole_test(core peephole::core rapidcheck)
peephole_test(history peephole::history)
peephole_test(tasks peephole::tasks $<TARGET_NAME_IF_EXISTS:peephole::sumo>)
target_sources(test_tasks PRIVATE sumo_leaks.cpp)
peephole_test(nn peephole::nn hwy::hwy)
peephole_test(policy peephole::policy)
peephole_test(ppo peephole::ppo peephole::tasks)
peephole_test(run peephole::study peephole::tasks)
peephole_test(refine peephole::refine peephole::tasks)
peephole_test(rules peephole::rules)
peephole_test(audit peephole::audit)

# The benchmark of kills and full disks. Here it runs a seeded handful of each.
add_executable(faults ../../benchmarks/faults/faults.cpp ../../benchmarks/faults/injection.cpp)
target_link_libraries(faults PRIVATE peephole::run peephole::tasks)
foreach(call open write fsync ftruncate rename mkdir mkdtemp unlink rmdir)
  target_link_options(faults PRIVATE LINKER:--wrap=${call})
endforeach()
add_test(NAME Faults.LeaveAWholeRunThatEndsOnTheSameWeights COMMAND faults 6 7 1)

# Compiled here so that it keeps compiling; `make fuzz` links it with libFuzzer.
add_library(fuzz_pomdp OBJECT ../fuzz/pomdp.cpp)
target_link_libraries(fuzz_pomdp PRIVATE peephole::tasks)

# oneDNN fixes its instruction set once for a process.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  foreach(isa SSE41 AVX2 AVX512_CORE)
    add_test(NAME Gemms.On${isa} COMMAND test_nn --gtest_filter=Gemms.*)
    set_tests_properties(Gemms.On${isa} PROPERTIES ENVIRONMENT DNNL_MAX_CPU_ISA=${isa})
  endforeach()
  set(caps ONEDNN_MAX_CPU_ISA=SSE41 ONEDNN_MAX_CPU_ISA=AVX2 DNNL_MAX_CPU_ISA=avx2)
  set(widths 4 8 8)
  foreach(cap lanes IN ZIP_LISTS caps widths)
    add_test(NAME InstructionSet.${cap} COMMAND test_nn --gtest_filter=InstructionSet.*)
    set_tests_properties(InstructionSet.${cap} PROPERTIES ENVIRONMENT
                         "ONEDNN_MAX_CPU_ISA=;${cap};PEEPHOLE_TEST_LANES=${lanes}")
  endforeach()
endif()

if(NOT PEEPHOLE_SANITIZE)
  add_test(NAME Package.ServesAnOutsideProject
           COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/installed_package.sh ${PROJECT_BINARY_DIR}
                   ${PROJECT_SOURCE_DIR})
endif()

if(PEEPHOLE_EXAMPLES)
  if(PEEPHOLE_SANITIZE)
    target_sources(train PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/sumo_leaks.cpp)
  endif()
  add_test(NAME Example.TrainsAndEvaluatesEveryTaskWithoutPython
           COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/train_example.sh $<TARGET_FILE:train>
                   ${PROJECT_SOURCE_DIR}/examples/tmaze.toml $<TARGET_EXISTS:peephole::sumo>)
endif()
