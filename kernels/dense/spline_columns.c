// Natural cubic splines through every column of a table, one column after another; the size is the number of fits.
#include "../harness.h"

#define KNOTS 240
#define CURVES 210

static real height[KNOTS][CURVES], bend[KNOTS][CURVES], pivot[KNOTS];

static void fit(void)
{
    for (int c = 0; c < CURVES; c++) {
        for (int k = 1; k < KNOTS - 1; k++)
            bend[k][c] = (6 * (height[k - 1][c] - 2 * height[k][c] + height[k + 1][c]) - bend[k - 1][c]) * pivot[k];
        for (int k = KNOTS - 2; k > 0; k--)
            bend[k][c] -= pivot[k] * bend[k + 1][c];
    }
}

int main(int argc, char **argv)
{
    int fits = size_argument(argc, argv, 90, 100000);
    for (int k = 1; k < KNOTS; k++)
        pivot[k] = 1 / (4 - pivot[k - 1]);
    for (int k = 0; k < KNOTS; k++)
        for (int c = 0; c < CURVES; c++)
            height[k][c] = random_real();

    for (int round = 0; round < fits; round++) {
        int moved = random_below(KNOTS);
        for (int c = 0; c < CURVES; c++)
            height[moved][c] = random_real();
        fit();
        int c = random_below(CURVES);
        for (int k = 1; k < KNOTS - 1; k++) {
            double arriving = height[k][c] - height[k - 1][c] + (bend[k - 1][c] + 2.0 * bend[k][c]) / 6;
            double leaving = height[k + 1][c] - height[k][c] - (bend[k + 1][c] + 2.0 * bend[k][c]) / 6;
            check_close(arriving, leaving, 32 * REAL_EPSILON, "the slope is continuous at the knots");
        }
    }
    print_checksum(checksum(0, bend, sizeof bend));
    return 0;
}
