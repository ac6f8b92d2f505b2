// A convolution from a channels-last image to tokens, behind the class token if there is one.
#pragma once

#include "matmul.cuh"

// One row of a window is `kernel * channels` adjacent values, so it is read eight at a time
// whatever the channel count. The launcher checks that no such load straddles the image's edge.
KERNEL(MATMUL_WARPS * WARP)
embedding(__half* out, const __half* image, const __half* weight, const __half* bias,
          const __half* class_token, int batch, int height, int width, int channels, int columns,
          int kernel, int stride, int padding) {
    const int across = (width + 2 * padding - kernel) / stride + 1;
    const int down = (height + 2 * padding - kernel) / stride + 1;
    const int lead = class_token ? 1 : 0, tokens = lead + down * across;
    const int run = kernel * channels, line = width * channels;

    const auto load = [=](int row, int k) {
        const int sample = row / tokens, place = row % tokens - lead;
        const int y = place / across * stride - padding + k / run;
        const int offset = (place % across * stride - padding) * channels + k % run;
        const bool inside = place >= 0 && y >= 0 && y < height && offset >= 0 && offset < line;
        return inside ? load8(image + (sample * height + y) * line + offset) : Half8{};
    };
    const auto store = [=](int row, int column, float sum) {
        out[row * columns + column] =
            row % tokens < lead ? class_token[column] : __float2half(sum + load1(bias + column));
    };
    multiply_tile(weight, batch * tokens, columns, kernel * run, load, store);
}
