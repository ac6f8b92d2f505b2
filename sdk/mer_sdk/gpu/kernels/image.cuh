// What the flow kernels share. Each takes a batch of images, and blockIdx.z says which.
#pragma once

#include "common.cuh"

constexpr int IMAGE_BLOCK = 16;  // threads on a side, one for each pixel

__device__ inline int clamp(int i, int size) { return min(max(i, 0), size - 1); }

// Mirrors about the edge pixels, as OpenCV's default border does: 2 1 | 0 1 2 3 | 2 1.
__device__ inline int reflect(int i, int size) {
    const int period = max(2 * size - 2, 1);
    i = abs(i);
    if (i >= period) i %= period;
    return i < size ? i : period - i;
}

__device__ inline void add_scaled(float2& sum, float factor, float2 value) {
    sum.x += factor * value.x;
    sum.y += factor * value.y;
}

// Pixel (y, x) of a rows x columns image that cv2.resize has made twice as large.
template <class Value>
__device__ inline float2 doubled(int y, int x, int rows, int columns, Value value) {
    const int far_y = clamp(y / 2 + (y % 2 ? 1 : -1), rows);
    const int far_x = clamp(x / 2 + (x % 2 ? 1 : -1), columns);
    float2 sum = {};
    add_scaled(sum, 9 / 16.f, value(y / 2, x / 2));
    add_scaled(sum, 3 / 16.f, value(y / 2, far_x));
    add_scaled(sum, 3 / 16.f, value(far_y, x / 2));
    add_scaled(sum, 1 / 16.f, value(far_y, far_x));
    return sum;
}

// Sets a shared tile to `value(y, x)` with the whole block, and waits until it is complete.
template <int ROWS, int COLUMNS, class Value>
__device__ inline void fill(float2 (&tile)[ROWS][COLUMNS], Value value) {
    const int thread = threadIdx.y * IMAGE_BLOCK + threadIdx.x;
    for (int i = thread; i < ROWS * COLUMNS; i += IMAGE_BLOCK * IMAGE_BLOCK) {
        tile[i / COLUMNS][i % COLUMNS] = value(i / COLUMNS, i % COLUMNS);
    }
    __syncthreads();
}

// The pixel that this thread makes.
struct Pixel {
    int x, y, plane, index;  // `plane` is where its image starts, and `index` includes that
    bool inside;

    __device__ Pixel(int height, int width)
        : x(blockIdx.x * IMAGE_BLOCK + threadIdx.x),
          y(blockIdx.y * IMAGE_BLOCK + threadIdx.y),
          plane(blockIdx.z * height * width),
          index(plane + y * width + x),
          inside(x < width && y < height) {}
};
