// A linear layer with its bias, then GELU or a residual if asked.
#pragma once

#include "matmul.cuh"

KERNEL(MATMUL_WARPS * WARP)
linear(__half* out, const __half* in, const __half* weight, const __half* bias,
       const __half* residual, int rows, int columns, int depth, int gelu) {
    const auto load = [=](int row, int k) { return load8(in + row * depth + k); };
    const auto store = [=](int row, int column, float sum) {
        const int at = row * columns + column;
        sum += load1(bias + column);
        if (gelu) sum *= 0.5f + 0.5f * erff(sum * 0.70710678f);
        if (residual) sum += load1(residual + at);
        out[at] = __float2half(sum);
    };
    multiply_tile(weight, rows, columns, depth, load, store);
}
