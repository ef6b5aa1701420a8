// The widest two-leg route from each source to each town: a matrix product of maxima and minima, in integers.
// Sizes: small 250, large 3000.
#include "../harness.h"

#include <algorithm>
#include <vector>

template <typename T>
class Matrix {
public:
    Matrix(int rows, int cols) : rows_(rows), cols_(cols), data_(size_t(rows) * cols) {}

    int rows() const { return rows_; }
    int cols() const { return cols_; }
    T &operator()(int i, int j) { return data_[i * cols_ + j]; }
    const T &operator()(int i, int j) const { return data_[i * cols_ + j]; }
    auto begin() { return data_.begin(); }
    auto end() { return data_.end(); }

private:
    int rows_, cols_;
    std::vector<T> data_;
};

template <typename T>
void compose(const Matrix<T> &first, const Matrix<T> &second, Matrix<T> &widest)
{
    for (int i = 0; i < first.rows(); ++i)
        for (int j = 0; j < second.cols(); ++j) {
            T best = 0;
            for (int k = 0; k < first.cols(); ++k)
                best = std::max(best, std::min(first(i, k), second(k, j)));
            widest(i, j) = best;
        }
}

int main(int argc, char **argv)
{
    const int n = size_argument(argc, argv, 250, 20000), passes = n > 900 ? 1 : 27, sources = 16;
    Matrix<int> first(sources, n), second(n, n), widest(sources, n);
    for (int &width : first)
        width = random_below(1000000);
    for (int &width : second)
        width = random_below(1000000);

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        second(0, pass % n) = random_below(1000000);
        compose(first, second, widest);
        sum = checksum(sum, &widest(0, 0), sources * n * sizeof(int));
    }

    for (int probe = 0; probe < 64; probe++) {
        const int i = probe % sources, j = random_below(n), width = widest(i, j);
        int as_wide = 0, wider = 0;
        for (int k = 0; k < n; k++) {
            as_wide += first(i, k) >= width && second(k, j) >= width;
            wider += first(i, k) > width && second(k, j) > width;
        }
        check(as_wide && !wider, "a route has the width, and none has more");
    }
    print_checksum(sum);
    return 0;
}
