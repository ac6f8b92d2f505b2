#include "grid.h"

#include <ucontext.h>

#include <array>
#include <memory>
#include <mutex>

Index threadIdx, blockIdx, blockDim, gridDim;

namespace {

constexpr int WARP = 32, MOST_THREADS = 1024, STACK_BYTES = 33 * 1024;

enum class Stop { exchange, barrier, done };

// Started by ucontext, but switched by the compiler's own longjmp: swapcontext makes a system call.
struct Fiber {
    void* resume[5];
    Index index;
    Stop stop;
    std::unique_ptr<char[]> stack;
};

std::array<Fiber, MOST_THREADS> fibers;
void* scheduler[5];
int running;
const std::function<void()>* body;

// Two sets, so that a lane that runs ahead cannot overwrite an offer that is still to be read.
Offer offers[2][WARP];
int turn;

// noipa: a caller must not assume that any register survives these.
[[gnu::noipa]] void jump(void** to) { __builtin_longjmp(to, 1); }

[[gnu::noipa]] void switch_to(void** from, void** to) {
    if (!__builtin_setjmp(from)) jump(to);
}

void pause(Stop why) {
    fibers[running].stop = why;
    switch_to(fibers[running].resume, scheduler);
}

void serve() {
    while (true) {
        pause(Stop::done);
        (*body)();
    }
}

[[gnu::noipa]] void start(int thread) {
    static ucontext_t context;
    fibers[thread].stack.reset(new char[STACK_BYTES]);
    getcontext(&context);
    context.uc_stack = {fibers[thread].stack.get(), 0, STACK_BYTES};
    makecontext(&context, serve, 0);
    running = thread;
    if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

// Takes one warp as far as the next barrier, alone, so that a missing barrier shows as stale data.
bool run_warp(int first) {
    do {
        turn ^= 1;
        for (running = first; running < first + WARP; ++running) {
            threadIdx = fibers[running].index;
            switch_to(scheduler, fibers[running].resume);
            if (fibers[running].stop != fibers[first].stop) return false;
        }
    } while (fibers[first].stop == Stop::exchange);
    return true;
}

bool run_block(int warps, bool backwards) {
    std::array<bool, MOST_THREADS / WARP> done{};
    for (int left = warps; left > 0;) {
        for (int i = 0; i < warps; ++i) {
            const int warp = backwards ? warps - 1 - i : i;
            if (done[warp]) continue;
            if (!run_warp(warp * WARP)) return false;
            done[warp] = fibers[warp * WARP].stop == Stop::done;
            left -= done[warp];
        }
    }
    return true;
}

}  // namespace

bool run_grid(Index grid, Index block, const std::function<void()>& kernel) {
    static std::mutex one_at_a_time;  // shared memory is static storage
    const std::lock_guard lock(one_at_a_time);
    gridDim = grid, blockDim = block, body = &kernel;
    const unsigned threads = block.x * block.y * block.z;
    for (unsigned i = 0; i < threads; ++i) {
        if (!fibers[i].stack || fibers[i].stop != Stop::done) start(i);
        fibers[i].index = {i % block.x, i / block.x % block.y, i / (block.x * block.y)};
    }
    for (unsigned i = 0; i < grid.x * grid.y * grid.z; ++i) {
        blockIdx = {i % grid.x, i / grid.x % grid.y, i / (grid.x * grid.y)};
        // Warps have no order on a GPU, so every other block takes them last to first.
        if (!run_block(threads / WARP, i % 2)) return false;
    }
    return true;
}

void __syncthreads() { pause(Stop::barrier); }

const Offer* exchange(Offer own) {
    Offer* warp = offers[turn];
    warp[lane_index()] = own;
    pause(Stop::exchange);
    return warp;
}

int lane_index() { return running % WARP; }
