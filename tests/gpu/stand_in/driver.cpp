// The CUDA driver calls that pycuda and the SDK make, checked against cuda.h's own declarations.
//
// It is strict where a GPU is unforgiving. A call needs a current context. Work on a stream waits
// until someone synchronises. New memory is full of NaN and ends at a page that cannot be touched.

#include <cuda.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "grid.h"

using Work = std::vector<std::function<bool()>>;

struct CUctx_st {};
struct CUmod_st {};
struct CUgraph_st {
    Work work;
};
struct CUgraphExec_st {
    Work work;
};
struct CUstream_st {
    Work waiting;
    CUgraph capture = nullptr;
    bool captures_globally = false;
};

namespace {

CUctx_st primary;
thread_local std::vector<CUcontext> contexts;
std::atomic<int> held;  // allocations, streams, modules, graphs and context retains
std::atomic<long> copies;
std::atomic<int> global_captures;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

#define NEED_CONTEXT \
    if (contexts.empty()) return CUDA_ERROR_INVALID_CONTEXT

// While one thread captures in the global mode, others in that mode may not allocate, free or wait.
#define NEED_NO_GLOBAL_CAPTURE                                            \
    if (global_captures && capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL) \
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED

template <class Handle>
CUresult create(Handle** handle, Handle value = {}) {
    NEED_CONTEXT;
    *handle = new Handle(std::move(value));
    ++held;
    return CUDA_SUCCESS;
}

template <class Handle>
CUresult destroy(Handle* handle) {
    NEED_CONTEXT;
    delete handle;
    --held;
    return CUDA_SUCCESS;
}

CUresult enqueue(CUstream stream, std::function<bool()> task) {
    NEED_CONTEXT;
    // The default stream would make an app's own work wait, so the SDK must never use it.
    if (!stream) return CUDA_ERROR_INVALID_HANDLE;
    (stream->capture ? stream->capture->work : stream->waiting).push_back(std::move(task));
    return CUDA_SUCCESS;
}

class Heap {
  public:
    CUresult allocate(void** address, size_t size) {
        NEED_CONTEXT;
        NEED_NO_GLOBAL_CAPTURE;
        if (size == 0) return CUDA_ERROR_INVALID_VALUE;
        const size_t page = getpagesize(), used = (size + 15) / 16 * 16;
        const size_t open = (used + page - 1) / page * page;
        void* mapping =
            mmap(nullptr, open + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mapping == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
        char* first = static_cast<char*>(mapping) + page;
        mprotect(first, open, PROT_READ | PROT_WRITE);
        memset(first, 0xff, open);
        *address = first + open - used;
        const std::lock_guard lock(mutex);
        blocks[first + open - used] = {size, mapping, open + 2 * page};
        ++held;
        return CUDA_SUCCESS;
    }

    CUresult release(void* address) {
        NEED_CONTEXT;
        NEED_NO_GLOBAL_CAPTURE;
        const std::lock_guard lock(mutex);
        const auto block = blocks.extract(static_cast<char*>(address));
        if (!block) return CUDA_ERROR_INVALID_VALUE;
        munmap(block.mapped().mapping, block.mapped().mapped);
        --held;
        return CUDA_SUCCESS;
    }

    bool holds(const void* address, size_t size) {
        const char* from = static_cast<const char*>(address);
        const std::lock_guard lock(mutex);
        auto block = blocks.upper_bound(from);
        if (block == blocks.begin()) return false;
        --block;
        return from + size <= block->first + block->second.size;
    }

  private:
    struct Block {
        size_t size;
        void* mapping;
        size_t mapped;
    };
    std::mutex mutex;
    std::map<const char*, Block> blocks;
};

Heap device, pinned;

// A copy to or from pageable memory is over when its call returns, so it cannot be captured.
CUresult copy(void* to, const void* from, size_t size, bool upward, CUstream stream) {
    if (!device.holds(upward ? to : from, size)) return CUDA_ERROR_INVALID_VALUE;
    const CUresult result = enqueue(stream, [=] { return ++copies, memcpy(to, from, size), true; });
    const bool pageable = !pinned.holds(upward ? from : to, size);
    return result == CUDA_SUCCESS && pageable ? cuStreamSynchronize(stream) : result;
}

}  // namespace

// For tests: what has not been released, and how many copies have run.
extern "C" int stand_in_held() { return held; }
extern "C" long stand_in_copies() { return copies; }

CUresult cuInit(unsigned) {
    const char* visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible && !*visible ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char** text) {
    thread_local char buffer[32];
    snprintf(buffer, sizeof buffer, "stand-in error %d", error);
    return *text = buffer, CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) { return *version = CUDA_VERSION, CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int* count) { return *count = 1, CUDA_SUCCESS; }

CUresult cuDeviceGet(CUdevice* handle, int index) {
    return *handle = index, index == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice) {
    return snprintf(name, size, "CPU stand-in"), CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
    if (attribute != CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) return CUDA_ERROR_NOT_SUPPORTED;
    return *value = 4, CUDA_SUCCESS;
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice) {
    return *major = 8, *minor = 7, CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
    return *context = &primary, ++held, CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) { return --held, CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext context) { return contexts.push_back(context), CUDA_SUCCESS; }

CUresult cuCtxPopCurrent(CUcontext* context) {
    NEED_CONTEXT;
    if (context) *context = contexts.back();
    return contexts.pop_back(), CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
    return *context = contexts.empty() ? nullptr : contexts.back(), CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
    return device.allocate(reinterpret_cast<void**>(address), size);
}

CUresult cuMemFree(CUdeviceptr address) { return device.release(reinterpret_cast<void*>(address)); }

CUresult cuMemHostAlloc(void** address, size_t size, unsigned) {
    return pinned.allocate(address, size);
}

CUresult cuMemFreeHost(void* address) { return pinned.release(address); }

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
    return copy(reinterpret_cast<void*>(to), from, size, true, stream);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy(to, reinterpret_cast<void*>(from), size, false, stream);
}

CUresult cuStreamCreate(CUstream* stream, unsigned) { return create(stream); }
CUresult cuStreamDestroy(CUstream stream) { return destroy(stream); }

CUresult cuStreamSynchronize(CUstream stream) {
    NEED_CONTEXT;
    NEED_NO_GLOBAL_CAPTURE;
    if (stream->capture) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    for (const auto& task : std::exchange(stream->waiting, {})) {
        if (!task()) return CUDA_ERROR_LAUNCH_FAILED;
    }
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
    return std::swap(*mode, capture_mode), CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    if (stream->capture) return CUDA_ERROR_ILLEGAL_STATE;
    stream->captures_globally = mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    global_captures += stream->captures_globally;
    return create(&stream->capture);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
    global_captures -= std::exchange(stream->captures_globally, false);
    *graph = std::exchange(stream->capture, nullptr);
    return *graph ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* ready, CUgraph graph, unsigned long long) {
    return create(ready, {graph->work});
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
    for (const auto& task : graph->work) {
        if (const CUresult result = enqueue(stream, task)) return result;
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) { return destroy(graph); }
CUresult cuGraphExecDestroy(CUgraphExec graph) { return destroy(graph); }

// The image must be a fatbin, but what runs is the source that was compiled into this library.
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
    return memcmp(image, "\x50\xed\x55\xba", 4) ? CUDA_ERROR_INVALID_IMAGE : create(module);
}

CUresult cuModuleUnload(CUmodule module) { return destroy(module); }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
    *function = reinterpret_cast<CUfunction>(const_cast<Kernel*>(find_kernel(name)));
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void**) {
    const unsigned threads = block_x * block_y * block_z;
    if (!grid_x || !grid_y || !grid_z || grid_y > 65535 || grid_z > 65535 || !threads ||
        threads > 1024) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    if (threads % 32 || shared_bytes) return CUDA_ERROR_NOT_SUPPORTED;
    const auto call = reinterpret_cast<Kernel*>(function)->bind(arguments);
    return enqueue(stream, [=] {
        return run_grid({grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, call);
    });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
    return enqueue(stream, [=] { return function(data), true; });
}
