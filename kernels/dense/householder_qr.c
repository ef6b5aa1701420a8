// QR factorisation by Householder reflections, in Fortran's column-major layout.
#include "../harness.h"

#define A(i, j) a[(i) + (j) * m]

// Leaves R above the diagonal and in `diagonal`, and the reflections' vectors in the rest of `a`.
void householder(int m, int n, real *a, real *diagonal)
{
    int i, j, k;
    for (k = 0; k < n; k++) {
        real norm = 0;
        for (i = k; i < m; i++)
            norm += A(i, k) * A(i, k);
        norm = real_sqrt(norm);
        diagonal[k] = A(k, k) > 0 ? -norm : norm;
        A(k, k) -= diagonal[k];
        for (j = k + 1; j < n; j++) {
            real along = 0;
            for (i = k; i < m; i++)
                along += A(i, k) * A(i, j);
            along /= diagonal[k] * A(k, k);
            for (i = k; i < m; i++)
                A(i, j) += along * A(i, k);
        }
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 340, 10000), m = n + n / 2 + 1;
    real *a = ALLOCATE(real, m * n), *diagonal = ALLOCATE(real, n);
    double *lengths = ALLOCATE(double, n + m), *row_sums = lengths + n;
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) {
            A(i, j) = 2 * random_real() - 1;
            lengths[j] += (double)A(i, j) * A(i, j);
            row_sums[i] += A(i, j);
        }

    householder(m, n, a, diagonal);

    double before = 0, after = 0, tolerance = 16 * sqrt(m) * REAL_EPSILON * m;
    for (int i = 0; i < m; i++)
        before += row_sums[i] * row_sums[i];
    for (int k = 0; k < n; k++) {
        double length = (double)diagonal[k] * diagonal[k], row_sum = diagonal[k];
        for (int i = 0; i < k; i++)
            length += (double)A(i, k) * A(i, k);
        check_close(length, lengths[k], tolerance, "reflections keep a column's length");
        for (int j = k + 1; j < n; j++)
            row_sum += A(k, j);
        after += row_sum * row_sum;
    }
    check_close(after, before, n * tolerance, "reflections keep the length of the columns' sum");
    print_checksum(checksum(checksum(0, a, m * n * sizeof *a), diagonal, n * sizeof *diagonal));
    free(a);
    free(diagonal);
    free(lengths);
    return 0;
}
