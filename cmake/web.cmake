# The dashboard: web/ is bundled into one script and one style sheet, which are compiled in.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${BUNDLE}/main.js script)
  file(READ ${BUNDLE}/main.css style)
  configure_file(${TEMPLATE} ${OUTPUT} @ONLY)
  file(TOUCH ${OUTPUT})
  return()
endif()

set(JOBFIT_NODE_MODULES "" CACHE PATH "A node_modules made by 'npm ci --omit=dev'; if empty, that is run")
set(web_modules ${JOBFIT_NODE_MODULES})
set(web_lock ${PROJECT_SOURCE_DIR}/package-lock.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${web_lock})
if(NOT web_modules)
  file(SHA256 ${web_lock} sum)
  set(folder ${PROJECT_BINARY_DIR}/web)
  set(web_modules ${folder}/node_modules)
  if(NOT EXISTS ${web_modules}/${sum})
    file(COPY ${PROJECT_SOURCE_DIR}/package.json ${web_lock} DESTINATION ${folder})
    execute_process(COMMAND npm ci --omit=dev --ignore-scripts --no-audit --no-fund --loglevel=error
                    WORKING_DIRECTORY ${folder} OUTPUT_QUIET RESULT_VARIABLE failure)
    if(failure)
      message(FATAL_ERROR "npm ci --omit=dev failed (${failure}). Install npm, or run that elsewhere "
                          "and give its node_modules as -DJOBFIT_NODE_MODULES.")
    endif()
    file(TOUCH ${web_modules}/${sum})
  endif()
endif()

foreach(name preact uplot)
  install(FILES ${web_modules}/${name}/LICENSE DESTINATION ${licences}/${name})
endforeach()

function(jobfit_web_assets output)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/*)
  set(bundle ${PROJECT_BINARY_DIR}/web/bundle)
  set(template ${PROJECT_SOURCE_DIR}/src/server/web_assets.cpp.in)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${web_modules} ${web_modules}/.bin/esbuild
            ${PROJECT_SOURCE_DIR}/web/main.tsx --bundle --minify --target=es2022 --log-level=warning
            --outdir=${bundle}
    COMMAND ${CMAKE_COMMAND} -DBUNDLE=${bundle} -DTEMPLATE=${template} -DOUTPUT=${output} -P
            ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${sources} ${template} ${web_lock}
    COMMENT "Bundling the dashboard"
    VERBATIM)
endfunction()
