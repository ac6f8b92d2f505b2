// As much of CUDA C++ as the kernels use, in plain C++.
#pragma once

#include <math.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "grid.h"

#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(...)

using std::max;
using std::min;

using __half = _Float16;
struct alignas(4) __half2 {
    __half x, y;
};
struct alignas(8) float2 {
    float x, y;
};
struct alignas(16) float4 {
    float x, y, z, w;
};
struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

inline float __half2float(__half value) { return value; }
inline __half __float2half(float value) { return value; }
inline float2 __half22float2(__half2 pair) { return {pair.x, pair.y}; }
inline __half2 __floats2half2_rn(float x, float y) { return {__half(x), __half(y)}; }
inline float rsqrtf(float value) { return 1 / sqrtf(value); }

template <class T>
T __ldg(const T* from) {
    return *from;
}

// A lane that asks for one outside the warp gets its own value back.
inline float shuffle(float value, int source) {
    const Offer* warp = exchange({std::bit_cast<unsigned>(value)});
    return source >= 0 && source < 32 ? std::bit_cast<float>(warp[source].words[0]) : value;
}
inline float __shfl_xor_sync(unsigned, float value, int bits) {
    return shuffle(value, lane_index() ^ bits);
}
inline float __shfl_up_sync(unsigned, float value, int by) {
    return shuffle(value, lane_index() - by);
}
inline float __shfl_down_sync(unsigned, float value, int by) {
    return shuffle(value, lane_index() + by);
}

// mma.sync.m16n8k8, with the lanes' shares that the PTX manual gives and common.cuh repeats.
inline void mma(float (&sums)[4], unsigned a_upper, unsigned a_lower, unsigned b) {
    const Offer* warp = exchange({a_upper, a_lower, b});
    const int group = lane_index() / 4, member = lane_index() % 4;
    const auto pair = [&](int lane, int word) {
        return __half22float2(std::bit_cast<__half2>(warp[lane].words[word]));
    };
#pragma GCC unroll 4
    for (int holder = 0; holder < 4; ++holder) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i) {
            const float2 row = pair(group * 4 + holder, i / 2);
            const float2 column = pair((2 * member + i % 2) * 4 + holder, 2);
            sums[i] += row.x * column.x + row.y * column.y;
        }
    }
}
