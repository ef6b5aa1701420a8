// Stands in for the CUDA runtime, so that the kernels' logic can run on a CPU. Blocks run one after another.
// A block's threads are coroutines that take turns from one __syncthreads to the next.
#include <cstdlib>
#include <cstring>
#include <ucontext.h>

#define __global__
#define __device__
#define __shared__ static

enum cudaError_t { cudaSuccess, cudaErrorInvalidValue };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
static struct { unsigned x; } threadIdx, blockIdx, gridDim;

namespace emulation {
enum { MOST_THREADS = 1024, STACK_BYTES = 1 << 16, MARGIN = 4096, UNSET = 0xff };
static struct { const void *memory; size_t bytes; } allocations[64];
static int allocated;
static cudaError_t last_error;
static ucontext_t scheduler, contexts[MOST_THREADS];
static char stacks[MOST_THREADS][STACK_BYTES];
static void (*body)();
static unsigned finished;
static bool as_coroutines;

// Zero for memory that is not the device's.
static size_t bytes_at(const void *memory)
{
    for (int i = allocated; i--;)
        if (allocations[i].memory == memory)
            return allocations[i].bytes;
    return 0;
}

static void run_thread()
{
    body();
    finished++;
}

static void start_thread(unsigned thread)
{
    ucontext_t *context = &contexts[threadIdx.x = thread];
    getcontext(context);
    context->uc_stack.ss_sp = stacks[thread];
    context->uc_stack.ss_size = STACK_BYTES;
    context->uc_link = &scheduler;
    makecontext(context, run_thread, 0);
    swapcontext(&scheduler, context);
}

// Last thread first, so that nothing can rest on the order of a serial loop.
static void run_block(unsigned threads)
{
    finished = 0;
    as_coroutines = true;
    start_thread(threads - 1);
    // Switching is slow, and if one thread met no barrier then none may.
    as_coroutines = !finished;
    for (unsigned thread = threads - 1; thread--;)
        as_coroutines ? start_thread(thread) : (threadIdx.x = thread, run_thread());
    while (!finished)
        for (unsigned thread = threads; thread--;)
            swapcontext(&scheduler, &contexts[threadIdx.x = thread]);
    if (finished != threads)
        last_error = cudaErrorInvalidValue;
}

template <typename Call> static void run_grid(unsigned blocks, unsigned threads, Call call)
{
    if (!blocks || threads > MOST_THREADS)
        last_error = cudaErrorInvalidValue;
    static Call *current;
    current = &call;
    body = [] { (*current)(); };
    for (blockIdx.x = gridDim.x = blocks; blockIdx.x--;)
        run_block(threads);
}
} // namespace emulation

static inline void __syncthreads()
{
    if (!emulation::as_coroutines)
        abort();
    swapcontext(&emulation::contexts[threadIdx.x], &emulation::scheduler);
}

static inline void atomicAdd(int *total, int amount)
{
    *total += amount;
}

// New memory, and a margin on each side of it, reads as NaN.
static cudaError_t cudaMalloc(void **memory, size_t bytes)
{
    using namespace emulation;
    *memory = (char *)memset(malloc(bytes + 2 * MARGIN), UNSET, bytes + 2 * MARGIN) + MARGIN;
    allocations[allocated++] = {*memory, bytes};
    return cudaSuccess;
}

// Fails if a margin was written.
static cudaError_t cudaFree(void *memory)
{
    using namespace emulation;
    if (!memory)
        return cudaSuccess;
    unsigned char *start = (unsigned char *)memory - MARGIN, *after = start + MARGIN + bytes_at(memory);
    for (int i = 0; i < MARGIN; i++)
        if (start[i] != UNSET || after[i] != UNSET)
            return cudaErrorInvalidValue;
    free(start);
    return cudaSuccess;
}

static cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind)
{
    if (bytes > emulation::bytes_at(kind == cudaMemcpyHostToDevice ? to : from))
        return cudaErrorInvalidValue;
    memcpy(to, from, bytes);
    return cudaSuccess;
}

static cudaError_t cudaGetLastError()
{
    return emulation::last_error;
}

static const char *cudaGetErrorString(cudaError_t)
{
    return "refused by the emulation";
}
