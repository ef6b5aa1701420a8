// N-body: a state is n each of x, y and z, then the same for velocities.
#define SERIAL_PROGRAM "../nbody.c"
#define USUAL_SIZE 900
#define LARGEST_SIZE 1000000
#include "program.h"

struct Problem {
    int n;
    real *mass, *state;
};

static inline ANYWHERE void accelerate_body(const Problem *p, int i)
{
    int n = p->n;
    const real *mass = p->mass, *x = p->state, *y = x + n, *z = y + n;
    real ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; j++) {
        real dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
        real squared = dx * dx + dy * dy + dz * dz + SOFTENING;
        real pull = mass[j] / (squared * real_sqrt(squared));
        ax += pull * dx;
        ay += pull * dy;
        az += pull * dz;
    }
    p->state[3 * n + i] += DT * ax;
    p->state[4 * n + i] += DT * ay;
    p->state[5 * n + i] += DT * az;
}

static inline ANYWHERE void drift_coordinate(const Problem *p, int i)
{
    p->state[i] += DT * p->state[3 * p->n + i];
}

static void run(int n)
{
    Problem p = {n, ALLOCATE(real, n), ALLOCATE(real, 6 * n)};
    uint64_t stream = stream_after(0);
    for (int i = 0; i < n; i++)
        p.mass[i] = (1 + draw_real(&stream)) / n;
    for (int i = 0; i < 6 * n; i++)
        p.state[i] = 2 * draw_real(&stream) - 1;
    compute_timed(&p);
    report_within(STEPS * (8 + sqrt(n)), p.state, 6 * n);
    free(p.mass);
    free(p.state);
}
