// A cloud of points moved again and again by a 3 x 4 matrix; the size is the number of moves.
#include "../harness.h"

enum { POINTS = 5000 };

struct point {
    real at[3];
};

static void move(struct point *cloud, size_t count, real matrix[3][4])
{
    for (size_t p = 0; p < count; p++) {
        struct point old = cloud[p];
        for (int row = 0; row < 3; row++) {
            real value = matrix[row][3];
            for (int column = 0; column < 3; column++)
                value += matrix[row][column] * old.at[column];
            cloud[p].at[row] = value;
        }
    }
}

static double separation(const struct point *a, const struct point *b)
{
    return hypot(a->at[0] - b->at[0], hypot(a->at[1] - b->at[1], a->at[2] - b->at[2]));
}

int main(int argc, char **argv)
{
    int moves = size_argument(argc, argv, 1000, 20000);
    struct point *cloud = ALLOCATE(struct point, 2 * POINTS), *start = cloud + POINTS;
    for (int p = 0; p < POINTS; p++)
        for (int axis = 0; axis < 3; axis++)
            start[p].at[axis] = cloud[p].at[axis] = random_real();

    for (int m = 0; m < moves; m++) {
        double yaw = 2 * PI * random_real(), roll = 2 * PI * random_real();
        real cy = cos(yaw), sy = sin(yaw), cr = cos(roll), sr = sin(roll), shift = random_real() / 64;
        real matrix[3][4] = {{cy, -sy * cr, sy * sr, shift}, {sy, cy * cr, -cy * sr, -shift}, {0, sr, cr, shift}};
        move(cloud, POINTS, matrix);
    }

    for (int p = 1; p < POINTS; p++)
        check_close(separation(cloud + p, cloud), separation(start + p, start), (16 + 4 * moves) * REAL_EPSILON,
                    "distances are kept");
    print_checksum(checksum(0, cloud, POINTS * sizeof *cloud));
    free(cloud);
    return 0;
}
