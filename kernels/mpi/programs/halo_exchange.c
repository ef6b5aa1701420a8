// Heat diffusion on a torus cut into thin strips, with non-blocking halo exchange.
#include "../harness.h"

enum { ROWS = 2 };

static double total_heat(const double *strip, int n)
{
    double heat = 0;
    for (int i = n; i < (ROWS + 1) * n; i++)
        heat += strip[i];
    return sum_over_ranks(heat);
}

int main(int argc, char **argv)
{
    int n = start(argc, argv, sizeof(double), 3);
    int above = ring_neighbour(-1), below = ring_neighbour(1);
    double *now = ALLOCATE(double, (ROWS + 2) * n), *next = ALLOCATE(double, (ROWS + 2) * n);
    for (int i = n; i < (ROWS + 1) * n; i++)
        now[i] = rank + real_at(rank, i);
    double heat = total_heat(now, n);

    for (int step = 0; running(step); step++) {
        MPI_Request requests[4];
        MPI_Status statuses[4];
        MPI_Irecv(now, n, MPI_DOUBLE, above, 0, WORLD, &requests[0]);
        MPI_Irecv(now + (ROWS + 1) * n, n, MPI_DOUBLE, below, 1, WORLD, &requests[1]);
        MPI_Isend(now + ROWS * n, n, MPI_DOUBLE, below, 0, WORLD, &requests[2]);
        MPI_Isend(now + n, n, MPI_DOUBLE, above, 1, WORLD, &requests[3]);
        MPI_Waitall(4, requests, statuses);
        for (int row = 1; row <= ROWS; row++) {
            const double *at = now + row * n;
            double *to = next + row * n;
            for (int i = 1; i < n - 1; i++)
                to[i] = 0.2 * (at[i] + at[i - 1] + at[i + 1] + at[i - n] + at[i + n]);
            for (int i = 0; i < n; i += n > 1 ? n - 1 : 1)
                to[i] = 0.2 * (at[i] + at[(i + n - 1) % n] + at[(i + 1) % n] + at[i - n] + at[i + n]);
        }
        double *old = now;
        now = next;
        next = old;
    }

    check_close(total_heat(now, n), heat, heat * 1e-15 * (steps + n + 10), "heat is conserved");
    return finish(now + n, ROWS * n * sizeof *now);
}
