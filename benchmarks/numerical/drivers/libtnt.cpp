// JAMA's five decompositions of SIZE × SIZE matrices, each put to its usual use.
#include <tnt/tnt.h>

#include "jama/jama_cholesky.h"
#include "jama/jama_eig.h"
#include "jama/jama_lu.h"
#include "jama/jama_qr.h"
#include "jama/jama_svd.h"
#include "workload.h"

typedef TNT::Array2D<double> Array;

enum { RIGHT_HAND_SIDES = 10 };

static Array random_matrix(int rows, int columns) {
    Array result(rows, columns);
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++) result[i][j] = uniform();
    return result;
}

static Array transposed(const Array &matrix) {
    Array result(matrix.dim2(), matrix.dim1());
    for (int i = 0; i < matrix.dim1(); i++)
        for (int j = 0; j < matrix.dim2(); j++) result[j][i] = matrix[i][j];
    return result;
}

static void print(const char *name, const Array &result) {
    if (!result.dim1()) exit(1);  // It reports a failure with an empty matrix.
    add_to_digest(result[0], result.dim1() * result.dim2() * sizeof(double));
    print_digest(name);
}

static void print_eigensystem(const Array &matrix) {
    JAMA::Eigenvalue<double> system(matrix);
    Array values, vectors;
    system.getD(values);
    system.getV(vectors);
    print("eigenvalues", values);
    print("eigenvectors", vectors);
}

int main(int argc, char **argv) {
    int size = start_workload(argc, argv);
    Array square = random_matrix(size, size), sides = random_matrix(size, RIGHT_HAND_SIDES);
    Array tall = random_matrix(2 * size, size), observed = random_matrix(2 * size, RIGHT_HAND_SIDES);
    Array normal = TNT::matmult(transposed(tall), tall);

    print("LU solution", JAMA::LU<double>(square).solve(sides));
    print("Cholesky solution", JAMA::Cholesky<double>(normal).solve(sides));
    print("least squares", JAMA::QR<double>(tall).solve(observed));
    print_eigensystem(normal);
    print_eigensystem(square);

    JAMA::SVD<double> singular(square);
    Array values, left, right;
    singular.getS(values);
    singular.getU(left);
    singular.getV(right);
    print("singular values", values);
    print("left vectors", left);
    print("right vectors", right);
}
