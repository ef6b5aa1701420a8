// Convex hulls of points scattered over a disc, by Quickhull; the size is the number of hulls.
#include "../harness.h"

#define POINTS 5000
#define RADIUS 10000

typedef struct {
    int x, y;
} Point;

// Positive when p is to the left of the line from a to b.
static long long turn(Point a, Point b, Point p)
{
    return (long long)(b.x - a.x) * (p.y - a.y) - (long long)(b.y - a.y) * (p.x - a.x);
}

// Moves the points to the right of the line to the front, and returns their number.
static int partition(Point *points, int n, Point a, Point b)
{
    int outside = 0;
    for (int i = 0; i < n; i++)
        if (turn(a, b, points[i]) < 0) {
            Point moved = points[i];
            points[i] = points[outside];
            points[outside++] = moved;
        }
    return outside;
}

// Writes the hull from a up to but excluding b, given the points to the right of that line. Returns the end.
static Point *chain(Point *points, int n, Point a, Point b, Point *hull)
{
    if (n == 0) {
        *hull = a;
        return hull + 1;
    }
    Point apex = points[0];
    for (int i = 1; i < n; i++)
        if (turn(a, b, points[i]) < turn(a, b, apex))
            apex = points[i];
    int first = partition(points, n, a, apex), second = partition(points + first, n - first, apex, b);
    hull = chain(points, first, a, apex, hull);
    return chain(points + first, second, apex, b, hull);
}

static int quickhull(Point *points, int n, Point *hull)
{
    Point west = points[0], east = points[0];
    for (int i = 1; i < n; i++) {
        if (points[i].x < west.x)
            west = points[i];
        if (points[i].x > east.x)
            east = points[i];
    }
    int below = partition(points, n, west, east), above = partition(points + below, n - below, east, west);
    Point *end = chain(points, below, west, east, hull);
    return (int)(chain(points + below, above, east, west, end) - hull);
}

static Point random_point(void)
{
    Point p;
    do {
        p.x = random_below(2 * RADIUS) - RADIUS;
        p.y = random_below(2 * RADIUS) - RADIUS;
    } while (p.x * p.x + p.y * p.y > RADIUS * RADIUS);
    return p;
}

int main(int argc, char **argv)
{
    int hulls = size_argument(argc, argv, 260, 1000000);
    Point *cloud = ALLOCATE(Point, POINTS), *work = ALLOCATE(Point, POINTS), *hull = ALLOCATE(Point, POINTS);
    for (int i = 0; i < POINTS; i++)
        cloud[i] = random_point();

    uint64_t sum = 0;
    for (int round = 0; round < hulls; round++) {
        for (int i = round % 25; i < POINTS; i += 25)
            cloud[i] = random_point();
        memcpy(work, cloud, POINTS * sizeof *work);

        int corners = quickhull(work, POINTS, hull);

        int edge = random_below(corners);
        for (int i = 0; i < POINTS; i++)
            check(turn(hull[edge], hull[(edge + 1) % corners], cloud[i]) >= 0, "no point is outside an edge");
        for (int i = 0; i < corners; i++)
            check(turn(hull[i], hull[(i + 1) % corners], hull[(i + 2) % corners]) >= 0, "the hull is convex");
        sum = checksum(sum, hull, corners * sizeof *hull);
    }
    print_checksum(sum);
    free(cloud);
    free(work);
    free(hull);
    return 0;
}
