// libgomp compares a new task with every unfinished one that names the same address, so creating all rounds at
// once would take quadratic time. Called after each round, this lets the tasks run only a few rounds ahead.
enum { ROUNDS_AHEAD = 4 };

static void limit_backlog(int round)
{
    if ((round + 1) % ROUNDS_AHEAD == 0) {
#pragma omp taskwait
    }
}
