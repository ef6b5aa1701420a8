/* Fits peaks to SIZE noisy spectra, and solves SIZE boundary value problems.
   Each is done twice: with a Jacobian, and with finite differences. */
#include <math.h>
#include <string.h>

#include "cminpack.h"
#include "workload.h"

enum { PEAKS = 5, PARAMETERS = 3 * PEAKS, SAMPLES = 500, NODES = 80, WORKSPACE = 20000 };

static const double TOLERANCE = 1.5e-8;
static double workspace[WORKSPACE];

/* Lorentzian peaks. Each has a height, a centre and a width. */
static double spectrum(const double *peaks, int sample) {
    double sum = 0;
    for (const double *peak = peaks; peak < peaks + PARAMETERS; peak += 3) {
        double offset = ((double)sample / SAMPLES - peak[1]) / peak[2];
        sum += peak[0] / (1 + offset * offset);
    }
    return sum;
}

static int misfit(void *measured, int samples, int parameters, const double *peaks, double *errors, int job) {
    for (int i = 0; i < samples; i++) errors[i] = spectrum(peaks, i) - ((double *)measured)[i];
    return 0;
}

static int misfit_or_jacobian(void *measured, int samples, int parameters, const double *peaks,
                              double *errors, double *jacobian, int stride, int job) {
    if (job != 2) return misfit(measured, samples, parameters, peaks, errors, job);
    for (int j = 0; j < parameters; j += 3)
        for (int i = 0; i < samples; i++) {
            double offset = ((double)i / SAMPLES - peaks[j + 1]) / peaks[j + 2];
            double shape = 1 / (1 + offset * offset);
            double by_centre = 2 * peaks[j] * shape * shape * offset / peaks[j + 2];
            jacobian[i + stride * j] = shape;
            jacobian[i + stride * (j + 1)] = by_centre;
            jacobian[i + stride * (j + 2)] = by_centre * offset;
        }
    return 0;
}

/* Bratu's problem: u'' + rate × exp(u) = 0, with u = 0 at both ends. */
static int imbalance(void *rate, int nodes, const double *u, double *errors, int job) {
    double source = *(double *)rate / ((nodes + 1) * (nodes + 1));
    for (int i = 0; i < nodes; i++)
        errors[i] = (i ? u[i - 1] : 0) - 2 * u[i] + (i + 1 < nodes ? u[i + 1] : 0) + source * exp(u[i]);
    return 0;
}

static int imbalance_or_jacobian(void *rate, int nodes, const double *u, double *errors, double *jacobian,
                                 int stride, int job) {
    if (job != 2) return imbalance(rate, nodes, u, errors, job);
    double source = *(double *)rate / ((nodes + 1) * (nodes + 1));
    memset(jacobian, 0, stride * nodes * sizeof(double));
    for (int i = 0; i < nodes; i++) {
        jacobian[i + stride * i] = source * exp(u[i]) - 2;
        if (i) jacobian[i - 1 + stride * i] = jacobian[i + stride * (i - 1)] = 1;
    }
    return 0;
}

static void record(int status, const double *solution, int count) {
    if (status < 1 || status > 3) {
        fprintf(stderr, "no convergence: status %d\n", status);
        exit(1);
    }
    add_to_digest(solution, count * sizeof(double));
}

static void fit_spectrum(void) {
    static double measured[SAMPLES], errors[SAMPLES], jacobian[SAMPLES * PARAMETERS];
    double truth[PARAMETERS], first[PARAMETERS], second[PARAMETERS];
    int pivots[PARAMETERS];
    for (int j = 0; j < PARAMETERS; j += 3) {
        double guess[3] = {1, (j / 3 + 0.5) / PEAKS, 0.04}, spread[3] = {0.5, 0.025, 0.015};
        for (int k = 0; k < 3; k++) {
            first[j + k] = second[j + k] = guess[k];
            truth[j + k] = guess[k] + spread[k] * uniform();
        }
    }
    for (int i = 0; i < SAMPLES; i++) measured[i] = spectrum(truth, i) + 0.05 * uniform();

    int status =
        lmdif1(misfit, measured, SAMPLES, PARAMETERS, first, errors, TOLERANCE, pivots, workspace, WORKSPACE);
    record(status, first, PARAMETERS);
    status = lmder1(misfit_or_jacobian, measured, SAMPLES, PARAMETERS, second, errors, jacobian, SAMPLES,
                    TOLERANCE, pivots, workspace, WORKSPACE);
    record(status, second, PARAMETERS);
    covar(PARAMETERS, jacobian, SAMPLES, pivots, TOLERANCE, workspace);
    for (int j = 0; j < PARAMETERS; j++) add_to_digest(jacobian + SAMPLES * j, PARAMETERS * sizeof(double));
}

static void solve_equations(void) {
    static double errors[NODES], jacobian[NODES * NODES];
    double rate = 2 + uniform(), first[NODES] = {0}, second[NODES] = {0};
    int status = hybrd1(imbalance, &rate, NODES, first, errors, TOLERANCE, workspace, WORKSPACE);
    record(status, first, NODES);
    status = hybrj1(imbalance_or_jacobian, &rate, NODES, second, errors, jacobian, NODES, TOLERANCE,
                    workspace, WORKSPACE);
    record(status, second, NODES);
}

int main(int argc, char **argv) {
    int problems = start_workload(argc, argv);
    for (int i = 0; i < problems; i++) fit_spectrum();
    print_digest("fits");
    for (int i = 0; i < problems; i++) solve_equations();
    print_digest("roots");
    return 0;
}
