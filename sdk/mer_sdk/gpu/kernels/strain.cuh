// The flow's final blur and its strain, in one launch. It writes the network's input: u, v, strain.
#pragma once

#include "image.cuh"

constexpr int BLUR_RADIUS = 3;
constexpr float BLUR_SIGMA = 1.5f;

// A Gaussian-weighted mean of `value(0)` to `value(6)`.
template <class Value>
__device__ inline float2 blur(Value value) {
    float2 sum = {};
    float total = 0;
#pragma unroll
    for (int i = -BLUR_RADIUS; i <= BLUR_RADIUS; ++i) {
        const float tap = expf(-i * i / (2 * BLUR_SIGMA * BLUR_SIGMA));
        add_scaled(sum, tap, value(i + BLUR_RADIUS));
        total += tap;
    }
    return {sum.x / total, sum.y / total};
}

KERNEL(IMAGE_BLOCK * IMAGE_BLOCK)
blur_and_strain(float* motion, const float2* flow, int height, int width) {
    // The strain needs a rim of one blurred pixel, and the blur its radius beyond that.
    constexpr int RIMMED = IMAGE_BLOCK + 2, PADDED = RIMMED + 2 * BLUR_RADIUS;
    __shared__ float2 raw[PADDED][PADDED], across[PADDED][RIMMED], smooth[RIMMED][RIMMED];
    const Pixel pixel(height, width);
    const int top = int(blockIdx.y) * IMAGE_BLOCK - 1, left = int(blockIdx.x) * IMAGE_BLOCK - 1;
    fill(raw, [&](int row, int column) {
        const int y = reflect(top + row - BLUR_RADIUS, height);
        return flow[pixel.plane + y * width + reflect(left + column - BLUR_RADIUS, width)];
    });
    fill(across, [](int y, int x) { return blur([=](int i) { return raw[y][x + i]; }); });
    fill(smooth, [](int y, int x) { return blur([=](int i) { return across[y + i][x]; }); });
    if (!pixel.inside) return;

    const auto at = [&](int down, int right) {
        return smooth[clamp(pixel.y + down, height) - top][clamp(pixel.x + right, width) - left];
    };
    const float ux = (at(0, 1).x - at(0, -1).x) / 2, uy = (at(1, 0).x - at(-1, 0).x) / 2;
    const float vx = (at(0, 1).y - at(0, -1).y) / 2, vy = (at(1, 0).y - at(-1, 0).y) / 2;
    float* out = motion + 2 * pixel.plane + pixel.index;  // a sample has three planes
    out[0] = at(0, 0).x;
    out[height * width] = at(0, 0).y;
    out[2 * height * width] = sqrtf(ux * ux + vy * vy + (uy + vx) * (uy + vx) / 2);
}
