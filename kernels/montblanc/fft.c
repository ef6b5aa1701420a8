// FFT: radix-2 Fourier transforms and their inverses; the size is rounded up to a power of two.
#include "../harness.h"

enum { ROUND_TRIPS = 70 };

typedef struct {
    real re, im;
} Complex;

static void reverse_bit_order(int n, Complex *data)
{
    for (int i = 1, j = 0; i < n; i++) {
        int bit = n >> 1;
        for (; j & bit; bit >>= 1)
            j ^= bit;
        j |= bit;
        if (i < j) {
            Complex held = data[i];
            data[i] = data[j];
            data[j] = held;
        }
    }
}

// `direction` is -1 for the transform and 1 for its unscaled inverse.
static void transform(int n, const Complex *roots, real direction, Complex *data)
{
    reverse_bit_order(n, data);
    for (int half = 1; half < n; half *= 2) {
        int stride = n / (2 * half);
        for (int start = 0; start < n; start += 2 * half)
            for (int k = 0; k < half; k++) {
                Complex root = {roots[k * stride].re, direction * roots[k * stride].im};
                Complex even = data[start + k], odd = data[start + k + half];
                Complex turned = {root.re * odd.re - root.im * odd.im, root.re * odd.im + root.im * odd.re};
                data[start + k] = (Complex){even.re + turned.re, even.im + turned.im};
                data[start + k + half] = (Complex){even.re - turned.re, even.im - turned.im};
            }
    }
}

int main(int argc, char **argv)
{
    int wanted = size_argument(argc, argv, 16384, 1 << 24), n = 1;
    while (n < wanted)
        n *= 2;
    Complex *input = ALLOCATE(Complex, 4 * n), *data = input + n, *spectrum = data + n, *roots = spectrum + n;
    for (int i = 0; i < n; i++) {
        input[i].re = 2 * random_real() - 1;
        input[i].im = 2 * random_real() - 1;
        data[i] = input[i];
        roots[i] = (Complex){(real)cos(2 * PI * i / n), (real)sin(2 * PI * i / n)};
    }

    for (int trip = 0; trip < ROUND_TRIPS; trip++) {
        transform(n, roots, -1, data);
        if (trip == 0)
            memcpy(spectrum, data, n * sizeof *data);
        transform(n, roots, 1, data);
        for (int i = 0; i < n; i++) {
            data[i].re /= n;
            data[i].im /= n;
        }
    }

    for (int i = 0; i < n; i++)
        check(fabs(data[i].re - input[i].re) + fabs(data[i].im - input[i].im) <= 64 * ROUND_TRIPS * REAL_EPSILON,
              "the inverse restores the input");
    for (int probe = 0; probe < 8; probe++) {
        int frequency = random_below(n);
        double re = 0, im = 0;
        for (int i = 0, turn = 0; i < n; i++, turn = (turn + frequency) & (n - 1)) {
            re += (double)input[i].re * roots[turn].re + (double)input[i].im * roots[turn].im;
            im += (double)input[i].im * roots[turn].re - (double)input[i].re * roots[turn].im;
        }
        check(hypot(spectrum[frequency].re - re, spectrum[frequency].im - im) <= 16 * n * REAL_EPSILON,
              "a coefficient equals its defining sum");
    }
    print_checksum(checksum(0, data, 2 * n * sizeof *data));
    free(input);
    return 0;
}
