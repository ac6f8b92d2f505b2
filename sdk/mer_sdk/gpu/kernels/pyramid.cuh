// The pyramid under TV-L1: pairs of images go down it and the flow comes up, as in OpenCV.
// A pair is one image of float2, with the earlier picture in x and the later in y.
#pragma once

#include "image.cuh"

// The pair is height x width. Beyond the crops' rows and columns it repeats their edges.
KERNEL(IMAGE_BLOCK * IMAGE_BLOCK)
interleave(float2* pair, const unsigned char* crops, int height, int width, int rows, int columns) {
    const Pixel pixel(height, width);
    if (!pixel.inside) return;
    const int y = 2 * blockIdx.z * rows + clamp(pixel.y, rows);  // a sample has two planes
    const unsigned char* before = crops + y * columns + clamp(pixel.x, columns);
    pair[pixel.index] = {float(before[0]), float(before[rows * columns])};
}

// cv2.pyrDown.
KERNEL(IMAGE_BLOCK * IMAGE_BLOCK)
shrink(float2* coarse, const float2* fine, int height, int width) {
    const Pixel pixel((height + 1) / 2, (width + 1) / 2);
    if (!pixel.inside) return;
    const float taps[5] = {1 / 16.f, 4 / 16.f, 6 / 16.f, 4 / 16.f, 1 / 16.f};
    int columns[5];
    for (int j = 0; j < 5; ++j) columns[j] = reflect(2 * pixel.x + j - 2, width);
    float2 sum = {};
#pragma unroll
    for (int i = 0; i < 5; ++i) {
        const int y = reflect(2 * pixel.y + i - 2, height);
        const float2* row = fine + (blockIdx.z * height + y) * width;
        for (int j = 0; j < 5; ++j) add_scaled(sum, taps[i] * taps[j], row[columns[j]]);
    }
    coarse[pixel.index] = sum;
}

// Carries the cells' flow one level up, where it is twice as long.
KERNEL(IMAGE_BLOCK * IMAGE_BLOCK)
enlarge(float2* fine, const float2* coarse, int height, int width) {
    const Pixel pixel(height, width);
    if (!pixel.inside) return;
    const int rows = height / 2, columns = width / 2;
    const float2 flow = doubled(pixel.y, pixel.x, rows, columns, [=](int y, int x) {
        return coarse[(blockIdx.z * rows + y) * columns + x];
    });
    fine[pixel.index] = {2 * flow.x, 2 * flow.y};
}
