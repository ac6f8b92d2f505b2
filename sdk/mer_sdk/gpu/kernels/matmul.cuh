// The matrix product inside the embedding, DSC and linear kernels.
//
// At batch 1 the matrices have as few as five rows, so the time is latency, not arithmetic. Tiles
// are therefore small, to make many blocks, and a block's warps split the depth between them.
// Operands go straight from global memory to the tensor cores: no value is used twice in a block,
// so staging in shared memory would only add a barrier.
#pragma once

#include "common.cuh"

constexpr int MATMUL_TILE = 16;
constexpr int MATMUL_WARPS = 16;  // at most

// A sum does not depend on its order, so a lane may give any eight depths if both operands agree.
// That lets it take eight adjacent ones, in one load.
__device__ inline void mma_32_deep(float (&sums)[4], Half8 upper, Half8 lower, Half8 column) {
    mma(sums, upper.x, lower.x, column.x);
    mma(sums, upper.y, lower.y, column.y);
    mma(sums, upper.z, lower.z, column.z);
    mma(sums, upper.w, lower.w, column.w);
}

// This block's tile of (rows x depth) times the transpose of `weight` (columns x depth).
// `load(row, k)` gives eight values of the left operand; `store(row, column, sum)` takes a result.
template <class Load, class Store>
__device__ inline void multiply_tile(const __half* weight, int rows, int columns, int depth,
                                     Load load, Store store) {
    __shared__ float2 partial[MATMUL_WARPS][MATMUL_TILE][MATMUL_TILE / 2];
    const int warp = threadIdx.x / WARP, warps = blockDim.x / WARP;
    const int group = threadIdx.x % WARP / 4, member = threadIdx.x % 4;
    const int top = blockIdx.x * MATMUL_TILE, left = blockIdx.y * MATMUL_TILE;

    float sums[2][4] = {};
#pragma unroll 2
    for (int start = warp * 32; start < depth; start += warps * 32) {
        const int k = start + member * 8;
        Half8 inputs[2] = {}, weights[2] = {};
#pragma unroll
        for (int side = 0; side < 2; ++side) {
            const int row = top + side * 8 + group, column = left + side * 8 + group;
            if (k < depth && column < columns) weights[side] = load8(weight + column * depth + k);
            if (k < depth && row < rows) inputs[side] = load(row, k);
        }
        mma_32_deep(sums[0], inputs[0], inputs[1], weights[0]);
        mma_32_deep(sums[1], inputs[0], inputs[1], weights[1]);
    }

    for (int side = 0; side < 2; ++side) {
        partial[warp][group][side * 4 + member] = {sums[side][0], sums[side][1]};
        partial[warp][group + 8][side * 4 + member] = {sums[side][2], sums[side][3]};
    }
    __syncthreads();

    for (int i = threadIdx.x; i < MATMUL_TILE * MATMUL_TILE; i += blockDim.x) {
        const int row = top + i / MATMUL_TILE, column = left + i % MATMUL_TILE;
        if (row >= rows || column >= columns) continue;
        float sum = 0;
        for (int w = 0; w < warps; ++w) sum += reinterpret_cast<const float*>(partial[w])[i];
        store(row, column, sum);
    }
}
