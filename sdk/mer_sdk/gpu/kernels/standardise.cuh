// The network's first layer, in FP32: each channel loses the mean and spread of its cells.
#pragma once

#include "common.cuh"

constexpr int CELL_LANES = 8;
constexpr int MOTION_CHANNELS = 3;

// Eight lanes share a cell, side by side, so a warp reads whole rows of four adjacent cells.
KERNEL(256)
cell_means(float* means, const float* motion, int count, int height, int width, int cell) {
    const int index = (blockIdx.x * blockDim.x + threadIdx.x) / CELL_LANES;
    const int lane = threadIdx.x % CELL_LANES, across = width / cell, down = height / cell;
    float sum = 0;
    if (index < count) {
        const int plane = index / (across * down), top = index / across % down * cell;
        const float* corner = motion + (plane * height + top) * width + index % across * cell;
        for (int x = lane; x < cell; x += CELL_LANES) {
#pragma unroll 8
            for (int y = 0; y < cell; ++y) sum += corner[y * width + x];
        }
    }
    sum = lane_sum<CELL_LANES>(sum);
    if (index < count && lane == 0) means[index] = sum / (cell * cell);
}

// Every block works out the statistics for itself, a warp for each channel: there are few cells,
// and another launch would cost more. The result is FP16 with its channels last.
KERNEL(256)
standardise(__half* out, const float* motion, const float* means, int pixels, int cells,
            float spread_floor) {
    __shared__ float centre[MOTION_CHANNELS], gain[MOTION_CHANNELS];
    const int sample = blockIdx.y, warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    if (warp < MOTION_CHANNELS) {
        const float* own = means + (sample * MOTION_CHANNELS + warp) * cells;
        float sum = 0, squares = 0;
#pragma unroll 8
        for (int i = lane; i < cells; i += WARP) sum += own[i];
        const float mean = lane_sum(sum) / cells;
#pragma unroll 8
        for (int i = lane; i < cells; i += WARP) squares += (own[i] - mean) * (own[i] - mean);
        const float spread = sqrtf(lane_sum(squares) / cells);
        if (lane == 0) centre[warp] = mean, gain[warp] = 1 / (spread + spread_floor);
    }
    __syncthreads();

    const int pixel = blockIdx.x * blockDim.x + threadIdx.x;
    if (pixel >= pixels) return;
    float raw[MOTION_CHANNELS];
    for (int c = 0; c < MOTION_CHANNELS; ++c) {
        raw[c] = motion[(sample * MOTION_CHANNELS + c) * pixels + pixel];
    }
    for (int c = 0; c < MOTION_CHANNELS; ++c) {
        out[(sample * pixels + pixel) * MOTION_CHANNELS + c] =
            __float2half((raw[c] - centre[c]) * gain[c]);
    }
}
