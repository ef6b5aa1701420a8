// An ordered set kept in a skip list, under a random stream of insertions and removals.
#include "../harness.h"

#define LEVELS 10

struct node {
    int key, levels;
    struct node *next[];
};

static struct node *node_new(int key, int levels)
{
    struct node *node = allocate_zeroed(1, sizeof *node + levels * sizeof(struct node *));
    node->key = key;
    node->levels = levels;
    return node;
}

static int random_levels(void)
{
    int levels = 1;
    for (uint32_t bits = random_bits(); levels < LEVELS && bits >> 30 == 0; bits <<= 2)
        levels++;
    return levels;
}

// Removes the key if it is there and inserts it if not; says whether it was there.
static int toggle(struct node *head, int key)
{
    struct node *before[LEVELS], *at = head;
    for (int level = LEVELS - 1; level >= 0; level--) {
        while (at->next[level] && at->next[level]->key < key)
            at = at->next[level];
        before[level] = at;
    }
    struct node *node = at->next[0];
    if (node && node->key == key) {
        for (int level = 0; level < node->levels; level++)
            before[level]->next[level] = node->next[level];
        free(node);
        return 1;
    }
    node = node_new(key, random_levels());
    for (int level = 0; level < node->levels; level++) {
        node->next[level] = before[level]->next[level];
        before[level]->next[level] = node;
    }
    return 0;
}

int main(int argc, char **argv)
{
    int operations = size_argument(argc, argv, 200000, 5000000), keys = operations / 8 + 4;
    char *present = ALLOCATE(char, keys);
    struct node *head = node_new(-1, LEVELS);

    int members = 0;
    for (int i = 0; i < operations; i++) {
        int key = random_below(keys);
        check(toggle(head, key) == present[key], "the list agrees with a table of flags");
        present[key] ^= 1;
        members += present[key] ? 1 : -1;
    }

    uint64_t sum = 0;
    for (struct node *node = head, *next; node; node = next) {
        next = node->next[0];
        if (next) {
            check(next->key > node->key && present[next->key], "members come in order");
            members--;
        }
        sum = checksum(sum, &node->key, sizeof node->key);
        free(node);
    }
    check(members == 0, "no member is lost");
    print_checksum(sum);
    free(present);
    return 0;
}
