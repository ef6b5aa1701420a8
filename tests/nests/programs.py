MATRIX_VECTOR = """\
void matrix_vector(float *out, const float *w, const float *x, int rows, int columns) {
    for (int i = 0; i < rows; i++) {
        float sum = 0;
        for (int j = 0; j < columns; j++) sum += w[i * columns + j] * x[j];
        out[i] = sum;
    }
}
"""
CALLER = """#include <stdio.h>
void matrix_vector(float *, const float *, const float *, int, int);
static float out[700], w[700 * 700], x[700];
int main(void) {
    for (int i = 0; i < 700 * 700; i++) w[i] = x[i % 700] = 1.0f / (i % 977 + 3);
    for (int n = 1; n < 700; n += 1 + n / 2) {
        matrix_vector(out, w, x, n, n + 1);
        for (int i = 0; i < n; i++) printf("%a ", out[i]);
    }
}
"""
