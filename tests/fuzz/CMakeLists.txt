function(jobfit_fuzzer name library)
  add_executable(${name}_fuzz ${name}_fuzz.cpp)
  set_target_properties(${name}_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name}_fuzz PRIVATE ${library})
  target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
endfunction()

# A short, repeatable run from the seeds, which are paths or patterns within the repository.
function(jobfit_fuzz_test name fuzzer)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB seeds CONFIGURE_DEPENDS ${ARGN})
  list(JOIN seeds "," seeds)
  add_test(NAME fuzz.${name} COMMAND ${fuzzer}_fuzz -seed=1 -runs=2000 -max_len=8192
                                     -seed_inputs=${seeds})
  set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz TIMEOUT 600)
endfunction()

jobfit_fuzzer(history jobfit_formats)
jobfit_fuzzer(values jobfit_formats)
jobfit_fuzzer(script jobfit_script)
jobfit_fuzzer(site jobfit_formats)
jobfit_fuzzer(series jobfit_formats)
jobfit_fuzzer(spool jobfit_formats)

jobfit_fuzz_test(sacct_text history tests/fixtures/slurm-*.txt)
jobfit_fuzz_test(slurm_json history tests/fixtures/shape-*.json tests/fixtures/slurm-*.json.gz)
jobfit_fuzz_test(jobs_csv history tests/fixtures/jobs.csv)
jobfit_fuzz_test(swf history tests/fixtures/workload.swf)
jobfit_fuzz_test(values values tests/fixtures/values.txt)
jobfit_fuzz_test(script script examples/job.sh examples/jobs/*.sh)
jobfit_fuzz_test(site site examples/site.toml)
jobfit_fuzz_test(series series tests/fixtures/series-1*.bin)
jobfit_fuzz_test(spool spool examples/job.sh)
