# Compiles the CUDA kernels into one fatbin, which the SDK loads through the driver.
# Nothing is linked, so nvcc is called directly and a machine without it needs no compiler at all.
cmake_minimum_required(VERSION 3.22)
project(mer_sdk LANGUAGES NONE)

set(MER_CUDA AUTO CACHE STRING "AUTO: compile the kernels if nvcc works. ON: or fail. OFF: never.")
option(MER_STAND_IN "Build the tests' CPU stand-in for the CUDA driver" OFF)
if(NOT MER_CUDA MATCHES "^(AUTO|ON|OFF)$")
    message(FATAL_ERROR "MER_CUDA must be AUTO, ON or OFF; got '${MER_CUDA}'")
endif()

set(kernels "${PROJECT_SOURCE_DIR}/sdk/mer_sdk/gpu/kernels")
if(DEFINED ENV{CUDACXX})
    set(NVCC "$ENV{CUDACXX}")
else()
    find_program(NVCC nvcc HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)
endif()

if(MER_STAND_IN)
    add_subdirectory(tests/gpu/stand_in)
endif()
if(MER_CUDA STREQUAL "OFF")
    return()
endif()

# A real compile, since an nvcc that runs may still be too old or refuse the host's compiler.
set(flags -std=c++17 --use_fast_math)
execute_process(
    COMMAND "${NVCC}" ${flags} --ptx -arch=compute_75 "${kernels}/all.cu" -o kernels.ptx
    WORKING_DIRECTORY "${PROJECT_BINARY_DIR}"
    RESULT_VARIABLE failure
    ERROR_VARIABLE reason
)
if(NOT failure EQUAL 0)
    set(problem "nvcc (${NVCC}) cannot compile the GPU kernels: ${failure}\n${reason}")
    if(MER_CUDA STREQUAL "ON")
        message(FATAL_ERROR "${problem}Name a working nvcc in CUDACXX.")
    endif()
    message(STATUS "${problem}Carrying on without them.")
    return()
endif()

# Machine code for every card from sm_75 that this nvcc knows, and PTX for those that come later.
# All of it is made from one PTX, which takes a third of the time of a front-end pass for each.
execute_process(COMMAND "${NVCC}" --list-gpu-code OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "sm_(75|[89][0-9]|[1-9][0-9][0-9])" cards "${known}")
list(JOIN cards "," cards)
message(STATUS "Compiling the GPU kernels for ${cards}")

file(GLOB sources CONFIGURE_DEPENDS "${kernels}/*")
add_custom_command(
    OUTPUT kernels.fatbin
    COMMAND "${NVCC}" ${flags} --fatbin -arch=compute_75 "-code=${cards},compute_75"
            "${kernels}/all.cu" -o kernels.fatbin
    DEPENDS ${sources}
    VERBATIM
)
add_custom_target(kernels ALL DEPENDS kernels.fatbin)
install(FILES "${PROJECT_BINARY_DIR}/kernels.fatbin" DESTINATION mer_sdk/gpu)
