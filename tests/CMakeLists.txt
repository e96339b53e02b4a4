find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# What the tests labelled unit, gpu and fuzz need: CI builds no more than that for the sanitizers.
add_custom_target(sanitized_tests)

# One program a folder, made of its *_test.cpp files.
function(jobfit_tests folder label)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${folder}_test ${sources})
  jobfit_compile_together(${folder}_test)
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

# For a folder whose tests run the real jobfit.
function(jobfit_runs_program folder)
  add_dependencies(${folder}_test jobfit)
  target_compile_definitions(${folder}_test PRIVATE JOBFIT_PROGRAM="$<TARGET_FILE:jobfit>")
endfunction()

# One lab serves all tests of a build that require it. Where it cannot run, each skips with the reason.
function(jobfit_lab name script label environment)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/lab/${script})
  add_test(NAME ${name}.up COMMAND sh -c [[! "$0" check || ("$0" down && "$0" up)]] ${script})
  add_test(NAME ${name}.down COMMAND sh -c [[! "$0" check || "$0" down]] ${script})
  set_tests_properties(${name}.up PROPERTIES FIXTURES_SETUP ${name})
  set_tests_properties(${name}.down PROPERTIES FIXTURES_CLEANUP ${name})
  set_tests_properties(${name}.up ${name}.down PROPERTIES LABELS ${label} TIMEOUT 600 ENVIRONMENT ${environment})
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
jobfit_runs_program(kube)
jobfit_tests(events unit jobfit_service)
jobfit_tests(service unit jobfit_service)
jobfit_tests(series unit jobfit_cli)
jobfit_tests(cli unit jobfit_formats jobfit_store nlohmann_json::nlohmann_json)
jobfit_runs_program(cli)
jobfit_tests(gpu_advice gpu jobfit_formats jobfit_store nlohmann_json::nlohmann_json)
jobfit_runs_program(gpu_advice)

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
jobfit_runs_program(gpu)
add_dependencies(gpu_test jobfit-agent fake_nvml old_nvml)
target_compile_definitions(gpu_test PRIVATE JOBFIT_AGENT="$<TARGET_FILE:jobfit-agent>"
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
jobfit_runs_program(profile)
add_dependencies(profile_test fake_nvml)
target_compile_definitions(profile_test PRIVATE JOBFIT_FAKE_NVML="$<TARGET_FILE_DIR:fake_nvml>")
if(TARGET jobfit-cupti)
  add_dependencies(profile_test jobfit-cupti fake_cupti cupti_host)
  target_compile_definitions(profile_test PRIVATE JOBFIT_FAKE_CUPTI="$<TARGET_FILE:fake_cupti>"
                                                  JOBFIT_CUPTI_HOST="$<TARGET_FILE:cupti_host>")
endif()

string(SHA1 lab_folder ${PROJECT_BINARY_DIR})
string(SUBSTRING /tmp/jobfit-lab-${lab_folder} 0 24 lab_folder)
jobfit_lab(lab slurm-lab slurm SLURM_LAB_DIR=${lab_folder})
jobfit_tests(slurm slurm jobfit_script jobfit_slurm jobfit_store nlohmann_json::nlohmann_json)
target_sources(slurm_test PRIVATE support/lab.cpp)
jobfit_runs_program(slurm)
add_dependencies(slurm_test jobfit-agent fake_nvml)
target_compile_definitions(slurm_test PRIVATE JOBFIT_AGENT="$<TARGET_FILE:jobfit-agent>"
                                              JOBFIT_FAKE_NVML="$<TARGET_FILE_DIR:fake_nvml>")

jobfit_lab(kube k8s-lab kube K8S_LAB_DIR=${lab_folder}-kube)
jobfit_tests(kube_lab kube jobfit_kube)
jobfit_runs_program(kube_lab)
add_dependencies(kube_lab_test jobfit-agent)

set(postgres_folder POSTGRES_LAB_DIR=${lab_folder}-postgres)
jobfit_lab(postgres postgres-lab postgres ${postgres_folder})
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
add_test(NAME server.dataset COMMAND env JOBFIT_PROGRAM=$<TARGET_FILE:jobfit> ${unittest} test_dataset
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/server)
add_test(NAME server.grafana
         COMMAND env JOBFIT_PROGRAM=$<TARGET_FILE:jobfit> JOBFIT_AGENT=$<TARGET_FILE:jobfit-agent>
                 JOBFIT_FAKE_NVML=$<TARGET_FILE_DIR:fake_nvml> ${unittest} test_grafana
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/server)
set_tests_properties(server.dataset server.grafana PROPERTIES LABELS server TIMEOUT 900)

# Faults at seeded points, and what older and newer releases leave. See faults/run.
function(jobfit_fault_test name)
  add_test(NAME ${name} COMMAND env JOBFIT_PROGRAM=$<TARGET_FILE:jobfit> JOBFIT_AGENT=$<TARGET_FILE:jobfit-agent>
                                JOBFIT_FAKE_NVML=$<TARGET_FILE_DIR:fake_nvml> ${CMAKE_CURRENT_SOURCE_DIR}/faults/run ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS faults TIMEOUT 900 SKIP_RETURN_CODE 77)
endfunction()
foreach(part backup clock disk kills locks releases)
  jobfit_fault_test(faults.${part} test_${part})
  jobfit_fault_test(postgres.faults.${part} test_${part})
  set_tests_properties(postgres.faults.${part} PROPERTIES FIXTURES_REQUIRED postgres ENVIRONMENT ${postgres_folder})
endforeach()
jobfit_fault_test(faults.slurm --lab test_slurm)
jobfit_fault_test(postgres.faults.slurm --lab test_slurm.Submissions)
set_tests_properties(faults.slurm PROPERTIES FIXTURES_REQUIRED lab RESOURCE_LOCK lab
                                             ENVIRONMENT SLURM_LAB_DIR=${lab_folder})
set_tests_properties(postgres.faults.slurm PROPERTIES FIXTURES_REQUIRED "lab;postgres" RESOURCE_LOCK lab
                     ENVIRONMENT "SLURM_LAB_DIR=${lab_folder};${postgres_folder}")

add_test(NAME project.links COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/project/links.py
                                    $<TARGET_FILE:jobfit>)
set_tests_properties(project.links PROPERTIES LABELS project SKIP_RETURN_CODE 77)

add_test(NAME project.install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/project/install ${CMAKE_COMMAND}
                                      ${PROJECT_BINARY_DIR})
add_test(NAME project.layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/project/layers)
add_test(NAME project.local_names COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/project/local-names)
set_tests_properties(project.local_names PROPERTIES LABELS project SKIP_RETURN_CODE 77)
add_test(NAME project.demo COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/project/demo $<TARGET_FILE:jobfit>)
set_tests_properties(project.install project.layers project.demo PROPERTIES LABELS project TIMEOUT 600)
add_test(NAME project.manual COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/project/manual $<TARGET_FILE:jobfit>
                                     ${PROJECT_BINARY_DIR}/packaging/manual)
set_tests_properties(project.manual PROPERTIES LABELS project TIMEOUT 600)

# These try what scripts/package makes, and so compile the programs again with another toolchain.
foreach(part make tarball debs from-git site)
  add_test(NAME package.${part} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/${part})
  set_tests_properties(package.${part} PROPERTIES LABELS package TIMEOUT 3600 SKIP_RETURN_CODE 77)
endforeach()
set_tests_properties(package.make PROPERTIES FIXTURES_SETUP packages)
set_tests_properties(package.tarball package.debs package.site PROPERTIES FIXTURES_REQUIRED packages)
