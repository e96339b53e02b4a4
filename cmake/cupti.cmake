# Defines cupti_headers where CUPTI's headers, and those of CUDA that they include, are to be had.

function(jobfit_find_cupti)
  find_path(CUPTI_HEADERS cupti_activity.h ${ARGN}
            PATH_SUFFIXES include extras/CUPTI/include targets/x86_64-linux/include targets/sbsa-linux/include)
  find_path(CUDA_HEADERS crt/host_defines.h ${ARGN}
            PATH_SUFFIXES include targets/x86_64-linux/include targets/sbsa-linux/include)
endfunction()

function(jobfit_define_cupti_headers)
  find_program(NVCC nvcc)
  if(NVCC)
    file(REAL_PATH ${NVCC} nvcc)
    get_filename_component(beside_nvcc ${nvcc}/../.. ABSOLUTE)
  endif()
  set(toolkits ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} ${beside_nvcc} /usr/local/cuda)
  if(CUDAToolkit_ROOT)
    jobfit_find_cupti(PATHS ${CUDAToolkit_ROOT} NO_DEFAULT_PATH)
  else()
    jobfit_find_cupti(HINTS ${toolkits})
  endif()

  # Where no test may skip, the library's must have it.
  if(NOT (CUPTI_HEADERS AND CUDA_HEADERS) AND (JOBFIT_FETCH_CUPTI OR "$ENV{JOBFIT_NO_SKIP}" STREQUAL 1))
    set(fetched ${PROJECT_BINARY_DIR}/cupti-headers)
    file(REMOVE_RECURSE ${fetched})
    execute_process(COMMAND micromamba create --yes --quiet --prefix ${fetched} --override-channels
                            --channel conda-forge --no-deps cuda-cupti-dev=13.2
                            cuda-cudart-dev_linux-64=13.2 cuda-crt-dev_linux-64=13.2
                    TIMEOUT 240 RESULT_VARIABLE failure)
    if(failure)
      message(WARNING "CUPTI's headers cannot be fetched with micromamba from conda-forge: ${failure}")
    else()
      unset(CUPTI_HEADERS CACHE)
      unset(CUDA_HEADERS CACHE)
      jobfit_find_cupti(PATHS ${fetched} NO_DEFAULT_PATH)
    endif()
  endif()

  if(CUPTI_HEADERS AND CUDA_HEADERS)
    add_library(cupti_headers INTERFACE)
    target_include_directories(cupti_headers SYSTEM INTERFACE ${CUPTI_HEADERS} ${CUDA_HEADERS})
  else()
    message(NOTICE "No CUPTI headers: libjobfit-cupti.so, for `jobfit profile --cuda`, is left out. "
                   "-DCUDAToolkit_ROOT=FOLDER names a toolkit, and -DJOBFIT_FETCH_CUPTI=ON fetches them.")
  endif()
endfunction()

jobfit_define_cupti_headers()
