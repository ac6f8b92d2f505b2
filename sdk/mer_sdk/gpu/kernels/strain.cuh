// From the cells' flow to the network's input, in one launch: blur, enlarge, and add the strain.
#pragma once

#include "image.cuh"

// The motion is height x width. The flow has rows x columns of cells, padding included.
KERNEL(IMAGE_BLOCK * IMAGE_BLOCK)
blur_and_strain(float* motion, const float2* flow, int height, int width, int rows, int columns) {
    // The strain needs a rim of one pixel, which lies within a rim of one cell.
    __shared__ float2 smooth[IMAGE_BLOCK / 2 + 2][IMAGE_BLOCK / 2 + 2];
    const int top = int(blockIdx.y) * IMAGE_BLOCK / 2 - 1;
    const int left = int(blockIdx.x) * IMAGE_BLOCK / 2 - 1;
    fill(smooth, [=](int row, int column) {
        float2 sum = {};
        for (int i = -1; i <= 1; ++i) {
            const float2* line = flow + (blockIdx.z * rows + reflect(top + row + i, rows)) * columns;
            for (int j = -1; j <= 1; ++j) {
                const float tap = (2 - abs(i)) * (2 - abs(j)) / 16.f;
                add_scaled(sum, tap, line[reflect(left + column + j, columns)]);
            }
        }
        return sum;
    });
    const Pixel pixel(height, width);
    if (!pixel.inside) return;

    const auto at = [&](int down, int right) {
        return doubled(clamp(pixel.y + down, height), clamp(pixel.x + right, width), rows, columns,
                       [&](int y, int x) { return smooth[y - top][x - left]; });
    };
    const float ux = (at(0, 1).x - at(0, -1).x) / 2, uy = (at(1, 0).x - at(-1, 0).x) / 2;
    const float vx = (at(0, 1).y - at(0, -1).y) / 2, vy = (at(1, 0).y - at(-1, 0).y) / 2;
    float* out = motion + 2 * pixel.plane + pixel.index;  // a sample has three planes
    out[0] = at(0, 0).x;
    out[height * width] = at(0, 0).y;
    out[2 * height * width] = sqrtf(ux * ux + vy * vy + (uy + vx) * (uy + vx) / 2);
}
