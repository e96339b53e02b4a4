add_executable(make_dump make_dump.cpp)
set_target_properties(make_dump PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(make_dump PRIVATE jobfit_base)

foreach(tool agent_load series_size)
  add_executable(${tool} ${tool}.cpp)
  set_target_properties(${tool} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${tool} PRIVATE jobfit_service jobfit_net)
endforeach()
