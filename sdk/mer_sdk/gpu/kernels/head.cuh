// From the last tokens to probabilities: SeqSoftmax pooling, two linear layers, then a softmax over
// the classes and a sigmoid on every other output. A block takes one sample, in shared memory.
#pragma once

#include "common.cuh"

constexpr int HEAD_WIDTH = 1024;  // the most tokens, channels, hidden units or outputs
constexpr int DENSE_LANES = 8;

// Eight lanes share an output. Results are raised to `lowest`, so 0 gives a ReLU.
__device__ inline void dense(float* out, const float* in, const __half* weight, const __half* bias,
                             int columns, int depth, float lowest) {
    const int lane = threadIdx.x % DENSE_LANES;
    for (int first = 0; first < columns; first += blockDim.x / DENSE_LANES) {
        const int column = first + threadIdx.x / DENSE_LANES;
        float sum = 0;
        if (column < columns) {
#pragma unroll 2
            for (int k = lane * 8; k < depth; k += DENSE_LANES * 8) {
                const Float8 factor = widen(load8(weight + column * depth + k));
                for (int i = 0; i < 8; ++i) sum += factor.at[i] * in[k + i];
            }
        }
        sum = lane_sum<DENSE_LANES>(sum);
        if (column < columns && lane == 0) {
            sum += load1(bias + column);
            out[column] = sum < lowest ? lowest : sum;  // fmaxf would hide a NaN
        }
    }
    __syncthreads();
}

// In place, by the first warp.
__device__ inline void softmax(float* values, int count) {
    if (threadIdx.x < WARP) {
        float peak = -INFINITY, total = 0;
        for (int i = threadIdx.x; i < count; i += WARP) peak = fmaxf(peak, values[i]);
        peak = lane_max(peak);
        for (int i = threadIdx.x; i < count; i += WARP) total += values[i] = expf(values[i] - peak);
        total = lane_sum(total);
        for (int i = threadIdx.x; i < count; i += WARP) values[i] /= total;
    }
    __syncthreads();
}

// A sample is a class token and `length` more. `pooling` is their scales, then their shifts.
KERNEL(1024)
head(float* out, const __half* in, const __half* pooling, const __half* hidden_weight,
     const __half* hidden_bias, const __half* output_weight, const __half* output_bias, int length,
     int channels, int units, int outputs, int classes) {
    __shared__ float shares[HEAD_WIDTH], features[HEAD_WIDTH], hidden[HEAD_WIDTH],
        logits[HEAD_WIDTH];
    const __half* class_token = in + blockIdx.x * (1 + length) * channels;
    const __half* tokens = class_token + channels;
    const int lane = threadIdx.x % WARP;

    for (int t = threadIdx.x / WARP; t < length; t += blockDim.x / WARP) {
        float strongest = -INFINITY;
        for (int c = lane * 8; c < channels; c += WARP * 8) {
            const Float8 values = widen(load8(tokens + t * channels + c));
            for (int i = 0; i < 8; ++i) strongest = fmaxf(strongest, values.at[i]);
        }
        strongest = lane_max(strongest);
        if (lane == 0) shares[t] = strongest * load1(pooling + t) + load1(pooling + length + t);
    }
    __syncthreads();
    softmax(shares, length);

    for (int c = threadIdx.x; c < channels; c += blockDim.x) {
        float sum = load1(class_token + c);
        for (int t = 0; t < length; ++t) sum += shares[t] * load1(tokens + t * channels + c);
        features[c] = sum;
    }
    __syncthreads();

    dense(hidden, features, hidden_weight, hidden_bias, units, channels, 0);
    dense(logits, hidden, output_weight, output_bias, outputs, units, -INFINITY);
    softmax(logits, classes);
    for (int i = threadIdx.x; i < outputs; i += blockDim.x) {
        out[blockIdx.x * outputs + i] = i < classes ? logits[i] : 1 / (1 + expf(-logits[i]));
    }
}
