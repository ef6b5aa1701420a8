// A rotation applied to each qubit of a quantum state vector, layer after layer; the size is the number of qubits.
// Sizes: small 14, large 22.
#include "../harness.h"

#include <complex.h>

typedef REAL _Complex amplitude;

void apply(long count, long stride, amplitude gate[2][2], amplitude *state)
{
    for (long base = 0; base < count; base += 2 * stride)
        for (long i = base; i < base + stride; i++) {
            amplitude zero = state[i], one = state[i + stride];
            state[i] = gate[0][0] * zero + gate[0][1] * one;
            state[i + stride] = gate[1][0] * zero + gate[1][1] * one;
        }
}

int main(int argc, char **argv)
{
    int qubits = size_argument(argc, argv, 14, 26), layers = qubits > 18 ? 1 : 20;
    long count = 1L << qubits;
    amplitude *state = ALLOCATE(amplitude, count);
    state[0] = 1;
    // No gate joins two qubits, so each can also be followed alone.
    double _Complex alone[26][2];
    for (int q = 0; q < qubits; q++) {
        alone[q][0] = 1;
        alone[q][1] = 0;
    }

    for (int layer = 0; layer < layers; layer++)
        for (int q = 0; q < qubits; q++) {
            double angle = 0.5 + random_real() / 2;
            amplitude a = cos(angle) * (0.6 + 0.8 * I), b = sin(angle) * (0.28 + 0.96 * I);
            amplitude gate[2][2] = {{a, b}, {-conj(b), conj(a)}};
            apply(count, 1L << q, gate, state);
            double _Complex zero = alone[q][0], one = alone[q][1];
            alone[q][0] = a * zero + b * one;
            alone[q][1] = conj(a) * one - conj(b) * zero;
        }

    for (int probe = 0; probe < 64; probe++) {
        int i = random_below((int)count);
        double _Complex expected = 1;
        for (int q = 0; q < qubits; q++)
            expected *= alone[q][i >> q & 1];
        check_close(cabs(state[i] - expected), 0, 16 * layers * qubits * REAL_EPSILON / sqrt(count),
                    "the state is a product of its qubits'");
    }
    print_checksum(checksum(0, state, count * sizeof *state));
    free(state);
    return 0;
}
