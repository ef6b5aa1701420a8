// Shortest distances between all pairs of a complete directed graph with whole-number lengths.
#include "../harness.h"

void shortest_distances(int n, int *distance)
{
    for (int via = 0; via < n; via++)
        for (int from = 0; from < n; from++) {
            int first_leg = distance[from * n + via];
            for (int to = 0; to < n; to++) {
                int detour = first_leg + distance[via * n + to];
                if (detour < distance[from * n + to])
                    distance[from * n + to] = detour;
            }
        }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 320, 10000);
    int *length = ALLOCATE(int, n * n), *distance = ALLOCATE(int, n * n);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            length[i * n + j] = distance[i * n + j] = i == j ? 0 : 1 + random_below(10000);

    shortest_distances(n, distance);

    for (int probe = 0; probe < 500; probe++) {
        int from = random_below(n), to = random_below(n);
        int best = length[from * n + to];
        for (int last = 0; last < n; last++)
            if (last != to && distance[from * n + last] + length[last * n + to] < best)
                best = distance[from * n + last] + length[last * n + to];
        check(distance[from * n + to] == best, "a distance satisfies Bellman's equation");
    }
    print_checksum(checksum(0, distance, n * n * sizeof *distance));
    free(length);
    free(distance);
    return 0;
}
