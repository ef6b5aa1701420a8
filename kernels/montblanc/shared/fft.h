// FFT: the butterflies of one stage are numbered from 0 to n / 2, and are independent.
#define SERIAL_PROGRAM "../fft.c"
#define USUAL_SIZE 16384
#define LARGEST_SIZE (1 << 24)
#include "program.h"

struct Problem {
    int n, bits;
    Complex *data, *spectrum, *roots;
};

// The lower index of each pair makes the swap.
static inline ANYWHERE void swap_with_reversed(const Problem *p, int i)
{
    uint32_t j = (uint32_t)i << 16 | (uint32_t)i >> 16;
    j = (j & 0x00ff00ffu) << 8 | (j >> 8 & 0x00ff00ffu);
    j = (j & 0x0f0f0f0fu) << 4 | (j >> 4 & 0x0f0f0f0fu);
    j = (j & 0x33333333u) << 2 | (j >> 2 & 0x33333333u);
    j = (j & 0x55555555u) << 1 | (j >> 1 & 0x55555555u);
    j = j >> 1 >> (31 - p->bits);
    if ((uint32_t)i < j) {
        Complex held = p->data[i];
        p->data[i] = p->data[j];
        p->data[j] = held;
    }
}

static inline ANYWHERE void butterfly(const Problem *p, int stage, real direction, int number)
{
    int half = 1 << stage, k = number & (half - 1), at = 2 * number - k;
    Complex root = p->roots[k << (p->bits - 1 - stage)], even = p->data[at], odd = p->data[at + half];
    root.im *= direction;
    Complex turned = {root.re * odd.re - root.im * odd.im, root.re * odd.im + root.im * odd.re};
    Complex sum = {even.re + turned.re, even.im + turned.im}, difference = {even.re - turned.re, even.im - turned.im};
    p->data[at] = sum;
    p->data[at + half] = difference;
}

// Transforms are numbered from 0, and the odd ones are inverses.
static inline ANYWHERE real direction_of(int number)
{
    return number % 2 ? 1 : -1;
}

static inline ANYWHERE void finish_element(const Problem *p, int number, int i)
{
    if (number == 0)
        p->spectrum[i] = p->data[i];
    if (number % 2) {
        p->data[i].re /= p->n;
        p->data[i].im /= p->n;
    }
}

static void run(int wanted)
{
    int bits = 0;
    while (1 << bits < wanted)
        bits++;
    int n = 1 << bits;
    Complex *memory = ALLOCATE(Complex, 3 * n);
    Problem p = {n, bits, memory, memory + n, memory + 2 * n};
    uint64_t stream = stream_after(0);
    for (int i = 0; i < n; i++) {
        p.data[i].re = 2 * draw_real(&stream) - 1;
        p.data[i].im = 2 * draw_real(&stream) - 1;
        p.roots[i].re = (real)cos(2 * PI * i / n);
        p.roots[i].im = (real)sin(2 * PI * i / n);
    }
    compute_timed(&p);
    // The restored input, then the spectrum. The serial program holds its own to the input and the definition.
    report_within(32 * (ROUND_TRIPS + sqrt(n)), (const real *)memory, 4 * n);
    free(memory);
}
