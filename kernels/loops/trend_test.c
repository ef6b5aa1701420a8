// The Mann-Kendall test for a trend at each weather station: its rising pairs of years, less its falling pairs.
// Sizes: small 3000, large 440000.
#include "../harness.h"

#define YEARS 40

void mann_kendall(int years, int stations, const short *readings, int *score)
{
    for (int s = 0; s < stations; s++) {
        score[s] = 0;
        for (int i = 0; i + 1 < years; i++)
            for (int j = i + 1; j < years; j++) {
                int change = readings[j * stations + s] - readings[i * stations + s];
                score[s] += (change > 0) - (change < 0);
            }
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 3000, 10000000), passes = n > 40000 ? 2 : 15;
    short *readings = ALLOCATE(short, YEARS * n);
    int *score = ALLOCATE(int, n);
    for (int year = 0; year < YEARS; year++)
        for (int s = 0; s < n; s++)
            readings[year * n + s] = (short)(year + random_below(200));

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        readings[pass % n] = (short)random_below(200);
        mann_kendall(YEARS, n, readings, score);
        sum = checksum(sum, score, n * sizeof *score);
    }

    for (int probe = 0; probe < 16; probe++) {
        int s = probe ? random_below(n) : n - 1, seen[200 + YEARS] = {0}, expected = 0;
        for (int year = 0; year < YEARS; year++) {
            int reading = readings[year * n + s], lower = 0;
            for (int value = 0; value < reading; value++)
                lower += seen[value];
            expected += lower - (year - lower - seen[reading]++);
        }
        check(score[s] == expected, "a tally of earlier readings gives the score");
    }
    print_checksum(sum);
    free(readings);
    free(score);
    return 0;
}
