// Transport sweeps along a line of slabs and back, each waiting for the flux from upwind.
#include "../harness.h"

int main(int argc, char **argv)
{
    int n = start(argc, argv, sizeof(double), 3);
    double *flux = ALLOCATE(double, n), *source = ALLOCATE(double, n), *dose = ALLOCATE(double, n);
    for (int i = 0; i < n; i++)
        source[i] = real_at(rank, i);

    for (int step = 0; running(step); step++)
        for (int direction = 1; direction >= -1; direction -= 2) {
            int upwind = line_neighbour(-direction);
            double passed = upwind == MPI_PROC_NULL ? 0 : 0.5;
            MPI_Recv(flux, n, MPI_DOUBLE, upwind, 0, WORLD, MPI_STATUS_IGNORE);
            for (int i = 0; i < n; i++) {
                flux[i] = passed * flux[i] + source[i];
                dose[i] += flux[i];
            }
            MPI_Send(flux, n, MPI_DOUBLE, line_neighbour(direction), 0, WORLD);
        }

    for (int i = 0; i < n; i += 1 + n / 100) {
        double each_step = source[i];
        for (int slab = 0; slab < ranks; slab++)
            each_step += ldexp(real_at(slab, i), -abs(slab - rank));
        check_close(dose[i], steps * each_step, 1e-7 * steps, "each slab's source arrives, halved per slab");
    }
    return finish(dose, n * sizeof *dose);
}
