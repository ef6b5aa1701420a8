// An operator in a new basis, C'FC, written with a small matrix class.
#include "../harness.h"

#include <vector>

class Matrix {
public:
    Matrix(int rows, int columns) : rows_(rows), columns_(columns), values_(rows * columns) {}

    int rows() const { return rows_; }
    int columns() const { return columns_; }
    real &operator()(int i, int j) { return values_[i * columns_ + j]; }
    real operator()(int i, int j) const { return values_[i * columns_ + j]; }
    const std::vector<real> &values() const { return values_; }

    void randomise()
    {
        for (real &value : values_)
            value = random_real();
    }

    Matrix transposed() const
    {
        Matrix result(columns_, rows_);
        for (int i = 0; i < rows_; i++)
            for (int j = 0; j < columns_; j++)
                result(j, i) = (*this)(i, j);
        return result;
    }

private:
    int rows_, columns_;
    std::vector<real> values_;
};

Matrix operator*(const Matrix &a, const Matrix &b)
{
    Matrix product(a.rows(), b.columns());
    for (int i = 0; i < a.rows(); i++)
        for (int j = 0; j < b.columns(); j++) {
            real sum = 0;
            for (int k = 0; k < a.columns(); k++)
                sum += a(i, k) * b(k, j);
            product(i, j) = sum;
        }
    return product;
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 305, 10000), kept = n - n / 5;
    Matrix f(n, n), c(n, kept);
    f.randomise();
    c.randomise();

    Matrix changed = c.transposed() * f * c;

    for (int probe = 0; probe < 4; probe++) {
        int p = random_below(kept), q = random_below(kept);
        double expected = 0;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                expected += double(c(i, p)) * f(i, j) * c(j, q);
        check_close(changed(p, q), expected, 8 * n * REAL_EPSILON * expected, "an element equals its bilinear form");
    }
    print_checksum(checksum(0, changed.values().data(), changed.values().size() * sizeof(real)));
    return 0;
}
