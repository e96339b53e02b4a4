# The sanitizers' build is most of CI's time. Code that is no hot loop and is not fuzzed builds in a
# third of it without optimisation, and with the large headers parsed once.
function(jobfit_build_quickly target)
  if(JOBFIT_FUZZ AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    target_compile_options(${target} PRIVATE -O0 -fno-sanitize=fuzzer-no-link)
    target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <filesystem> <functional> <map> <set> <span>
                              <variant> <fmt/core.h> <nlohmann/json.hpp> ${ARGN})
  endif()
endfunction()
