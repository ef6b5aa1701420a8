// FFT: threads share the butterflies of each stage.
#include "../shared/fft.h"

static void compute(const Problem *p)
{
#pragma omp parallel
    for (int number = 0; number < 2 * ROUND_TRIPS; number++) {
#pragma omp for schedule(static)
        for (int i = 0; i < p->n; i++)
            swap_with_reversed(p, i);
        for (int stage = 0; stage < p->bits; stage++) {
#pragma omp for schedule(static)
            for (int i = 0; i < p->n / 2; i++)
                butterfly(p, stage, direction_of(number), i);
        }
#pragma omp for schedule(static)
        for (int i = 0; i < p->n; i++)
            finish_element(p, number, i);
    }
}
