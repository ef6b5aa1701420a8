// Atomic Monte Carlo: independent Markov chains of random displacements of trapped, repelling atoms.
#include "../harness.h"

enum { ATOMS = 32, MOVES = 2000 };

typedef struct {
    real x, y, z;
} Atom;

typedef struct {
    Atom atoms[ATOMS];
    double energy;
    uint64_t stream;
    int accepted;
} Chain;

static real uniform(uint64_t *stream)
{
    return (real)(next_bits(stream) >> 8) / 16777216;
}

static Atom displaced(Atom atom, real reach, uint64_t *stream)
{
    atom.x += reach * (2 * uniform(stream) - 1);
    atom.y += reach * (2 * uniform(stream) - 1);
    atom.z += reach * (2 * uniform(stream) - 1);
    return atom;
}

// The energy that atom `moved` would have at `place`: the trap's pull and the others' soft repulsion.
static real energy_at(const Atom *atoms, int moved, Atom place)
{
    real energy = place.x * place.x + place.y * place.y + place.z * place.z;
    for (int other = 0; other < ATOMS; other++) {
        if (other == moved)
            continue;
        real dx = place.x - atoms[other].x, dy = place.y - atoms[other].y, dz = place.z - atoms[other].z;
        energy += 1 / (1 + dx * dx + dy * dy + dz * dz);
    }
    return energy;
}

static void run_chain(Chain *chain)
{
    for (int move = 0; move < MOVES; move++) {
        int moved = (int)(next_bits(&chain->stream) % ATOMS);
        Atom trial = displaced(chain->atoms[moved], 1, &chain->stream);
        real change = energy_at(chain->atoms, moved, trial) - energy_at(chain->atoms, moved, chain->atoms[moved]);
        if (change <= 0 || uniform(&chain->stream) < real_exp(-change)) {
            chain->atoms[moved] = trial;
            chain->energy += change;
            chain->accepted++;
        }
    }
}

static double total_energy(const Atom *atoms)
{
    double energy = 0;
    for (int i = 0; i < ATOMS; i++) {
        double x = atoms[i].x, y = atoms[i].y, z = atoms[i].z;
        energy += x * x + y * y + z * z;
        for (int j = 0; j < i; j++) {
            double dx = x - atoms[j].x, dy = y - atoms[j].y, dz = z - atoms[j].z;
            energy += 1 / (1 + dx * dx + dy * dy + dz * dz);
        }
    }
    return energy;
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 125, 1000000);
    Chain *chains = ALLOCATE(Chain, n);
    for (int c = 0; c < n; c++) {
        chains[c].stream = random_bits();
        for (int i = 0; i < ATOMS; i++)
            chains[c].atoms[i] = displaced(chains[c].atoms[i], 2, &chains[c].stream);
        chains[c].energy = total_energy(chains[c].atoms);
    }

    for (int c = 0; c < n; c++)
        run_chain(&chains[c]);

    uint64_t sum = 0;
    for (int c = 0; c < n; c++) {
        check(chains[c].accepted > 0 && chains[c].accepted < MOVES, "some moves are accepted and some refused");
        check_close(chains[c].energy, total_energy(chains[c].atoms), 50 * MOVES * REAL_EPSILON,
                    "the accepted changes add up to the final state's energy");
        sum = checksum(sum, chains[c].atoms, sizeof chains[c].atoms);
        sum = checksum(sum, &chains[c].energy, sizeof chains[c].energy);
    }
    print_checksum(sum);
    free(chains);
    return 0;
}
