if(NOT JOBFIT_FUZZ)
  add_compile_options(-fstack-protector-strong "$<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=2>")
  add_link_options(LINKER:-z,relro,-z,now,--as-needed)
endif()

# One library a folder, made of every source in it. scripts/check-layers holds the order.
function(jobfit_folder name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(jobfit_${name} STATIC ${sources})
  jobfit_compile_together(jobfit_${name})
  target_include_directories(jobfit_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(jobfit_${name} PUBLIC ${ARGN})
endfunction()

jobfit_folder(base fmt::fmt Threads::Threads date::date-tz PkgConfig::utf8proc)
jobfit_folder(job jobfit_base)
jobfit_folder(script jobfit_job)
target_include_directories(jobfit_script SYSTEM PRIVATE ${TREE_SITTER_HEADERS} ${YAML_CPP_HEADERS})
target_link_libraries(jobfit_script PRIVATE jobfit_grammars ${TREE_SITTER_LIBRARY} ${YAML_CPP_LIBRARY}
                      nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
jobfit_folder(host jobfit_job)
jobfit_folder(formats jobfit_job ZLIB::ZLIB nlohmann_json::nlohmann_json
              tomlplusplus::tomlplusplus PkgConfig::zstd)
jobfit_folder(net jobfit_base Boost::headers OpenSSL::SSL)
target_compile_definitions(jobfit_net PRIVATE OPENSSL_API_COMPAT=30000)
jobfit_folder(gpu jobfit_host jobfit_net ${CMAKE_DL_LIBS})
jobfit_folder(store jobfit_net jobfit_formats SQLite::SQLite3)
# libpq is loaded only when a store needs it.
target_include_directories(jobfit_store SYSTEM PRIVATE ${libpq_INCLUDE_DIRS})
target_link_libraries(jobfit_store PRIVATE ${CMAKE_DL_LIBS})
jobfit_folder(slurm jobfit_formats)
jobfit_folder(kube jobfit_formats jobfit_net jobfit_script nlohmann_json::nlohmann_json)
target_include_directories(jobfit_kube SYSTEM PRIVATE ${YAML_CPP_HEADERS})
target_link_libraries(jobfit_kube PRIVATE ${YAML_CPP_LIBRARY})
jobfit_folder(pyprof jobfit_base)
jobfit_folder(predict jobfit_job nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
# XGBoost is loaded only for training, by the name that linking would have recorded.
execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${XGBOOST_LIBRARY} OUTPUT_VARIABLE xgboost_header)
if(NOT xgboost_header MATCHES "SONAME +([^\n]+)")
  message(FATAL_ERROR "${XGBOOST_LIBRARY} is not a shared library")
endif()
set_source_files_properties(predict/boost.cpp PROPERTIES COMPILE_DEFINITIONS JOBFIT_XGBOOST="${CMAKE_MATCH_1}")
target_include_directories(jobfit_predict SYSTEM PRIVATE ${XGBOOST_HEADERS})
jobfit_folder(policy jobfit_job)
jobfit_folder(insight jobfit_job)
jobfit_folder(service jobfit_formats jobfit_insight jobfit_policy jobfit_predict jobfit_script jobfit_slurm
              jobfit_gpu jobfit_host jobfit_kube jobfit_net jobfit_pyprof jobfit_store tomlplusplus::tomlplusplus)
jobfit_folder(campaign jobfit_host jobfit_policy jobfit_script jobfit_slurm)
target_include_directories(jobfit_campaign SYSTEM PRIVATE ${YAML_CPP_HEADERS})
target_link_libraries(jobfit_campaign PRIVATE Boost::headers ${YAML_CPP_LIBRARY})
jobfit_folder(server jobfit_service)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../docs/openapi.yaml)
file(READ ../docs/openapi.yaml openapi)
configure_file(server/openapi.cpp.in openapi.cpp @ONLY)
jobfit_web_assets(${CMAKE_CURRENT_BINARY_DIR}/web_assets.cpp)
target_sources(jobfit_server PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/openapi.cpp
                                     ${CMAKE_CURRENT_BINARY_DIR}/web_assets.cpp)
target_compile_options(jobfit_server PRIVATE -Wno-overlength-strings)
jobfit_folder(cli jobfit_campaign jobfit_server CLI11::CLI11)
jobfit_folder(agent jobfit_formats jobfit_gpu jobfit_host jobfit_net)
set_source_files_properties(cli/parse.cpp PROPERTIES COMPILE_DEFINITIONS
                                                     JOBFIT_VERSION="${PROJECT_VERSION}")
# A macro, a using-directive and a generated file, which other files must not be compiled with.
set_source_files_properties(net/digest.cpp formats/cuda_trace.cpp ${CMAKE_CURRENT_BINARY_DIR}/web_assets.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

foreach(name service server cli)
  jobfit_build_quickly(jobfit_${name})
endforeach()

add_executable(jobfit cli/main.cpp)
target_link_libraries(jobfit PRIVATE jobfit_cli)
install(TARGETS jobfit)

add_executable(jobfit-agent agent/main.cpp)
target_compile_definitions(jobfit-agent PRIVATE JOBFIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(jobfit-agent PRIVATE jobfit_agent)
install(TARGETS jobfit-agent COMPONENT agent)

if(TARGET cupti_headers)
  add_subdirectory(cupti)
  add_dependencies(jobfit jobfit-cupti)
endif()
