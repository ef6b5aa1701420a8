// The most base pairs that a strand of RNA can form without crossings, by Nussinov's recurrence.
#include "../harness.h"

#define HAIRPIN 3 // the fewest bases between two that pair
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static int can_pair(const char *strand, int i, int j)
{
    char a = strand[i], b = strand[j];
    return j - i > HAIRPIN &&
           ((a == 'A' && b == 'U') || (a == 'U' && b == 'A') || (a == 'G' && b == 'C') || (a == 'C' && b == 'G'));
}

// best[i][j] is for the bases from i to j inclusive.
static void fold(const char *strand, int n, int **best)
{
    int span, i, j, k;

    for (span = 1; span < n; span++) {
        for (i = 0; i + span < n; i++) {
            j = i + span;
            int pairs = can_pair(strand, i, j) ? best[i + 1][j - 1] + 1 : 0;
            for (k = i; k < j; k++)
                pairs = MAX(pairs, best[i][k] + best[k + 1][j]);
            best[i][j] = pairs;
        }
    }
}

// The same optimum by another recurrence: the last base is free, or pairs with some earlier one.
static int by_last_base(const char *strand, int **best, int i, int j)
{
    int pairs = j > i ? best[i][j - 1] : 0;
    for (int k = i; k < j; k++)
        if (can_pair(strand, k, j))
            pairs = MAX(pairs, (k > i ? best[i][k - 1] : 0) + best[k + 1][j - 1] + 1);
    return pairs;
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 570, 10000);
    char *strand = ALLOCATE(char, n);
    int **best = ALLOCATE(int *, n);
    for (int i = 0; i < n; i++) {
        strand[i] = "ACGU"[random_below(4)];
        best[i] = ALLOCATE(int, n);
    }

    fold(strand, n, best);

    uint64_t sum = 0;
    for (int i = 0; i < n; i++) {
        int j = i ? i + random_below(n - i) : n - 1;
        check(best[i][j] == by_last_base(strand, best, i, j), "another recurrence gives the same count");
        sum = checksum(sum, best[i], n * sizeof(int));
    }
    print_checksum(sum);
    for (int i = 0; i < n; i++)
        free(best[i]);
    free(best);
    free(strand);
    return 0;
}
