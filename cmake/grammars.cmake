# The tree-sitter grammars, built from npm's packages as the library jobfit_grammars.
set(JOBFIT_GRAMMARS ${PROJECT_SOURCE_DIR}/build/grammars
    CACHE PATH "The folder of the grammars' tarballs; npm fetches those that it lacks")

add_library(jobfit_grammars STATIC)
target_compile_options(jobfit_grammars PRIVATE -w -O2)
target_compile_definitions(jobfit_grammars PRIVATE NDEBUG)

function(jobfit_grammar name version sum)
  set(tarball ${JOBFIT_GRAMMARS}/${name}-${version}.tgz)
  if(NOT EXISTS ${tarball})
    file(MAKE_DIRECTORY ${JOBFIT_GRAMMARS})
    execute_process(COMMAND npm pack --ignore-scripts --loglevel=error ${name}@${version}
                    WORKING_DIRECTORY ${JOBFIT_GRAMMARS} OUTPUT_QUIET RESULT_VARIABLE failure)
    if(failure)
      message(FATAL_ERROR "npm pack ${name}@${version} failed (${failure}). Install npm, or run "
                          "that elsewhere and give the tarball's folder as -DJOBFIT_GRAMMARS.")
    endif()
  endif()
  file(SHA256 ${tarball} found)
  if(NOT found STREQUAL sum)
    message(FATAL_ERROR "${tarball} has the SHA-256 sum ${found}, not ${sum}: remove it.")
  endif()

  set(folder ${PROJECT_BINARY_DIR}/grammars/${name}-${version})
  set(source ${folder}/package/src)
  if(NOT EXISTS ${folder}/ready OR NOT EXISTS ${folder}/package/LICENSE)
    file(ARCHIVE_EXTRACT INPUT ${tarball} DESTINATION ${folder} PATTERNS package/src package/LICENSE)
    # The scanners write a few bytes past the size that they check for, so they are told less.
    file(READ ${source}/tree_sitter/parser.h header)
    string(REPLACE "BUFFER_SIZE 1024" "BUFFER_SIZE 1000" header "${header}")
    file(WRITE ${source}/tree_sitter/parser.h "${header}")
    file(TOUCH ${folder}/ready)
  endif()
  install(FILES ${folder}/package/LICENSE DESTINATION ${licences}/${name})
  target_sources(jobfit_grammars PRIVATE ${source}/parser.c ${source}/scanner.c)
  set_source_files_properties(${source}/parser.c ${source}/scanner.c
                              PROPERTIES INCLUDE_DIRECTORIES ${source})
endfunction()

# Debian's runtime refuses later grammars.
jobfit_grammar(tree-sitter-bash 0.23.3
               10f4d67f56e07bc6cc34c49afb34e232269c1e0a19933880dfdb5dd738a8fc7d)
jobfit_grammar(tree-sitter-python 0.23.6
               aab5b860d93dbf84b37fed532f7dacc0468ede5387d0c74911d68f964287662a)
