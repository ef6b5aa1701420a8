// A product, an inverse, and the usual decompositions of SIZE × SIZE matrices.
#include "newmatap.h"
#include "workload.h"

using namespace NEWMAT;

static void print(const char *name, const GeneralMatrix &result) {
    add_to_digest(result.Store(), result.Storage() * sizeof(Real));
    print_digest(name);
}

int main(int argc, char **argv) {
    int size = start_workload(argc, argv);
    Matrix a(size, size), b(size, size);
    for (int i = 0; i < size * size; i++) {
        a.Store()[i] = uniform();
        b.Store()[i] = uniform();
    }

    Matrix product = a * b, inverse = a.i();
    print("product", product);
    print("inverse", inverse);

    SymmetricMatrix normal;
    normal << a.t() * a;
    LowerTriangularMatrix factor = Cholesky(normal);
    print("Cholesky", factor);

    UpperTriangularMatrix triangle;
    QRZ(b, triangle);
    print("QR", triangle);

    DiagonalMatrix values;
    Matrix left, right;
    EigenValues(normal, values, left);
    print("eigenvectors", left);
    SVD(a, values, left, right);
    print("singular vectors", left);
}
