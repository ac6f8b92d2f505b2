// The pyramid under TV-L1: pairs of images go down it and the flow comes up, as in OpenCV.
// A pair is one image of float2, with the earlier picture in x and the later in y.
#pragma once

#include "image.cuh"

KERNEL(IMAGE_BLOCK * IMAGE_BLOCK)
interleave(float2* pair, const unsigned char* crops, int height, int width) {
    const Pixel pixel(height, width);
    if (!pixel.inside) return;
    const unsigned char* before = crops + pixel.plane + pixel.index;  // a sample has two planes
    pair[pixel.index] = {float(before[0]), float(before[height * width])};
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

__device__ inline float median3(float a, float b, float c) {
    return fmaxf(fminf(a, b), fminf(fmaxf(a, b), c));
}

// The median of the largest row minimum, the median of row medians and the smallest row maximum.
__device__ inline float median9(const float (&window)[3][3]) {
    float low = -INFINITY, high = INFINITY, middle[3];
    for (int i = 0; i < 3; ++i) {
        const float a = window[i][0], b = window[i][1], c = window[i][2];
        low = fmaxf(low, fminf(a, fminf(b, c)));
        high = fminf(high, fmaxf(a, fmaxf(b, c)));
        middle[i] = median3(a, b, c);
    }
    return median3(low, median3(middle[0], middle[1], middle[2]), high);
}

// cv2.pyrUp of twice cv2.medianBlur. A block finds each median once, and shares it.
KERNEL(IMAGE_BLOCK * IMAGE_BLOCK)
enlarge(float2* fine, const float2* coarse, int height, int width) {
    __shared__ float2 medians[IMAGE_BLOCK / 2 + 2][IMAGE_BLOCK / 2 + 2];
    const int rows = (height + 1) / 2, columns = (width + 1) / 2;
    const int top = blockIdx.y * IMAGE_BLOCK / 2, left = blockIdx.x * IMAGE_BLOCK / 2;
    fill(medians, [=](int row, int column) {
        // pyrUp mirrors at the top and left, but repeats at the bottom and right.
        const int y = clamp(abs(top + row - 1), rows), x = clamp(abs(left + column - 1), columns);
        float u[3][3], v[3][3];
#pragma unroll
        for (int i = 0; i < 3; ++i) {
            const float2* line = coarse + (blockIdx.z * rows + clamp(y + i - 1, rows)) * columns;
            for (int j = 0; j < 3; ++j) {
                const float2 flow = line[clamp(x + j - 1, columns)];
                u[i][j] = flow.x, v[i][j] = flow.y;
            }
        }
        return float2{median9(u), median9(v)};
    });

    const Pixel pixel(height, width);
    if (!pixel.inside) return;
    const auto tap = [](int position, int i) {
        return position % 2 ? (i == 0 ? 0 : 0.5f) : (i == 1 ? 0.75f : 0.125f);
    };
    float2 sum = {};
    for (int i = 0; i < 3; ++i) {
        for (int j = 0; j < 3; ++j) {
            const float2 median = medians[threadIdx.y / 2 + i][threadIdx.x / 2 + j];
            add_scaled(sum, 2 * tap(pixel.y, i) * tap(pixel.x, j), median);
        }
    }
    fine[pixel.index] = sum;
}
