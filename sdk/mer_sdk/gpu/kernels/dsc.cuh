// Query, key and value in one launch. Each is a depthwise separable convolution (DSC): 3 x 3 with
// batch norm folded in, then pointwise. The depthwise result goes from registers into the product
// and never reaches memory. A class token passes through unchanged.
#pragma once

#include "matmul.cuh"

// blockIdx.z is the projection, and the first axis of all four weights. The query has stride 1.
KERNEL(MATMUL_WARPS * WARP)
dsc(__half* query, __half* key, __half* value, const __half* in, const __half* depthwise,
    const __half* depthwise_bias, const __half* pointwise, const __half* pointwise_bias, int batch,
    int height, int width, int channels, int lead, int key_stride) {
    const int projection = blockIdx.z;
    __half* const out = projection == 0 ? query : projection == 1 ? key : value;
    const int stride = projection == 0 ? 1 : key_stride;
    const int across = (width - 1) / stride + 1, down = (height - 1) / stride + 1;
    const int tokens = lead + down * across, sample_size = (lead + height * width) * channels;
    // The grid is sized for the query, which has the most rows.
    if (blockIdx.x * MATMUL_TILE >= batch * tokens) return;

    const auto load = [=](int row, int k) {
        const int place = row % tokens - lead;
        if (place < 0) return Half8{};
        const __half* image = in + row / tokens * sample_size + lead * channels + k;
        const __half* taps = depthwise + projection * 9 * channels + k;
        Float8 sum = widen(load8(depthwise_bias + projection * channels + k));
#pragma unroll
        for (int tap = 0; tap < 9; ++tap) {
            const int y = place / across * stride + tap / 3 - 1;
            const int x = place % across * stride + tap % 3 - 1;
            // Zeros in place of a branch, so that the nine loads are in flight together.
            const bool inside = y >= 0 && y < height && x >= 0 && x < width;
            const int at = (y * width + x) * channels;
            const Float8 pixel = widen(inside ? load8(image + at) : Half8{});
            const Float8 factor = widen(load8(taps + tap * channels));
            for (int i = 0; i < 8; ++i) sum.at[i] += pixel.at[i] * factor.at[i];
        }
        return narrow(sum);
    };
    const auto store = [=](int row, int column, float sum) {
        out[row * channels + column] =
            row % tokens < lead
                ? in[row / tokens * sample_size + column]
                : __float2half(sum + load1(pointwise_bias + projection * channels + column));
    };
    const __half* weight = pointwise + projection * channels * channels;
    multiply_tile(weight, batch * tokens, channels, channels, load, store);
}
