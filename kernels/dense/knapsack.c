// The most valuable load for every capacity of a knapsack, in one row updated from its far end.
#include "../harness.h"

struct item {
    int weight, value;
};

static void pack(const struct item *items, int count, int capacity, int *best)
{
    for (int i = 0; i < count; i++)
        for (int room = capacity; room >= items[i].weight; room--) {
            int with = best[room - items[i].weight] + items[i].value;
            if (with > best[room])
                best[room] = with;
        }
}

int main(int argc, char **argv)
{
    int count = size_argument(argc, argv, 1000, 30000), capacity = 0, planted = 0;
    struct item *items = ALLOCATE(struct item, count);
    // Every third item is worth more for its weight than any other, and together these fill the knapsack.
    for (int i = 0; i < count; i++) {
        items[i].weight = 16 + random_below(100);
        items[i].value = 10 * items[i].weight + (i % 3 ? -random_below(100) : random_below(100));
        if (i % 3 == 0) {
            capacity += items[i].weight;
            planted += items[i].value;
        }
    }
    int *best = ALLOCATE(int, capacity + 1);

    pack(items, count, capacity, best);

    check(best[capacity] == planted, "the planted load is the best");
    for (int room = 1; room <= capacity; room++)
        check(best[room] >= best[room - 1], "more room never hurts");
    print_checksum(checksum(0, best, (capacity + 1) * sizeof *best));
    free(items);
    free(best);
    return 0;
}
