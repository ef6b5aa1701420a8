// The update C += AB' + BA' of the upper triangle of a symmetric matrix, as in a blocked tridiagonal reduction.
// Sizes: small 150, large 3000.
#include "../harness.h"

#include <memory>

template <typename T>
class Table {
public:
    Table(size_t rows, size_t cols) : rows(rows), cols(cols), cells(new T[rows * cols]()) {}

    T *operator[](size_t row) { return cells.get() + row * cols; }
    const T *operator[](size_t row) const { return cells.get() + row * cols; }

    void randomise()
    {
        for (T *cell = cells.get(); cell != cells.get() + rows * cols; ++cell)
            *cell = random_real();
    }

    void add_symmetric(const Table &a, const Table &b)
    {
        for (size_t i = 0; i < rows; ++i)
            for (size_t j = i; j < cols; ++j)
                for (size_t k = 0; k < a.cols; ++k)
                    (*this)[i][j] += a[i][k] * b[j][k] + b[i][k] * a[j][k];
    }

private:
    size_t rows, cols;
    std::unique_ptr<T[]> cells;
};

int main(int argc, char **argv)
{
    const int n = size_argument(argc, argv, 150, 20000), passes = n > 700 ? 3 : 40, rank = 48;
    Table<real> a(n, rank), b(n, rank), c(n, n);
    a.randomise();
    b.randomise();

    for (int pass = 0; pass < passes; pass++)
        c.add_symmetric(a, b);

    for (int i = 0; i < n; i++) {
        const int j = i + random_below(n - i);
        double twice = 0;
        for (int k = 0; k < rank; k++) {
            const double ai = a[i][k], bi = b[i][k], aj = a[j][k], bj = b[j][k];
            twice += (ai + bi) * (aj + bj) - (ai - bi) * (aj - bj);
        }
        check_close(c[i][j] / (passes * twice / 2), 1, rank * passes * REAL_EPSILON,
                    "sums and differences give the same update");
    }
    print_checksum(checksum(0, c[0], n * n * sizeof(real)));
    return 0;
}
