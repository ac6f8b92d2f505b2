// What the kernels share: eight halves in one load, and sums across the lanes of a warp.
#pragma once

// The CPU stand-in of the tests brings its own version of what is inside this guard.
#ifdef __CUDACC__
#include <cuda_fp16.h>

// One tensor-core instruction: sums (16 x 8) += a (16 x 8) b (8 x 8), spread over a warp.
// With g = lane / 4 and t = lane % 4, a lane gives elements 2t and 2t + 1 of a's rows g and g + 8
// and of b's column g. It holds elements 2t and 2t + 1 of the sums' rows g and g + 8.
__device__ inline void mma(float (&sums)[4], unsigned a_upper, unsigned a_lower, unsigned b) {
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a_upper), "r"(a_lower), "r"(b));
}
#endif

// One resident block is enough to ask for: the compiler would spill registers to fit more.
#define KERNEL(max_threads) extern "C" __global__ void __launch_bounds__(max_threads, 1)

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

// Eight halves, packed. Value-initialised, they are zeros.
using Half8 = uint4;

struct Float8 {
    float at[8];
};

__device__ inline Half8 load8(const __half* from) {
    return __ldg(reinterpret_cast<const Half8*>(from));
}

__device__ inline Float8 widen(Half8 packed) {
    const __half2* pairs = reinterpret_cast<const __half2*>(&packed);
    Float8 values;
    for (int i = 0; i < 4; ++i) {
        const float2 pair = __half22float2(pairs[i]);
        values.at[2 * i] = pair.x;
        values.at[2 * i + 1] = pair.y;
    }
    return values;
}

__device__ inline Half8 narrow(const Float8& values) {
    Half8 packed;
    __half2* pairs = reinterpret_cast<__half2*>(&packed);
    for (int i = 0; i < 4; ++i) {
        pairs[i] = __floats2half2_rn(values.at[2 * i], values.at[2 * i + 1]);
    }
    return packed;
}

__device__ inline void store8(__half* to, const Float8& values) {
    *reinterpret_cast<Half8*>(to) = narrow(values);
}

__device__ inline float load1(const __half* from) { return __half2float(__ldg(from)); }

// The sum over each run of LANES neighbouring lanes, in all of them. The whole warp must call.
template <int LANES = WARP>
__device__ inline float lane_sum(float value) {
    for (int gap = LANES / 2; gap > 0; gap /= 2) value += __shfl_xor_sync(ALL_LANES, value, gap);
    return value;
}

__device__ inline float lane_max(float value) {
    for (int gap = WARP / 2; gap > 0; gap /= 2) {
        value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, gap));
    }
    return value;
}
