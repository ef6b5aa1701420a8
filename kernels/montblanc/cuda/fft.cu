// FFT: a kernel for each stage, with a thread for each butterfly.
#include "gpu.h"

#include "../shared/fft.h"

static __global__ void reorder(Problem p)
{
    if (thread_number() < p.n)
        swap_with_reversed(&p, thread_number());
}

static __global__ void butterflies(Problem p, int stage, int number)
{
    if (thread_number() < p.n / 2)
        butterfly(&p, stage, direction_of(number), thread_number());
}

static __global__ void finish(Problem p, int number)
{
    if (thread_number() < p.n)
        finish_element(&p, number, thread_number());
}

static void compute(const Problem *p)
{
    OnGpu<Complex> data(p->data, p->n), spectrum(p->n), roots(p->roots, p->n);
    Problem on_gpu = {p->n, p->bits, data.items, spectrum.items, roots.items};
    for (int number = 0; number < 2 * ROUND_TRIPS; number++) {
        launch(reorder, p->n, on_gpu);
        for (int stage = 0; stage < p->bits; stage++)
            launch(butterflies, p->n / 2, on_gpu, stage, number);
        launch(finish, p->n, on_gpu, number);
    }
    data.copy_to(p->data);
    spectrum.copy_to(p->spectrum);
}
