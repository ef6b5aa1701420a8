// Atomic Monte Carlo: each chain has its own random stream, so the order of chains does not matter.
#define SERIAL_PROGRAM "../atomic_monte_carlo.c"
#define USUAL_SIZE 125
#define LARGEST_SIZE 1000000
#include "program.h"

// A GPU rounds exp and fused products its own way. Now and then that turns a decision, and the chain goes
// elsewhere: about one chain in a thousand in float. Such a chain must still account for its energy.
#ifdef SERIAL_FUNCTIONS_ON_GPU
#define CHAINS_THAT_MAY_STRAY(n) BY_PRECISION(1 + (n) / 50, 0)
#else
#define CHAINS_THAT_MAY_STRAY(n) 0
#endif

struct Problem {
    int n;
    Chain *chains;
};

static inline ANYWHERE void start_chain(Chain *chain)
{
    for (int i = 0; i < ATOMS; i++)
        chain->atoms[i] = displaced(chain->atoms[i], 2, &chain->stream);
    chain->energy = total_energy(chain->atoms);
}

static int ends_as_serial(const Chain *chain)
{
    check(chain->accepted > 0 && chain->accepted < MOVES, "some moves are accepted and some refused");
    check_close(chain->energy, total_energy(chain->atoms), 50 * MOVES * REAL_EPSILON,
                "the accepted changes add up to the final state's energy");
    const void *serial = next_serial_result(sizeof chain->atoms + sizeof chain->energy);
    return !memcmp(chain->atoms, serial, sizeof chain->atoms);
}

static void run(int n)
{
    Problem p = {n, ALLOCATE(Chain, n)};
    uint64_t stream = stream_after(0);
    for (int c = 0; c < n; c++)
        p.chains[c].stream = draw_bits(&stream);
    compute_timed(&p);
    int strayed = 0;
    for (int c = 0; c < n; c++) {
        result_sum = checksum(result_sum, p.chains[c].atoms, sizeof p.chains[c].atoms);
        result_sum = checksum(result_sum, &p.chains[c].energy, sizeof p.chains[c].energy);
        strayed += options.check && !ends_as_serial(&p.chains[c]);
    }
    check(strayed <= CHAINS_THAT_MAY_STRAY(n), "the chains end in the serial program's states");
    free(p.chains);
}
