// Conversion of a sparse matrix from compressed rows to compressed columns and back, by counting.
#include "../harness.h"

struct compressed {
    int lines, *start, *index;
    real *value;
};

static struct compressed make(int lines, int entries)
{
    return (struct compressed){lines, ALLOCATE(int, lines + 2), ALLOCATE(int, entries), ALLOCATE(real, entries)};
}

static void release(struct compressed *m)
{
    free(m->start);
    free(m->index);
    free(m->value);
}

static void transpose(const struct compressed *from, struct compressed *to)
{
    memset(to->start, 0, (to->lines + 2) * sizeof *to->start);
    for (int e = 0; e < from->start[from->lines]; e++)
        to->start[from->index[e] + 2]++;
    for (int line = 2; line <= to->lines; line++)
        to->start[line] += to->start[line - 1];
    for (int line = 0; line < from->lines; line++)
        for (int e = from->start[line]; e < from->start[line + 1]; e++) {
            int place = to->start[from->index[e] + 1]++;
            to->index[place] = line;
            to->value[place] = from->value[e];
        }
}

static uint64_t digest(const struct compressed *m)
{
    size_t entries = m->start[m->lines];
    uint64_t sum = checksum(0, m->start, (m->lines + 1) * sizeof *m->start);
    return checksum(checksum(sum, m->index, entries * sizeof *m->index), m->value, entries * sizeof *m->value);
}

int main(int argc, char **argv)
{
    enum { MOST_IN_ROW = 24 };
    int n = size_argument(argc, argv, 3400, 1000000), entries = 0;
    struct compressed rows = make(n, n * MOST_IN_ROW), columns = make(n, n * MOST_IN_ROW);
    for (int row = 0; row < n; row++) {
        int column = random_below(n / 2 + 1), wanted = random_below(MOST_IN_ROW + 1);
        for (; wanted-- && column < n; column += 1 + random_below(n / 12 + 1)) {
            rows.index[entries] = column;
            rows.value[entries++] = random_real();
        }
        rows.start[row + 1] = entries;
    }
    uint64_t original = digest(&rows);

    for (int round = 0; round < 80; round++) {
        transpose(&rows, &columns);
        transpose(&columns, &rows);
    }

    check(digest(&rows) == original, "transposing twice restores the matrix");
    print_checksum(digest(&columns));
    release(&rows);
    release(&columns);
    return 0;
}
