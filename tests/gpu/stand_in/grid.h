// CUDA's execution model on one CPU thread: each thread of a block is a fiber.
#pragma once

#include <functional>
#include <string>

struct Index {
    unsigned x, y, z;
};

extern Index threadIdx, blockIdx, blockDim, gridDim;

// Runs `kernel` once for every thread of the grid. False if threads of one warp part ways at a
// barrier or an exchange, which is undefined on a GPU.
bool run_grid(Index grid, Index block, const std::function<void()>& kernel);

void __syncthreads();

// What a lane shows to the rest of its warp.
struct Offer {
    unsigned words[3];
};

// Waits for the whole warp, then gives every lane's offer, in order of lane.
const Offer* exchange(Offer own);
int lane_index();

// A kernel by name. `bind` copies a launch's arguments, and gives the call that a thread makes.
struct Kernel {
    std::function<std::function<void()>(void** arguments)> bind;
};

const Kernel* find_kernel(const std::string& name);
