// Two LayerNorms in a row, as MiER-CvT has them: the first makes the residual, the second the
// feed-forward layer's input. A warp keeps a token in registers through both.
#pragma once

#include "common.cuh"

constexpr int NORM_LOADS = 2;  // for each lane, so a token has at most 512 channels

// `affine` is the scale, then the shift. Lanes beyond the last channel hold zeros throughout.
__device__ inline void normalise(Float8 (&token)[NORM_LOADS], __half* out, const __half* affine,
                                 int channels, float epsilon) {
    const auto channel = [](int part) { return int(part * WARP + threadIdx.x) * 8; };
    float sum = 0, squares = 0;
    for (int part = 0; part < NORM_LOADS; ++part) {
        for (int i = 0; i < 8; ++i) sum += token[part].at[i];
    }
    const float mean = lane_sum(sum) / channels;
    for (int part = 0; part < NORM_LOADS; ++part) {
        if (channel(part) >= channels) continue;
        for (int i = 0; i < 8; ++i) {
            token[part].at[i] -= mean;
            squares += token[part].at[i] * token[part].at[i];
        }
    }
    const float gain = rsqrtf(lane_sum(squares) / channels + epsilon);
    for (int part = 0; part < NORM_LOADS; ++part) {
        if (channel(part) >= channels) continue;
        const Float8 scale = widen(load8(affine + channel(part)));
        const Float8 shift = widen(load8(affine + channels + channel(part)));
        for (int i = 0; i < 8; ++i) {
            token[part].at[i] = token[part].at[i] * gain * scale.at[i] + shift.at[i];
        }
        store8(out + channel(part), token[part]);
    }
}

KERNEL(128)
layer_norms(__half* once, __half* twice, const __half* in, const __half* first_affine,
            const __half* second_affine, int rows, int channels, float first_epsilon,
            float second_epsilon) {
    const int row = blockIdx.x * blockDim.y + threadIdx.y;
    if (row >= rows) return;
    Float8 token[NORM_LOADS];
    for (int part = 0; part < NORM_LOADS; ++part) {
        const int channel = (part * WARP + threadIdx.x) * 8;
        token[part] = widen(channel < channels ? load8(in + row * channels + channel) : Half8{});
    }
    normalise(token, once + row * channels, first_affine, channels, first_epsilon);
    normalise(token, twice + row * channels, second_affine, channels, second_epsilon);
}
