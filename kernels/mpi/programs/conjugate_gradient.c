// Conjugate gradients on a sparse system, gathering the direction each step.
#include "../harness.h"

enum { RESTART = 12 };

// A row has 4 to 7 on the diagonal, and -1 at a rank's worth of rows to either side.
static void multiply(double *product, const double *vector, double *whole, int n)
{
    MPI_Allgather(vector, n, MPI_DOUBLE, whole, n, MPI_DOUBLE, WORLD);
    const double *before = whole + ring_neighbour(-1) * n, *after = whole + ring_neighbour(1) * n;
    for (int i = 0; i < n; i++)
        product[i] = (4 + i % 4) * vector[i] - before[i] - after[i];
}

static double dot(const double *a, const double *b, int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum_over_ranks(sum);
}

int main(int argc, char **argv)
{
    int n = start(argc, argv, sizeof(double), 3);
    double *b = ALLOCATE(double, 5 * n), *x = b + n, *r = x + n, *p = r + n, *q = p + n;
    double *whole = ALLOCATE(double, ranks * n), squared = 0;
    for (int i = 0; i < n; i++)
        b[i] = 1 + real_at(rank, i);
    double initial = dot(b, b, n);

    for (int step = 0; running(step); step++) {
        if (step % RESTART == 0 || squared < 1e-24 * initial) {
            memset(x, 0, n * sizeof *x);
            memcpy(r, b, n * sizeof *r);
            memcpy(p, b, n * sizeof *p);
            squared = initial;
        }
        multiply(q, p, whole, n);
        double length = squared / dot(p, q, n), previous = squared;
        for (int i = 0; i < n; i++) {
            x[i] += length * p[i];
            r[i] -= length * q[i];
        }
        squared = dot(r, r, n);
        for (int i = 0; i < n; i++)
            p[i] = r[i] + squared / previous * p[i];
    }

    multiply(q, x, whole, n);
    for (int i = 0; i < n; i++)
        check_close(b[i] - q[i], r[i], 1e-10, "the recurrence gives the true residual");
    check(squared < 0.5 * initial, "the residual shrinks");
    return finish(x, n * sizeof *x);
}
