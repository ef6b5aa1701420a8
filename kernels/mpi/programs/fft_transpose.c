// Fourier transforms of signals whose samples are spread over the ranks, by two transposes.
#include "../harness.h"

#include <complex.h>

enum { SAMPLES_PER_RANK = 2 };
static int length;
static double complex *roots;

// Transforms n signals at once; a row holds one sample of each. Radix 2, until the length is odd.
static void transform(double complex *out, const double complex *in, int rows, int n)
{
    size_t stride = length / rows;
    if (rows % 2) {
        memset(out, 0, sizeof *out * rows * n);
        for (int k = 0; k < rows; k++)
            for (int j = 0; j < rows; j++) {
                double complex root = roots[stride * j * k % length] / sqrt(length);
                for (int i = 0; i < n; i++)
                    out[k * n + i] += root * in[j * stride * n + i];
            }
        return;
    }
    double complex *odd = out + rows / 2 * n;
    transform(out, in, rows / 2, n);
    transform(odd, in + stride * n, rows / 2, n);
    for (int k = 0; k < rows / 2; k++)
        for (int i = k * n; i < (k + 1) * n; i++) {
            double complex turned = roots[k * stride] * odd[i];
            odd[i] = out[i] - turned;
            out[i] += turned;
        }
}

static void transform_all(double complex *spread, double complex *whole, int n)
{
    int count = 2 * SAMPLES_PER_RANK * n;
    double complex *spectra = whole + length * n;
    MPI_Alltoall(spread, count, MPI_DOUBLE, whole, count, MPI_DOUBLE, WORLD);
    transform(spectra, whole, length, n);
    MPI_Alltoall(spectra, count, MPI_DOUBLE, spread, count, MPI_DOUBLE, WORLD);
}

int main(int argc, char **argv)
{
    int n = start(argc, argv, SAMPLES_PER_RANK * sizeof(double complex), 5);
    length = SAMPLES_PER_RANK * ranks;
    roots = ALLOCATE(double complex, length);
    for (int k = 0; k < length; k++)
        roots[k] = cexp(-2 * PI * I * k / length);
    double complex *spread = ALLOCATE(double complex, length * n);
    double complex *whole = ALLOCATE(double complex, 2 * length * n);
    for (int i = 0; i < length * n; i++)
        spread[i] = real_at(rank, i);

    for (int step = 0; running(step); step++)
        transform_all(spread, whole, n);

    // An even number of transforms leaves each signal as it was, or reversed.
    for (int step = steps; step % 4 != 2; step++)
        transform_all(spread, whole, n);
    for (int i = 0; i < length * n; i++) {
        int sample = i / n % SAMPLES_PER_RANK, mirror = (length - SAMPLES_PER_RANK * rank - sample) % length;
        double expected = real_at(mirror / SAMPLES_PER_RANK, i + (mirror % SAMPLES_PER_RANK - sample) * n);
        check_close(cabs(spread[i] - expected), 0, 1e-14 * length * (steps + 4), "two transforms reverse");
    }
    return finish(spread, length * n * sizeof *spread);
}
