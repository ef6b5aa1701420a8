// The roofline's ceilings: peak GFLOPS, then a triad's GB/s over CACHED_BYTES a thread, then over MEMORY_BYTES in all.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

// Enough independent chains to hide a multiply-add's latency, and few enough to stay in registers.
#ifdef __aarch64__
enum { CHAINS = 24 };
#else
enum { CHAINS = 12 };
#endif
enum { TRIES = 7, STEPS = 4000000, LANES = VECTOR_BYTES / sizeof(REAL) };
typedef REAL Vector __attribute__((vector_size(VECTOR_BYTES)));

// The compiler can neither know these nor drop what is stored here.
static volatile REAL half = 0.5;
static _Thread_local volatile REAL sink;

static void multiply_and_add(void)
{
    Vector factor = (Vector){0} + half, chains[CHAINS];
    for (int c = 0; c < CHAINS; c++)
        chains[c] = factor + (REAL)c;
    for (int step = 0; step < STEPS; step++)
#pragma GCC unroll 24
        for (int c = 0; c < CHAINS; c++)
            chains[c] = chains[c] * factor + factor;
    for (int c = 0; c < CHAINS; c++)
        for (int lane = 0; lane < LANES; lane++)
            sink = chains[c][lane];
}

static double fastest(double best, double start)
{
    double seconds = omp_get_wtime() - start;
    return best && best < seconds ? best : seconds;
}

static double peak(void)
{
    double best = 0;
    for (int try = 0; try < TRIES; try++) {
        double start = omp_get_wtime();
#pragma omp parallel
        multiply_and_add();
        best = fastest(best, start);
    }
    return 2e-9 * LANES * CHAINS * STEPS * omp_get_max_threads() / best;
}

// Each thread first touches its own three arrays.
static double triad(size_t bytes_a_thread, int passes)
{
    size_t n = bytes_a_thread / 3 / sizeof(Vector);
    double best = 0, start = 0;
#pragma omp parallel
    {
        Vector *a = aligned_alloc(sizeof *a, 3 * n * sizeof *a), factor = (Vector){0} + half;
        if (!a) {
            fputs("not enough memory\n", stderr);
            exit(1);
        }
        for (size_t i = 0; i < 3 * n; i++)
            a[i] = factor;
        for (int try = 0; try < TRIES; try++) {
#pragma omp barrier
#pragma omp single
            start = omp_get_wtime();
            for (int pass = 0; pass < passes; pass++) {
#pragma GCC unroll 4
                for (size_t i = 0; i < n; i++)
                    a[i] = a[n + i] + factor * a[2 * n + i];
                __asm__ volatile("" : : "r"(a) : "memory");
            }
#pragma omp barrier
#pragma omp single
            best = fastest(best, start);
        }
        free(a);
    }
    return 3e-9 * n * sizeof(Vector) * passes * omp_get_max_threads() / best;
}

int main(void)
{
    printf("%g\n", peak());
    printf("%g\n", triad(CACHED_BYTES, 50000));
    printf("%g\n", triad((size_t)MEMORY_BYTES / omp_get_max_threads(), 1));
    return 0;
}
