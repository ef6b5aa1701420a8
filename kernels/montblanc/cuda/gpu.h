// What the CUDA variants share. Every call is checked; status 3 means that the GPU is missing or has failed.
#include <cuda_runtime.h>

#include "../../harness.h"

enum { THREADS = 256 };

static void require(cudaError_t status, const char *doing)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "CUDA failed while %s: %s\n", doing, cudaGetErrorString(status));
        exit(3);
    }
}

// The first call makes the context, which takes longer than most kernels and is not timed.
#define START_DEVICE() require(cudaFree(nullptr), "looking for a GPU")

// The GPU's copy of an array.
template <typename T> struct OnGpu {
    T *items;
    size_t bytes;

    explicit OnGpu(size_t count) : bytes(count * sizeof(T))
    {
        require(cudaMalloc((void **)&items, bytes), "allocating");
    }
    OnGpu(const T *host, size_t count) : OnGpu(count)
    {
        require(cudaMemcpy(items, host, bytes, cudaMemcpyHostToDevice), "copying to the GPU");
    }
    OnGpu(const OnGpu &) = delete;
    ~OnGpu()
    {
        require(cudaFree(items), "freeing");
    }
    // Waits for the kernels before it, and so reports their faults.
    void copy_to(T *host) const
    {
        require(cudaMemcpy(host, items, bytes, cudaMemcpyDeviceToHost), "computing or copying back");
    }
};

// At least `threads` threads, in blocks of THREADS: a kernel must ignore those beyond its items.
template <typename... Parameters, typename... Arguments>
static void launch(void (*kernel)(Parameters...), int threads, Arguments... arguments)
{
    kernel<<<(threads + THREADS - 1) / THREADS, THREADS>>>(arguments...);
    require(cudaGetLastError(), "starting a kernel");
}

static inline __device__ int thread_number()
{
    return (int)(blockIdx.x * THREADS + threadIdx.x);
}
