# A libcuda.so.1 that runs the kernels' own source on the CPU. It is never installed.
enable_language(CXX)

# nvcc may be a wrapper script, so its own path does not say where the toolkit is.
execute_process(COMMAND "${NVCC}" --dryrun --ptx "${kernels}/all.cu" ERROR_VARIABLE plan)
string(REGEX MATCH "INCLUDES=\"-I([^\"]+)\"" _ "${plan}")
find_path(CUDA_INCLUDE cuda.h HINTS "${CMAKE_MATCH_1}" REQUIRED)

# pycuda links against hundreds of driver functions. Those that driver.cpp lacks answer 801,
# CUDA_ERROR_NOT_SUPPORTED.
file(READ "${CUDA_INCLUDE}/cuda.h" header)
string(REGEX MATCHALL "cu[A-Z][A-Za-z0-9_]+" names "${header}")
list(APPEND names cuProfilerInitialize cuProfilerStart cuProfilerStop)
list(REMOVE_DUPLICATES names)
list(TRANSFORM names REPLACE ".+" "[[gnu::weak, gnu::alias(\"unsupported\")]] int \\0()")
list(JOIN names ";\n" aliases)
file(CONFIGURE OUTPUT unsupported.cpp
     CONTENT "extern \"C\" {\nstatic int unsupported() { return 801; }\n${aliases};\n}\n")

add_library(cuda SHARED driver.cpp grid.cpp kernels.cpp
            "${CMAKE_CURRENT_BINARY_DIR}/unsupported.cpp")
set_target_properties(cuda PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
target_compile_features(cuda PRIVATE cxx_std_20)
target_include_directories(cuda SYSTEM PRIVATE "${CUDA_INCLUDE}" "${kernels}")
target_compile_options(cuda PRIVATE
    -O2 -march=native -Wall -fno-strict-aliasing -fno-math-errno -fno-semantic-interposition
    # A misaligned vector load faults on a GPU, so it traps here.
    -fsanitize=alignment,bounds -fsanitize-undefined-trap-on-error
    # Both would take a jump between two threads' stacks for an attack.
    -U_FORTIFY_SOURCE -fcf-protection=none
)
target_link_options(cuda PRIVATE -Wl,-Bsymbolic)

# pycuda's build settings: this toolkit's headers, and this library to link against.
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/.aksetup-defaults.py" CONTENT [[
CUDA_ROOT = "@CUDA_INCLUDE@/.."
CUDA_ENABLE_CURAND = False
CUDADRV_LIB_DIR = ["@PROJECT_BINARY_DIR@"]
]])
