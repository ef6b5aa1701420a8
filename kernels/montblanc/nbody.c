// N-body: all-pairs gravitational forces and time steps.
#include "../harness.h"

enum { STEPS = 10 };
static const real SOFTENING = (real)0.01, DT = (real)0.01;

typedef struct {
    real *x, *y, *z;
} Vectors;

static void accelerate(int n, const real *mass, Vectors place, Vectors velocity)
{
    for (int i = 0; i < n; i++) {
        real ax = 0, ay = 0, az = 0;
        for (int j = 0; j < n; j++) {
            real dx = place.x[j] - place.x[i], dy = place.y[j] - place.y[i], dz = place.z[j] - place.z[i];
            real squared = dx * dx + dy * dy + dz * dz + SOFTENING;
            real pull = mass[j] / (squared * real_sqrt(squared));
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        velocity.x[i] += DT * ax;
        velocity.y[i] += DT * ay;
        velocity.z[i] += DT * az;
    }
}

static void drift(int n, Vectors place, Vectors velocity)
{
    for (int i = 0; i < n; i++) {
        place.x[i] += DT * velocity.x[i];
        place.y[i] += DT * velocity.y[i];
        place.z[i] += DT * velocity.z[i];
    }
}

// Repeats one body's last step. A state is n each of x, y and z, then the same for velocities.
static void check_step(int n, int body, const real *mass, const real *before, const real *after)
{
    double acceleration[3] = {0, 0, 0};
    for (int other = 0; other < n; other++) {
        double offset[3], squared = SOFTENING;
        for (int axis = 0; axis < 3; axis++) {
            offset[axis] = (double)before[axis * n + other] - before[axis * n + body];
            squared += offset[axis] * offset[axis];
        }
        for (int axis = 0; axis < 3; axis++)
            acceleration[axis] += mass[other] * offset[axis] / (squared * sqrt(squared));
    }
    double tolerance = (8 + sqrt(n)) * REAL_EPSILON;
    for (int axis = 0; axis < 3; axis++) {
        int at = axis * n + body;
        double velocity = before[3 * n + at] + DT * acceleration[axis];
        check_close(after[3 * n + at], velocity, tolerance, "a velocity follows the forces");
        check_close(after[at], before[at] + DT * velocity, tolerance, "a position follows the velocity");
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 900, 1000000);
    real *mass = ALLOCATE(real, n), *state = ALLOCATE(real, 6 * n), *before = ALLOCATE(real, 6 * n);
    Vectors place = {state, state + n, state + 2 * n}, velocity = {state + 3 * n, state + 4 * n, state + 5 * n};
    for (int i = 0; i < n; i++)
        mass[i] = (1 + random_real()) / n;
    for (int i = 0; i < 6 * n; i++)
        state[i] = 2 * random_real() - 1;

    for (int step = 0; step < STEPS; step++) {
        memcpy(before, state, 6 * n * sizeof *state);
        accelerate(n, mass, place, velocity);
        drift(n, place, velocity);
    }

    for (int probe = 0; probe < 16; probe++)
        check_step(n, random_below(n), mass, before, state);
    print_checksum(checksum(0, state, 6 * n * sizeof *state));
    free(mass);
    free(state);
    free(before);
    return 0;
}
