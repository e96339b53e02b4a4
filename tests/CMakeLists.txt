find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# What the tests labelled unit, gpu and fuzz need: CI builds no more than that for the sanitizers.
add_custom_target(sanitized_tests)

# One program a folder, made of its *_test.cpp files.
function(jobfit_tests folder label)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${folder}_test ${sources})
  set_target_properties(${folder}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                  ${CMAKE_CURRENT_BINARY_DIR})
  # Tests spend longer compiling than running.
  target_compile_options(${folder}_test PRIVATE -O0)
  list(LENGTH sources count)
  if(count GREATER 2)
    jobfit_build_quickly(${folder}_test <gmock/gmock.h>)
  endif()
  target_include_directories(${folder}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${folder}_test PRIVATE JOBFIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${folder}_test PRIVATE ${ARGN} GTest::gmock_main rapidcheck)
  if(label MATCHES "^(unit|gpu)$")
    add_dependencies(sanitized_tests ${folder}_test)
  endif()
  if(label STREQUAL slurm)
    set(properties FIXTURES_REQUIRED lab RESOURCE_LOCK lab ENVIRONMENT SLURM_LAB_DIR=${lab_folder})
  elseif(label STREQUAL "kube")
    set(properties FIXTURES_REQUIRED kube RESOURCE_LOCK kube ENVIRONMENT K8S_LAB_DIR=${lab_folder}-kube)
  else()
    set(properties ENVIRONMENT "RC_PARAMS=seed=1 max_success=300")
  endif()
  gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST TEST_FILTER -Postgres*:Quiet*:Campaign*
                       PROPERTIES LABELS ${label} TIMEOUT 600 ${properties})
  if(folder MATCHES "^(slurm|cli)$")
    gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST TEST_FILTER Campaign*
                         PROPERTIES LABELS campaign TIMEOUT 900 ${properties})
  endif()
  if(label STREQUAL slurm)
    # These judge the CPU time that real jobs get, so nothing else may run beside them.
    gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST TEST_FILTER Quiet*
                         PROPERTIES LABELS slurm TIMEOUT 600 RUN_SERIAL ON ${properties})
  endif()
endfunction()

include(GoogleTest)
jobfit_tests(base unit jobfit_base)
jobfit_tests(job unit jobfit_job)
jobfit_tests(script unit jobfit_script)
jobfit_tests(formats unit jobfit_formats ZLIB::ZLIB)
jobfit_tests(net unit jobfit_net)
jobfit_tests(host unit jobfit_host)
jobfit_tests(agent unit jobfit_agent)
add_dependencies(agent_test jobfit-agent)
target_compile_definitions(agent_test PRIVATE JOBFIT_AGENT="$<TARGET_FILE:jobfit-agent>")
jobfit_tests(store unit jobfit_store)
jobfit_tests(slurm_output unit jobfit_slurm)
jobfit_tests(policy unit jobfit_policy)
jobfit_tests(insight unit jobfit_insight)
jobfit_tests(predict unit jobfit_predict)
jobfit_tests(campaign unit jobfit_campaign)
jobfit_tests(kube unit jobfit_kube jobfit_service)
add_dependencies(kube_test jobfit)
target_compile_definitions(kube_test PRIVATE JOBFIT_PROGRAM="$<TARGET_FILE:jobfit>")
jobfit_tests(events unit jobfit_service)
jobfit_tests(service unit jobfit_service)
jobfit_tests(series unit jobfit_cli)
jobfit_tests(cli unit jobfit_formats jobfit_store nlohmann_json::nlohmann_json)
if(TARGET cli_test)
  add_dependencies(cli_test jobfit)
  target_compile_definitions(cli_test PRIVATE JOBFIT_PROGRAM="$<TARGET_FILE:jobfit>")
endif()
jobfit_tests(gpu_advice gpu jobfit_formats jobfit_store nlohmann_json::nlohmann_json)
add_dependencies(gpu_advice_test jobfit)
target_compile_definitions(gpu_advice_test PRIVATE JOBFIT_PROGRAM="$<TARGET_FILE:jobfit>")

# A scripted libnvidia-ml.so.1, in a folder of its own for LD_LIBRARY_PATH, and an old driver's.
foreach(name fake_nvml old_nvml)
  add_library(${name} MODULE gpu/fake_nvml.cpp)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1
                                           LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
endforeach()
target_compile_definitions(old_nvml PRIVATE OLD_DRIVER)
jobfit_tests(gpu gpu jobfit_gpu jobfit_store nlohmann_json::nlohmann_json)
add_dependencies(gpu_test jobfit jobfit-agent fake_nvml old_nvml)
target_compile_definitions(gpu_test PRIVATE JOBFIT_PROGRAM="$<TARGET_FILE:jobfit>"
                                            JOBFIT_AGENT="$<TARGET_FILE:jobfit-agent>"
                                            JOBFIT_FAKE_NVML="$<TARGET_FILE_DIR:fake_nvml>"
                                            JOBFIT_OLD_NVML="$<TARGET_FILE_DIR:old_nvml>")
add_test(NAME gpu.declarations COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/gpu/declarations
                                       ${CMAKE_CXX_COMPILER} ${PROJECT_BINARY_DIR}/nvml-header)
set_tests_properties(gpu.declarations PROPERTIES LABELS gpu TIMEOUT 600 SKIP_RETURN_CODE 77)

# A scripted libcupti, and a program that loads the injection library as NVIDIA's driver does.
jobfit_tests(cupti gpu jobfit_formats)
if(TARGET jobfit-cupti)
  add_library(fake_cupti MODULE cupti/fake_cupti.cpp)
  target_link_libraries(fake_cupti PRIVATE cupti_headers)
  target_link_options(fake_cupti PRIVATE LINKER:-soname,libcupti.so.13)
  set_target_properties(fake_cupti PROPERTIES OUTPUT_NAME cupti SUFFIX .so.13
                                              LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fake_cupti)
  add_executable(cupti_host cupti/host.cpp)
  target_link_libraries(cupti_host PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
  set_target_properties(cupti_host PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(cupti_test jobfit-cupti fake_cupti cupti_host)
  target_compile_definitions(cupti_test PRIVATE JOBFIT_FAKE_CUPTI="$<TARGET_FILE:fake_cupti>"
                                                JOBFIT_CUPTI_HOST="$<TARGET_FILE:cupti_host>")
endif()

# Each of these installs the interpreters if no other has.
jobfit_tests(pyprof profile jobfit_pyprof jobfit_job)
add_test(NAME pyprof.offsets COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/pyprof/offsets)
set_tests_properties(pyprof.offsets PROPERTIES LABELS profile TIMEOUT 600 SKIP_RETURN_CODE 77)
jobfit_tests(profile profile jobfit_service nlohmann_json::nlohmann_json)
add_dependencies(profile_test jobfit fake_nvml)
target_compile_definitions(profile_test PRIVATE JOBFIT_PROGRAM="$<TARGET_FILE:jobfit>"
                                                JOBFIT_FAKE_NVML="$<TARGET_FILE_DIR:fake_nvml>")
if(TARGET jobfit-cupti)
  add_dependencies(profile_test jobfit-cupti fake_cupti cupti_host)
  target_compile_definitions(profile_test PRIVATE JOBFIT_FAKE_CUPTI="$<TARGET_FILE:fake_cupti>"
                                                  JOBFIT_CUPTI_HOST="$<TARGET_FILE:cupti_host>")
endif()

# One cluster serves all tests of a build. Where it cannot run, each test skips with the reason.
set(lab ${CMAKE_CURRENT_SOURCE_DIR}/lab/slurm-lab)
string(SHA1 lab_folder ${PROJECT_BINARY_DIR})
string(SUBSTRING /tmp/jobfit-lab-${lab_folder} 0 24 lab_folder)
add_test(NAME lab.up COMMAND sh -c [[! "$0" check || ("$0" down && "$0" up)]] ${lab})
add_test(NAME lab.down COMMAND sh -c [[! "$0" check || "$0" down]] ${lab})
set_tests_properties(lab.up PROPERTIES FIXTURES_SETUP lab)
set_tests_properties(lab.down PROPERTIES FIXTURES_CLEANUP lab)
set_tests_properties(lab.up lab.down PROPERTIES LABELS slurm TIMEOUT 300
                                                ENVIRONMENT SLURM_LAB_DIR=${lab_folder})
jobfit_tests(slurm slurm jobfit_script jobfit_slurm jobfit_store nlohmann_json::nlohmann_json)
target_sources(slurm_test PRIVATE support/lab.cpp)
add_dependencies(slurm_test jobfit)
add_dependencies(slurm_test jobfit-agent)
add_dependencies(slurm_test fake_nvml)
target_compile_definitions(slurm_test PRIVATE JOBFIT_FAKE_NVML="$<TARGET_FILE_DIR:fake_nvml>")
target_compile_definitions(slurm_test PRIVATE JOBFIT_AGENT="$<TARGET_FILE:jobfit-agent>")
target_compile_definitions(slurm_test PRIVATE JOBFIT_PROGRAM="$<TARGET_FILE:jobfit>")

# The same goes for one Kubernetes.
set(kube ${CMAKE_CURRENT_SOURCE_DIR}/lab/k8s-lab)
add_test(NAME kube.up COMMAND sh -c [[! "$0" check || ("$0" down && "$0" up)]] ${kube})
add_test(NAME kube.down COMMAND sh -c [[! "$0" check || "$0" down]] ${kube})
set_tests_properties(kube.up PROPERTIES FIXTURES_SETUP kube)
set_tests_properties(kube.down PROPERTIES FIXTURES_CLEANUP kube)
set_tests_properties(kube.up kube.down PROPERTIES LABELS kube TIMEOUT 600
                                                  ENVIRONMENT K8S_LAB_DIR=${lab_folder}-kube)
jobfit_tests(kube_lab kube jobfit_kube)
add_dependencies(kube_lab_test jobfit jobfit-agent)
target_compile_definitions(kube_lab_test PRIVATE JOBFIT_PROGRAM="$<TARGET_FILE:jobfit>")

# And for one PostgreSQL server.
set(postgres ${CMAKE_CURRENT_SOURCE_DIR}/lab/postgres-lab)
set(postgres_folder POSTGRES_LAB_DIR=${lab_folder}-postgres)
add_test(NAME postgres.up COMMAND sh -c [[! "$0" check || ("$0" down && "$0" up)]] ${postgres})
add_test(NAME postgres.down COMMAND sh -c [[! "$0" check || "$0" down]] ${postgres})
set_tests_properties(postgres.up PROPERTIES FIXTURES_SETUP postgres)
set_tests_properties(postgres.down PROPERTIES FIXTURES_CLEANUP postgres)
set_tests_properties(postgres.up postgres.down PROPERTIES LABELS postgres TIMEOUT 300
                                                          ENVIRONMENT ${postgres_folder})
# Runs the tests that the filter chooses again, with each TestStore in PostgreSQL.
function(jobfit_tests_on_postgres folder filter)
  gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST TEST_PREFIX postgres.
                       TEST_FILTER ${filter}
                       PROPERTIES LABELS postgres TIMEOUT 600 FIXTURES_REQUIRED postgres
                                  ENVIRONMENT ${postgres_folder})
endfunction()
jobfit_tests_on_postgres(store -Sqlite*)
jobfit_tests_on_postgres(events *)
jobfit_tests_on_postgres(series *)
jobfit_tests_on_postgres(kube ScriptedApi.What*:ScriptedApi.AWa*)
jobfit_tests_on_postgres(cli Postgres*:History*:Measuring.A*:ReadJob.A*)

# A made-up site for the dashboard's tests, and for bench/views.py.
add_executable(made_up_cluster browser/made_up_cluster.cpp browser/made_up_showcase.cpp
                               browser/made_up_site.cpp)
set_target_properties(made_up_cluster PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(made_up_cluster PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(made_up_cluster PRIVATE -O0)
target_link_libraries(made_up_cluster PRIVATE jobfit_service)
foreach(part access pages)
  add_test(NAME browser.${part} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/browser/run ${PROJECT_BINARY_DIR} ${part}.test.js)
  set_tests_properties(browser.${part} PROPERTIES LABELS browser TIMEOUT 900 SKIP_RETURN_CODE 77)
endforeach()

# The server's tests are a client of their own. Debian's Python is the one with their modules.
set(unittest /usr/bin/python3 -B -m unittest -v)
foreach(part access api digest html login operation pods profiles views)
  foreach(name server.${part} postgres.server.${part})
    add_test(NAME ${name} COMMAND env JOBFIT_PROGRAM=$<TARGET_FILE:jobfit> ${unittest} test_${part}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/server)
  endforeach()
  set_tests_properties(server.${part} PROPERTIES LABELS server TIMEOUT 900)
  set_tests_properties(postgres.server.${part} PROPERTIES LABELS postgres TIMEOUT 900
                       FIXTURES_REQUIRED postgres ENVIRONMENT ${postgres_folder})
endforeach()
add_test(NAME server.grafana
         COMMAND env JOBFIT_PROGRAM=$<TARGET_FILE:jobfit> JOBFIT_AGENT=$<TARGET_FILE:jobfit-agent>
                 JOBFIT_FAKE_NVML=$<TARGET_FILE_DIR:fake_nvml> ${unittest} test_grafana
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/server)
set_tests_properties(server.grafana PROPERTIES LABELS server TIMEOUT 900)

add_test(NAME project.install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/project/install ${CMAKE_COMMAND}
                                      ${PROJECT_BINARY_DIR})
add_test(NAME project.layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/project/layers)
add_test(NAME project.demo COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/project/demo $<TARGET_FILE:jobfit>)
set_tests_properties(project.install project.layers project.demo PROPERTIES LABELS project TIMEOUT 600)
