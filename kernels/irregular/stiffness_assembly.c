// A finite-element matrix assembled from triangles into compressed rows; the size is the number of assemblies.
#include "../harness.h"

#define SIDE 60
#define NODES (SIDE * SIDE)
#define TRIANGLES (2 * (SIDE - 1) * (SIDE - 1))
#define WIDEST_ROW 9

struct mesh {
    real x[NODES], y[NODES], conductivity[TRIANGLES];
    int corner[TRIANGLES][3];
};

struct sparse {
    int *start, *column;
    real *value;
};

// A jittered unit grid with shuffled node numbers, each square cut along either diagonal.
static void make_mesh(struct mesh *mesh)
{
    int number[NODES] = {0}, t = 0;
    for (int i = 0; i < NODES; i++) {
        int j = random_below(i + 1);
        number[i] = number[j];
        number[j] = i;
    }
    for (int i = 0; i < NODES; i++) {
        mesh->x[number[i]] = i % SIDE + random_real() / 4;
        mesh->y[number[i]] = i / SIDE + random_real() / 4;
        if (i % SIDE == SIDE - 1 || i / SIDE == SIDE - 1)
            continue;
        int square[4] = {i, i + 1, i + SIDE + 1, i + SIDE}, cut = random_below(2);
        for (int half = 0; half < 2; half++, t++) {
            mesh->conductivity[t] = 1;
            for (int a = 0; a < 3; a++)
                mesh->corner[t][a] = number[square[(cut + 2 * half + a) % 4]];
        }
    }
}

static void find_pattern(const struct mesh *mesh, struct sparse *matrix)
{
    int(*neighbours)[WIDEST_ROW] = allocate_zeroed(NODES, sizeof *neighbours), *count = ALLOCATE(int, NODES);
    for (int t = 0; t < TRIANGLES; t++)
        for (int a = 0; a < 3; a++)
            for (int b = 0; b < 3; b++) {
                int row = mesh->corner[t][a], k = 0;
                while (k < count[row] && neighbours[row][k] != mesh->corner[t][b])
                    k++;
                if (k == count[row])
                    neighbours[row][count[row]++] = mesh->corner[t][b];
            }
    for (int row = 0; row < NODES; row++) {
        memcpy(matrix->column + matrix->start[row], neighbours[row], count[row] * sizeof(int));
        matrix->start[row + 1] = matrix->start[row] + count[row];
    }
    free(neighbours);
    free(count);
}

static void assemble(const struct mesh *mesh, struct sparse *matrix)
{
    for (int k = 0; k < matrix->start[NODES]; k++)
        matrix->value[k] = 0;
    for (int t = 0; t < TRIANGLES; t++) {
        const int *node = mesh->corner[t];
        real gx[3], gy[3];
        for (int a = 0; a < 3; a++) {
            gx[a] = mesh->y[node[(a + 1) % 3]] - mesh->y[node[(a + 2) % 3]];
            gy[a] = mesh->x[node[(a + 2) % 3]] - mesh->x[node[(a + 1) % 3]];
        }
        real scale = mesh->conductivity[t] / (2 * (gx[0] * gy[1] - gx[1] * gy[0]));
        for (int a = 0; a < 3; a++)
            for (int b = 0; b < 3; b++) {
                int k = matrix->start[node[a]];
                while (matrix->column[k] != node[b])
                    k++;
                matrix->value[k] += scale * (gx[a] * gx[b] + gy[a] * gy[b]);
            }
    }
}

// The field x + y has a squared gradient of 2, so its energy is the conductivity times twice the area.
static void check_energy(const struct mesh *mesh, const struct sparse *matrix)
{
    double energy = 0, expected = 0;
    for (int row = 0; row < NODES; row++) {
        double total = 0;
        for (int k = matrix->start[row]; k < matrix->start[row + 1]; k++) {
            int column = matrix->column[k];
            double rise = (double)mesh->x[column] - mesh->x[row] + mesh->y[column] - mesh->y[row];
            energy -= matrix->value[k] * rise * rise / 2;
            total += matrix->value[k];
        }
        check_close(total, 0, 100 * REAL_EPSILON, "a constant field carries no flux");
    }
    for (int t = 0; t < TRIANGLES; t++) {
        int a = mesh->corner[t][0], b = mesh->corner[t][1], c = mesh->corner[t][2];
        expected += mesh->conductivity[t] * ((mesh->x[b] - mesh->x[a]) * (mesh->y[c] - mesh->y[a]) -
                                             (mesh->x[c] - mesh->x[a]) * (mesh->y[b] - mesh->y[a]));
    }
    check_close(energy / expected, 1, NODES * REAL_EPSILON, "a linear field has its exact energy");
}

int main(int argc, char **argv)
{
    int assemblies = size_argument(argc, argv, 70, 1000000);
    struct mesh *mesh = ALLOCATE(struct mesh, 1);
    struct sparse matrix = {ALLOCATE(int, NODES + 1), ALLOCATE(int, NODES * WIDEST_ROW),
                            ALLOCATE(real, NODES * WIDEST_ROW)};
    make_mesh(mesh);
    find_pattern(mesh, &matrix);

    uint64_t sum = 0;
    for (int pass = 0; pass < assemblies; pass++) {
        for (int t = pass % 16; t < TRIANGLES; t += 16)
            mesh->conductivity[t] = 1 + random_real();
        assemble(mesh, &matrix);
        sum = checksum(sum, matrix.value, matrix.start[NODES] * sizeof(real));
    }

    check_energy(mesh, &matrix);
    print_checksum(sum);
    free(matrix.start);
    free(matrix.column);
    free(matrix.value);
    free(mesh);
    return 0;
}
