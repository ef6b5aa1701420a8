// What a generated unit and the driver share. Loops are kept here, so that a unit holds none but its nests.
#include <stddef.h>

enum { MOST_ARRAYS = 28, MOST_SIZES = 7, MOST_RESULTS = 16 };

struct array {
    void *start;
    long length[3];
};

// The scalars that a nest leaves behind.
struct results {
    double real[MOST_RESULTS];
    unsigned long whole[MOST_RESULTS];
};

struct call {
    long size[MOST_SIZES];
    // Of each type, as a conversion in the unit would raise "inexact" in one build and be dropped in another.
    long alpha;
    float alpha_f;
    double alpha_d;
    struct array array[MOST_ARRAYS];
    struct results *results;
};

#ifdef __cplusplus
extern "C" {
#endif
extern void (*const nests[])(const struct call *);
void copy_bytes(void *to, const void *from, size_t bytes);
#ifdef __cplusplus
}
#endif

#ifdef WITH_VECTORS
template <class T> __attribute__((noinline)) std::vector<T> vector_of(const array &from)
{
    return std::vector<T>((const T *)from.start, (const T *)from.start + from.length[0]);
}

template <class T> __attribute__((noinline)) std::vector<std::vector<T>> vectors_of(const array &from)
{
    std::vector<std::vector<T>> rows(from.length[0]);
    array row = {from.start, {from.length[1]}};
    for (std::vector<T> &each : rows) {
        each = vector_of<T>(row);
        row.start = (T *)row.start + from.length[1];
    }
    return rows;
}

template <class T> void shorten_a_row(std::vector<std::vector<T>> &rows)
{
    if (!rows.empty() && !rows[0].empty())
        rows[rows.size() / 2].pop_back();
}

template <class T> void put_back(const array &to, const std::vector<T> &from)
{
    copy_bytes(to.start, from.data(), from.size() * sizeof(T));
}

template <class T> __attribute__((noinline)) void put_back(array to, const std::vector<std::vector<T>> &from)
{
    for (const std::vector<T> &row : from) {
        put_back(to, row);
        to.start = (T *)to.start + row.size();
    }
}
#endif
