# Most of a file's compile time goes to its headers and their templates, so the files of a folder
# are compiled several at a time. scripts/check-local-names keeps that from changing their meaning.
option(JOBFIT_UNITY "Compile a folder's files several at a time" ON)
set(JOBFIT_UNITY_FILES 16 CACHE STRING "How many at a time; 0 is the whole folder")

function(jobfit_compile_together target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${JOBFIT_UNITY}
                                             UNITY_BUILD_BATCH_SIZE ${JOBFIT_UNITY_FILES})
  # g++ takes each file that is included for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()
