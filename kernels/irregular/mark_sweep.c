// A mark-and-sweep collector under a program that keeps replacing branches of trees; the size is the number replaced.
#include "../harness.h"

#define HEAP_CELLS 30000
#define ROOTS 64
#define HEIGHT 9
#define LARGEST_TREE (1 << HEIGHT)

typedef struct Cell {
    struct Cell *left, *right;
    int value;
    enum { FREE, UNMARKED, MARKED } state;
} Cell;

typedef struct {
    Cell *cells, *free_list, *roots[ROOTS];
    int available;
} Heap;

static void mark(Cell *cell)
{
    if (!cell || cell->state == MARKED)
        return;
    cell->state = MARKED;
    mark(cell->left);
    mark(cell->right);
}

static void collect(Heap *heap)
{
    int i;

    for (i = 0; i < ROOTS; i++)
        mark(heap->roots[i]);
    heap->free_list = NULL;
    heap->available = 0;
    for (i = HEAP_CELLS - 1; i >= 0; i--) {
        Cell *cell = &heap->cells[i];
        if (cell->state == MARKED) {
            cell->state = UNMARKED;
        } else {
            cell->state = FREE;
            cell->left = heap->free_list;
            heap->free_list = cell;
            heap->available++;
        }
    }
}

// A tree of irregular shape, whose leaves' values add up to `value`.
static Cell *grow(Heap *heap, int height, int value)
{
    Cell *cell = heap->free_list;
    heap->free_list = cell->left;
    heap->available--;
    *cell = (Cell){NULL, NULL, value, UNMARKED};
    if (height > 1 && random_below(8) > 0) {
        cell->left = grow(heap, height - 1, value / 3);
        cell->right = grow(heap, height - 1, value - value / 3);
    }
    return cell;
}

// Returns the number of cells in the tree.
static int check_tree(const Cell *cell, uint64_t *sum)
{
    check(cell->state == UNMARKED, "no reachable cell is freed");
    *sum = checksum(*sum, &cell->value, sizeof cell->value);
    if (!cell->left)
        return 1;
    check(cell->value == cell->left->value + cell->right->value, "a cell holds the total of its branches");
    int cells = 1 + check_tree(cell->left, sum);
    return cells + check_tree(cell->right, sum);
}

int main(int argc, char **argv)
{
    int replacements = size_argument(argc, argv, 30000, 100000000);
    Heap heap = {.cells = ALLOCATE(Cell, HEAP_CELLS)};
    collect(&heap);
    for (int i = 0; i < ROOTS; i++)
        heap.roots[i] = grow(&heap, HEIGHT, random_below(1000000));

    for (int i = 0; i < replacements; i++) {
        if (heap.available < LARGEST_TREE) {
            collect(&heap);
            check(heap.available >= LARGEST_TREE, "collection makes room");
        }
        Cell **branch = &heap.roots[random_below(ROOTS)];
        int height = HEIGHT;
        for (int steps = random_below(5); steps > 0 && (*branch)->left; steps--, height--)
            branch = random_below(2) ? &(*branch)->left : &(*branch)->right;
        *branch = grow(&heap, height, (*branch)->value);
    }

    collect(&heap);
    uint64_t sum = 0;
    int live = 0;
    for (int i = 0; i < ROOTS; i++)
        live += check_tree(heap.roots[i], &sum);
    check(live + heap.available == HEAP_CELLS, "every unreachable cell is freed");
    print_checksum(sum);
    free(heap.cells);
    return 0;
}
