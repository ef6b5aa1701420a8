// A product, an inverse, and the usual decompositions of SIZE × SIZE matrices.
#include "linalg.h"
#include "workload.h"

using namespace alglib;

static real_2d_array random_matrix(int size) {
    real_2d_array matrix;
    matrix.setlength(size, size);
    for (int row = 0; row < size; row++)
        for (int column = 0; column < size; column++) matrix[row][column] = uniform();
    return matrix;
}

static void print(const char *name, const real_2d_array &result) {
    for (int row = 0; row < result.rows(); row++) add_to_digest(result[row], result.cols() * sizeof(double));
    print_digest(name);
}

int main(int argc, char **argv) {
    int size = start_workload(argc, argv);
    real_2d_array a = random_matrix(size), normal = random_matrix(size), left, right;
    real_1d_array values;

    rmatrixgemm(size, size, size, 1, a, 0, 0, 1, a, 0, 0, 0, 0, normal, 0, 0);
    print("product", normal);

    real_2d_array inverse = a;
    ae_int_t status;
    matinvreport report;
    rmatrixinverse(inverse, status, report);
    print("inverse", inverse);

    real_2d_array factor = normal;
    if (status < 0 || !spdmatrixcholesky(factor, size, false)) return 1;
    print("Cholesky", factor);

    real_2d_array packed = a;
    rmatrixqr(packed, size, size, values);
    print("QR", packed);

    if (!smatrixevd(normal, size, 1, false, values, left)) return 1;
    print("eigenvectors", left);
    if (!rmatrixsvd(a, size, size, 1, 1, 2, values, left, right)) return 1;
    print("singular vectors", left);
}
