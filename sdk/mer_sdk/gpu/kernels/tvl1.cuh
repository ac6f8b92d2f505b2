// TV-L1 on one pyramid level: the twin of `_solve` in mer_sdk/motion/tvl1.py, which explains the
// method. A null flow or null duals stand for zeros.
#pragma once

#include "image.cuh"

// Warps the later picture by the flow, and gives gx, gy, 1 / |g|^2 and c for each pixel, so that
// the residual is c + gx u + gy v. Warped pixels stay in shared memory, with a rim.
KERNEL(IMAGE_BLOCK * IMAGE_BLOCK)
linearise(float4* data, const float2* pair, const float2* flow, int height, int width, float tiny) {
    __shared__ float2 tile[IMAGE_BLOCK + 2][IMAGE_BLOCK + 2];  // before, warped
    const Pixel pixel(height, width);
    const float2* image = pair + pixel.plane;
    const int top = blockIdx.y * IMAGE_BLOCK, left = blockIdx.x * IMAGE_BLOCK;
    fill(tile, [=](int row, int column) {
        const int y = clamp(top + row - 1, height), x = clamp(left + column - 1, width);
        const float2 moved = flow ? flow[pixel.plane + y * width + x] : float2{};
        const float at_x = fminf(fmaxf(x + moved.x, 0), width - 1);
        const float at_y = fminf(fmaxf(y + moved.y, 0), height - 1);
        const int x0 = min(int(at_x), width - 2), y0 = min(int(at_y), height - 2);
        const float2* corner = image + y0 * width + x0;
        const float upper = corner[0].y + (at_x - x0) * (corner[1].y - corner[0].y);
        const float lower = corner[width].y + (at_x - x0) * (corner[width + 1].y - corner[width].y);
        return float2{image[y * width + x].x, upper + (at_y - y0) * (lower - upper)};
    });
    if (!pixel.inside) return;

    const int row = threadIdx.y + 1, column = threadIdx.x + 1;
    const bool border =
        pixel.x == 0 || pixel.y == 0 || pixel.x == width - 1 || pixel.y == height - 1;
    const auto slope = [=](float2 from, float2 to) {
        return border ? 0 : (to.x - from.x + to.y - from.y) * 0.25f;
    };
    const float gx = slope(tile[row][column - 1], tile[row][column + 1]);
    const float gy = slope(tile[row - 1][column], tile[row + 1][column]);
    const float2 own = tile[row][column], moved = flow ? flow[pixel.index] : float2{};
    data[pixel.index] = {gx, gy, 1 / (gx * gx + gy * gy + tiny),
                         own.y - own.x - gx * moved.x - gy * moved.y};
}

constexpr int TVL1_STRIP = 4;  // pixels to a thread, one above the other
constexpr int TVL1_WARPS = WARP / TVL1_STRIP;

// Several iterations on a 32 x 32 tile that lives in registers. Neighbours to the side come by
// shuffle; those above and below are the thread's own, but for its strip's two ends.
//
// Each iteration spoils one more ring of the tile, for want of the pixels outside it. So tiles
// overlap by `halo`, which is at least `iterations`, and only their middles are written. An image
// that fits in one tile needs no halo. Duals are (ux, uy, vx, vy).
KERNEL(WARP * TVL1_WARPS)
iterate(float2* flow_out, float4* duals_out, const float2* flow_in, const float4* duals_in,
        const float4* data_in, int height, int width, int halo, int iterations, float reach,
        float theta, float step) {
    __shared__ float2 last_duals[TVL1_WARPS][WARP], first_flow[TVL1_WARPS][WARP];
    const int lane = threadIdx.x, warp = threadIdx.y, middle = WARP - 2 * halo;
    const int x = int(blockIdx.x) * middle - halo + lane;
    const int top = int(blockIdx.y) * middle - halo + warp * TVL1_STRIP;
    const auto inside = [=](int i) {
        return x >= 0 && x < width && top + i >= 0 && top + i < height;
    };
    const auto index = [=](int i) { return (int(blockIdx.z) * height + top + i) * width + x; };

    float2 flow[TVL1_STRIP] = {};
    float4 duals[TVL1_STRIP] = {}, data[TVL1_STRIP] = {};
    // A step of zero keeps duals at zero: outside the image, on its last row, at its right edge.
    float step_across[TVL1_STRIP], step_down[TVL1_STRIP];
#pragma unroll
    for (int i = 0; i < TVL1_STRIP; ++i) {
        if (inside(i)) data[i] = data_in[index(i)];
        if (inside(i) && flow_in) flow[i] = flow_in[index(i)];
        if (inside(i) && duals_in) duals[i] = duals_in[index(i)];
        step_down[i] = inside(i) && top + i < height - 1 ? step : 0;
        step_across[i] = x < width - 1 ? step_down[i] : 0;
    }
    const float has_left = lane > 0;

    for (int iteration = 0; iteration < iterations; ++iteration) {
        last_duals[warp][lane] = {duals[TVL1_STRIP - 1].y, duals[TVL1_STRIP - 1].w};
        __syncthreads();
        float2 above = warp > 0 ? last_duals[warp - 1][lane] : float2{};
#pragma unroll
        for (int i = 0; i < TVL1_STRIP; ++i) {
            const float4 p = duals[i], g = data[i];
            const float left_u = __shfl_up_sync(ALL_LANES, p.x, 1);
            const float left_v = __shfl_up_sync(ALL_LANES, p.z, 1);
            const float residual = g.w + g.x * flow[i].x + g.y * flow[i].y;
            const float pull = fminf(fmaxf(-residual * g.z, -reach), reach);
            flow[i].x += pull * g.x + theta * (p.x - has_left * left_u + p.y - above.x);
            flow[i].y += pull * g.y + theta * (p.z - has_left * left_v + p.w - above.y);
            above = {p.y, p.w};
        }

        first_flow[warp][lane] = flow[0];
        __syncthreads();
        float2 below = first_flow[min(warp + 1, TVL1_WARPS - 1)][lane];
#pragma unroll
        for (int i = TVL1_STRIP - 1; i >= 0; --i) {
            const float2 own = flow[i];
            const float a = step_across[i] * (__shfl_down_sync(ALL_LANES, own.x, 1) - own.x);
            const float c = step_across[i] * (__shfl_down_sync(ALL_LANES, own.y, 1) - own.y);
            const float b = step_down[i] * (below.x - own.x), d = step_down[i] * (below.y - own.y);
            const float keep = 1 / (1 + sqrtf(a * a + b * b + c * c + d * d));
            const float4 p = duals[i];
            duals[i] = {(p.x + a) * keep, (p.y + b) * keep, (p.z + c) * keep, (p.w + d) * keep};
            below = own;
        }
    }

    const auto kept = [=](int place) { return place >= halo && place < WARP - halo; };
#pragma unroll
    for (int i = 0; i < TVL1_STRIP; ++i) {
        if (inside(i) && kept(lane) && kept(warp * TVL1_STRIP + i)) {
            flow_out[index(i)] = flow[i];
            duals_out[index(i)] = duals[i];
        }
    }
}
