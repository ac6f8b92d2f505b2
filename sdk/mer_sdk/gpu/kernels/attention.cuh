// Scores, softmax and values in one launch, with no score ever stored.
//
// A warp takes one query of one head. Eight lanes span the head's channels, so the warp reads four
// keys at a time, each as one 128-byte line. Each eight keep a running softmax over their keys, and
// the four are merged at the end. Heads are read and written in place, so nothing is transposed.
#pragma once

#include "common.cuh"

constexpr int ATTENTION_LANES = 8;

// Sums weighted by exp(score - peak), which are rescaled whenever the peak rises.
struct RunningSoftmax {
    float peak = -3e38f, total = 0;  // finite, since infinity minus itself is NaN
    Float8 sum = {};

    __device__ void absorb(const RunningSoftmax& other) {
        const float higher = fmaxf(peak, other.peak);
        const float mine = expf(peak - higher), theirs = expf(other.peak - higher);
        peak = higher;
        total = total * mine + other.total * theirs;
        for (int i = 0; i < 8; ++i) sum.at[i] = sum.at[i] * mine + other.sum.at[i] * theirs;
    }

    __device__ RunningSoftmax across(int gap) const {
        RunningSoftmax other;
        other.peak = __shfl_xor_sync(ALL_LANES, peak, gap);
        other.total = __shfl_xor_sync(ALL_LANES, total, gap);
        for (int i = 0; i < 8; ++i) other.sum.at[i] = __shfl_xor_sync(ALL_LANES, sum.at[i], gap);
        return other;
    }
};

// The grid is (queries, heads, batch); threadIdx.y counts a block's queries.
KERNEL(128)
attention(__half* out, const __half* query, const __half* key, const __half* value, int queries,
          int keys, int head_size, float scale) {
    const int token = blockIdx.x * blockDim.y + threadIdx.y;
    if (token >= queries) return;
    const int channels = gridDim.y * head_size;
    const int group = threadIdx.x / ATTENTION_LANES, within = threadIdx.x % ATTENTION_LANES * 8;
    const bool has_channels = within < head_size;
    const int channel = blockIdx.y * head_size + within;
    const int own = (blockIdx.z * queries + token) * channels + channel;

    const Float8 q = widen(has_channels ? load8(query + own) : Half8{});
    RunningSoftmax softmax;
#pragma unroll 4
    for (int first = 0; first < keys; first += WARP / ATTENTION_LANES) {
        const bool has_key = first + group < keys;
        const int at = (blockIdx.z * keys + first + group) * channels + channel;
        const Float8 k = widen(has_key && has_channels ? load8(key + at) : Half8{});
        const Float8 v = widen(has_key && has_channels ? load8(value + at) : Half8{});
        float dot = 0;
        for (int i = 0; i < 8; ++i) dot += q.at[i] * k.at[i];
        const float score = lane_sum<ATTENTION_LANES>(dot) * scale;
        if (has_key) softmax.absorb({score, 1, v});
    }
    for (int gap = ATTENTION_LANES; gap < WARP; gap *= 2) softmax.absorb(softmax.across(gap));

    if (group == 0 && has_channels) {
        for (int i = 0; i < 8; ++i) softmax.sum.at[i] /= softmax.total;
        store8(out + own, softmax.sum);
    }
}
