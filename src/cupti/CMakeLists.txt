# This runs inside a job, beside a C++ runtime of any age, so it needs only the C library.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(jobfit-cupti MODULE ${sources})
target_include_directories(jobfit-cupti PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(jobfit-cupti PRIVATE -fno-exceptions -fno-rtti)
target_link_libraries(jobfit-cupti PRIVATE cupti_headers Threads::Threads ${CMAKE_DL_LIBS})
# nodelete: its thread and its callbacks outlive a dlclose.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(jobfit-cupti PRIVATE -static-libstdc++ -static-libgcc LINKER:-z,nodelete
                    LINKER:--version-script=${exports})
# find_cuda_injection looks in the same place from bin/, in a build as in an installation.
set_target_properties(jobfit-cupti PROPERTIES LINK_DEPENDS ${exports}
                                              LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/jobfit)
cmake_path(GET CMAKE_INSTALL_BINDIR PARENT_PATH destination)
cmake_path(APPEND destination lib/jobfit)
install(TARGETS jobfit-cupti LIBRARY DESTINATION ${destination})
