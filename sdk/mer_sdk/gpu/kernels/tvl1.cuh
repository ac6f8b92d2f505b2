// TV-L1 on one pyramid level: the twin of `_solve` in mer_sdk/motion/tvl1.py, which explains the
// method. Sizes are in cells of 2 x 2 pixels. A null flow or null duals stand for zeros.
#pragma once

#include "image.cuh"

// A pixel's residual is gx u + gy v + t. These are the products of gx, gy and t, over a cell.
struct alignas(8) Terms {
    float xx, xy, yy, xt, yt, tt;
};

// Warps the later picture by the flow, and gives each cell's terms. Warped pixels stay in shared
// memory, with a rim.
KERNEL(IMAGE_BLOCK * IMAGE_BLOCK)
linearise(Terms* terms, const float2* pair, const float2* flow, int height, int width) {
    __shared__ float2 tile[2 * IMAGE_BLOCK + 2][2 * IMAGE_BLOCK + 2];  // before, warped
    const Pixel cell(height, width);
    const float2* image = pair + 4 * cell.plane;
    const int rows = 2 * height, columns = 2 * width;
    const int top = blockIdx.y * 2 * IMAGE_BLOCK, left = blockIdx.x * 2 * IMAGE_BLOCK;
    if (min(height, width) >= 3) {  // or else every cell is on the border
        fill(tile, [=](int row, int column) {
            const int y = clamp(top + row - 1, rows), x = clamp(left + column - 1, columns);
            const float2 moved = flow ? flow[cell.plane + y / 2 * width + x / 2] : float2{};
            const float at_x = fminf(fmaxf(x - x % 2 + moved.x, 0), columns - 2);
            const float at_y = fminf(fmaxf(y - y % 2 + moved.y, 0), rows - 2);
            const int x0 = min(int(at_x), columns - 3), y0 = min(int(at_y), rows - 3);
            const float2 *above = image + (y0 + y % 2) * columns + x0 + x % 2;
            const float2 *below = above + columns;
            const float upper = above[0].y + (at_x - x0) * (above[1].y - above[0].y);
            const float lower = below[0].y + (at_x - x0) * (below[1].y - below[0].y);
            return float2{image[y * columns + x].x, upper + (at_y - y0) * (lower - upper)};
        });
    }
    if (!cell.inside) return;

    const bool border = cell.x == 0 || cell.y == 0 || cell.x == width - 1 || cell.y == height - 1;
    const auto slope = [](float2 from, float2 to) { return (to.x - from.x + to.y - from.y) / 4; };
    const float2 moved = flow ? flow[cell.index] : float2{};
    Terms sum = {};
    for (int pixel = 0; pixel < 4 && !border; ++pixel) {
        const int y = 2 * threadIdx.y + 1 + pixel / 2, x = 2 * threadIdx.x + 1 + pixel % 2;
        const float gx = slope(tile[y][x - 1], tile[y][x + 1]);
        const float gy = slope(tile[y - 1][x], tile[y + 1][x]);
        const float t = tile[y][x].y - tile[y][x].x - gx * moved.x - gy * moved.y;
        sum.xx += gx * gx, sum.xy += gx * gy, sum.yy += gy * gy;
        sum.xt += gx * t, sum.yt += gy * t, sum.tt += t * t;
    }
    terms[cell.index] = sum;
}

// The step from (a, b) toward a zero residual.
__device__ inline float2 data_step(float a, float b, Terms t, float stiffness, float rounding) {
    const float slope_u = t.xx * a + t.xy * b + t.xt, slope_v = t.xy * a + t.yy * b + t.yt;
    const float squares = (slope_u + t.xt) * a + (slope_v + t.yt) * b + t.tt;
    const float hold = stiffness * sqrtf(fmaxf(squares, 0) + rounding);
    const float uu = t.xx + hold, vv = t.yy + hold, inverse = 1 / (uu * vv - t.xy * t.xy);
    return {a - (vv * slope_u - t.xy * slope_v) * inverse,
            b - (uu * slope_v - t.xy * slope_u) * inverse};
}

constexpr int TVL1_STRIP = 4;  // cells to a thread, one above the other
constexpr int TVL1_WARPS = WARP / TVL1_STRIP;

// Several iterations on a 32 x 32 tile that lives in registers. Neighbours to the side come by
// shuffle; those above and below are the thread's own, but for its strip's two ends.
//
// Each iteration spoils one more ring of the tile, for want of the cells outside it. So tiles
// overlap by `halo`, which is at least `iterations`, and only their middles are written. An image
// that fits in one tile needs no halo. Duals are (ux, uy, vx, vy).
KERNEL(WARP * TVL1_WARPS)
iterate(float2* flow_out, float4* duals_out, const float2* flow_in, const float4* duals_in,
        const Terms* terms_in, int height, int width, int halo, int iterations, float stiffness,
        float rounding, float theta, float step) {
    __shared__ float2 last_duals[TVL1_WARPS][WARP], first_flow[TVL1_WARPS][WARP];
    const int lane = threadIdx.x, warp = threadIdx.y, middle = WARP - 2 * halo;
    const int x = int(blockIdx.x) * middle - halo + lane;
    const int top = int(blockIdx.y) * middle - halo + warp * TVL1_STRIP;
    const auto inside = [=](int i) {
        return x >= 0 && x < width && top + i >= 0 && top + i < height;
    };
    const auto index = [=](int i) { return (int(blockIdx.z) * height + top + i) * width + x; };

    float2 flow[TVL1_STRIP] = {};
    float4 duals[TVL1_STRIP] = {};
    Terms terms[TVL1_STRIP] = {};
    // A step of zero keeps duals at zero: outside the image, on its last row, at its right edge.
    float step_across[TVL1_STRIP], step_down[TVL1_STRIP];
#pragma unroll
    for (int i = 0; i < TVL1_STRIP; ++i) {
        if (inside(i)) terms[i] = terms_in[index(i)];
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
            const float4 p = duals[i];
            const float left_u = __shfl_up_sync(ALL_LANES, p.x, 1);
            const float left_v = __shfl_up_sync(ALL_LANES, p.z, 1);
            const float a = flow[i].x + theta * (p.x - has_left * left_u + p.y - above.x);
            const float b = flow[i].y + theta * (p.z - has_left * left_v + p.w - above.y);
            flow[i] = data_step(a, b, terms[i], stiffness, rounding);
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
