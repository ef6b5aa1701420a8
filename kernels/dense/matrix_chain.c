// The cheapest way to bracket a chain of matrix products, by dynamic programming over intervals.
#include "../harness.h"

// Matrix i has extent[i] rows and extent[i + 1] columns.
static void cheapest_orders(int n, const int extent[n + 1], int cost[n][n])
{
    for (int length = 2; length <= n; length++)
        for (int first = 0; first + length <= n; first++) {
            int last = first + length - 1;
            cost[first][last] = INT32_MAX;
            for (int split = first; split < last; split++) {
                int joining = extent[first] * extent[split + 1] * extent[last + 1];
                int total = cost[first][split] + cost[split + 1][last] + joining;
                if (total < cost[first][last])
                    cost[first][last] = total;
            }
        }
}

// Follows the table down to single matrices, as one would to print the brackets.
static void check_bracketing(int n, const int extent[n + 1], int cost[n][n], int first, int last)
{
    if (first == last)
        return;
    int chosen = -1;
    for (int cut = last; cut > first; cut--) {
        int left_over = cost[first][last] - cost[first][cut - 1] - cost[cut][last];
        int joining = extent[first] * extent[cut] * extent[last + 1];
        check(left_over <= joining, "no split is cheaper than the table says");
        if (left_over == joining)
            chosen = cut;
    }
    check(chosen >= 0, "some split reaches the table's cost");
    check_bracketing(n, extent, cost, first, chosen - 1);
    check_bracketing(n, extent, cost, chosen, last);
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 520, 5000);
    int *extent = ALLOCATE(int, n + 1), (*cost)[n] = allocate_zeroed(n, sizeof *cost);
    for (int i = 0; i <= n; i++)
        extent[i] = 5 + random_below(60);

    cheapest_orders(n, extent, cost);

    check_bracketing(n, extent, cost, 0, n - 1);
    print_checksum(checksum(0, cost, n * sizeof *cost));
    free(extent);
    free(cost);
    return 0;
}
