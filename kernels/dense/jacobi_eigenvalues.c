// The eigenvalues and eigenvectors of a symmetric matrix, by cyclic sweeps of Jacobi rotations.
#include "../harness.h"

static real **new_matrix(int n)
{
    real **rows = ALLOCATE(real *, n);
    for (int i = 0; i < n; i++)
        rows[i] = ALLOCATE(real, n);
    return rows;
}

static void free_matrix(real **rows, int n)
{
    for (int i = 0; i < n; i++)
        free(rows[i]);
    free(rows);
}

// Returns the number of rotations made.
static int sweep(real **a, real **v, int n, real negligible)
{
    int p, q, k, rotations = 0;
    real theta, t, c, s, x, y;

    for (p = 0; p < n - 1; p++) {
        for (q = p + 1; q < n; q++) {
            if (real_abs(a[p][q]) <= negligible)
                continue;
            theta = (a[q][q] - a[p][p]) / (2 * a[p][q]);
            t = (theta < 0 ? -1 : 1) / (real_abs(theta) + real_sqrt(theta * theta + 1));
            c = 1 / real_sqrt(t * t + 1);
            s = t * c;
            for (k = 0; k < n; k++) {
                x = a[k][p];
                y = a[k][q];
                a[k][p] = c * x - s * y;
                a[k][q] = s * x + c * y;
            }
            for (k = 0; k < n; k++) {
                x = a[p][k];
                y = a[q][k];
                a[p][k] = c * x - s * y;
                a[q][k] = s * x + c * y;
            }
            for (k = 0; k < n; k++) {
                x = v[k][p];
                y = v[k][q];
                v[k][p] = c * x - s * y;
                v[k][q] = s * x + c * y;
            }
            rotations++;
        }
    }
    return rotations;
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 120, 1000);
    real **original = new_matrix(n), **a = new_matrix(n), **v = new_matrix(n);
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++)
            a[i][j] = a[j][i] = original[i][j] = original[j][i] = 2 * random_real() - 1;
        v[i][i] = 1;
    }

    for (int sweeps = 0; sweep(a, v, n, n * REAL_EPSILON) > 0; sweeps++)
        check(sweeps < 50, "the sweeps converge");

    uint64_t sum = 0;
    for (int j = 0; j < n; j++) {
        int i = random_below(n);
        double image = 0, squares = 0;
        for (int k = 0; k < n; k++) {
            image += (double)original[i][k] * v[k][j];
            squares += (double)v[k][j] * v[k][j];
        }
        check_close(squares, 1, 30 * n * REAL_EPSILON, "an eigenvector has unit length");
        check_close(image, (double)a[j][j] * v[i][j], 30 * n * REAL_EPSILON, "the matrix only scales an eigenvector");
        sum = checksum(sum, &a[j][j], sizeof(real));
        sum = checksum(sum, v[j], n * sizeof(real));
    }
    print_checksum(sum);
    free_matrix(original, n);
    free_matrix(a, n);
    free_matrix(v, n);
    return 0;
}
