// Clustering of points in 16 dimensions by Lloyd's k-means iterations.
#include "../harness.h"

#define DIMENSIONS 16
#define CLUSTERS 24
#define ITERATIONS 30

struct point {
    real at[DIMENSIONS];
};

static void assign(int n, const struct point *points, const struct point *centres, int *cluster)
{
    for (int i = 0; i < n; i++) {
        real nearest = DIMENSIONS;
        for (int c = 0; c < CLUSTERS; c++) {
            real distance = 0;
            for (int d = 0; d < DIMENSIONS; d++) {
                real gap = points[i].at[d] - centres[c].at[d];
                distance += gap * gap;
            }
            if (distance < nearest) {
                nearest = distance;
                cluster[i] = c;
            }
        }
    }
}

static void recentre(int n, const struct point *points, const int *cluster, struct point *centres)
{
    real totals[CLUSTERS][DIMENSIONS] = {{0}};
    int members[CLUSTERS] = {0};
    for (int i = 0; i < n; i++) {
        members[cluster[i]]++;
        for (int d = 0; d < DIMENSIONS; d++)
            totals[cluster[i]][d] += points[i].at[d];
    }
    for (int c = 0; c < CLUSTERS; c++)
        if (members[c] > 0)
            for (int d = 0; d < DIMENSIONS; d++)
                centres[c].at[d] = totals[c][d] / members[c];
}

static double separation(const struct point *a, const struct point *b)
{
    double length = 0;
    for (int d = 0; d < DIMENSIONS; d++)
        length = hypot(length, (double)a->at[d] - b->at[d]);
    return length;
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 5500, 10000000);
    struct point *points = ALLOCATE(struct point, n + CLUSTERS), *centres = points + n, before[CLUSTERS];
    int *cluster = ALLOCATE(int, n);
    for (int i = 0; i < n + CLUSTERS; i++)
        for (int d = 0; d < DIMENSIONS; d++)
            points[i].at[d] = random_real();

    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        memcpy(before, centres, sizeof before);
        assign(n, points, centres, cluster);
        recentre(n, points, cluster, centres);
    }

    for (int probe = 0; probe < 200; probe++) {
        int i = random_below(n), rival = random_below(CLUSTERS);
        check(separation(&points[i], &before[cluster[i]]) <= separation(&points[i], &before[rival]) + 32 * REAL_EPSILON,
              "a point joins the nearest centre");
    }
    for (int d = 0; d < DIMENSIONS; d++) {
        double imbalance = 0;
        for (int i = 0; i < n; i++)
            imbalance += (double)points[i].at[d] - centres[cluster[i]].at[d];
        check_close(imbalance / n, 0, (4 + sqrt(n)) * REAL_EPSILON, "a centre is the mean of its points");
    }
    print_checksum(checksum(checksum(0, centres, sizeof before), cluster, n * sizeof *cluster));
    free(points);
    free(cluster);
    return 0;
}
