// SUMMA: a tall matrix times a small one, broadcasting panels along a grid's rows and columns.
#include "../harness.h"

enum { COLUMNS = 2 };

int main(int argc, char **argv)
{
    int n = start(argc, argv, sizeof(double), 2), grid[2] = {0, 0};
    MPI_Dims_create(ranks, 2, grid);
    int width = grid[0], height = grid[1], row = rank / width, column = rank % width;
    MPI_Comm along_row, along_column;
    MPI_Comm_split(WORLD, row, column, &along_row);
    MPI_Comm_split(WORLD, column, row, &along_column);
    double *own = ALLOCATE(double, n), *a = ALLOCATE(double, n), *c = ALLOCATE(double, COLUMNS * n), b[COLUMNS];
    for (int i = 0; i < n; i++)
        own[i] = real_at(rank, i);

    // Column k of A is its owner's vector plus k.
    for (int k = 0; running(k); k++) {
        if (column == k % width)
            for (int i = 0; i < n; i++)
                a[i] = own[i] + k;
        if (row == k % height)
            for (int j = 0; j < COLUMNS; j++)
                b[j] = real_at(ranks + COLUMNS * column + j, k);
        MPI_Bcast(a, n, MPI_DOUBLE, k % width, along_row);
        MPI_Bcast(b, COLUMNS, MPI_DOUBLE, k % height, along_column);
        for (int j = 0; j < COLUMNS; j++)
            for (int i = 0; i < n; i++)
                c[j * n + i] += a[i] * b[j];
    }

    double *sums = ALLOCATE(double, width);
    for (int owner = 0; owner < width; owner++)
        for (int i = 0; i < n; i++)
            sums[owner] += real_at(row * width + owner, i);
    for (int j = 0; j < COLUMNS; j++) {
        double found = 0, expected = 0;
        for (int i = 0; i < n; i++)
            found += c[j * n + i];
        for (int k = 0; k < steps; k++)
            expected += (sums[k % width] + (double)n * k) * real_at(ranks + COLUMNS * column + j, k);
        check_close(found, expected, 1e-8 * expected, "C's column sums are A's times B");
    }
    MPI_Comm_free(&along_row);
    MPI_Comm_free(&along_column);
    return finish(c, COLUMNS * n * sizeof *c);
}
