// A tree-walking interpreter that evaluates a random formula for many rows through virtual calls.
#include "../harness.h"

namespace {

constexpr int columns = 6;

struct Row {
    uint32_t cell[columns];
};

struct Node {
    virtual ~Node() = default;
    virtual uint32_t evaluate(const Row &row) const = 0;
};

class Owned {
public:
    explicit Owned(const Node *node) : node(node) {}
    Owned(const Owned &) = delete;
    ~Owned() { delete node; }
    uint32_t operator()(const Row &row) const { return node->evaluate(row); }

private:
    const Node *node;
};

struct Constant final : Node {
    uint32_t value;
    explicit Constant(uint32_t value) : value(value) {}
    uint32_t evaluate(const Row &) const override { return value; }
};

struct Column final : Node {
    int index;
    explicit Column(int index) : index(index) {}
    uint32_t evaluate(const Row &row) const override { return row.cell[index]; }
};

template <typename Operation> struct Binary final : Node {
    Owned left, right;
    Operation operation;
    Binary(Node *left, Node *right, Operation operation) : left(left), right(right), operation(operation) {}
    uint32_t evaluate(const Row &row) const override { return operation(left(row), right(row)); }
};

struct Choice final : Node {
    Owned condition, then, otherwise;
    Choice(Node *condition, Node *then, Node *otherwise)
        : condition(condition), then(then), otherwise(otherwise) {}
    uint32_t evaluate(const Row &row) const override { return condition(row) & 256 ? then(row) : otherwise(row); }
};

// A formula, with its value for one row worked out while it was built.
struct Grown {
    Node *node;
    uint32_t value;
};

Grown grow(int depth, uint64_t &seed, const Row &row)
{
    uint32_t bits = next_bits(&seed);
    if (depth == 0 && bits % 4 == 0)
        return {new Constant(bits), bits};
    if (depth == 0)
        return {new Column(bits / 4 % columns), row.cell[bits / 4 % columns]};
    Grown a = grow(depth - 1, seed, row);
    Grown b = grow(depth - 1, seed, row);
    switch (bits % 9) {
    case 0: {
        Grown condition = grow(depth / 2, seed, row);
        return {new Choice(condition.node, a.node, b.node), condition.value & 256 ? a.value : b.value};
    }
    case 1:
    case 2: return {new Binary(a.node, b.node, [](auto x, auto y) { return x * y; }), a.value * b.value};
    case 3:
    case 4: return {new Binary(a.node, b.node, [](auto x, auto y) { return x ^ y; }), a.value ^ b.value};
    case 5:
    case 6: return {new Binary(a.node, b.node, [](auto x, auto y) { return x - y; }), a.value - b.value};
    default: return {new Binary(a.node, b.node, [](auto x, auto y) { return x + y; }), a.value + b.value};
    }
}

Grown formula_for(const Row &row)
{
    uint64_t seed = 7;
    return grow(8, seed, row);
}

} // namespace

int main(int argc, char **argv)
{
    const int count = size_argument(argc, argv, 13000, 1000000);
    Row *rows = ALLOCATE(Row, count);
    uint32_t *results = ALLOCATE(uint32_t, count);
    for (int i = 0; i < count; i++)
        for (uint32_t &cell : rows[i].cell)
            cell = random_bits();

    const Owned formula(formula_for(rows[0]).node);
    for (int i = 0; i < count; i++)
        results[i] = formula(rows[i]);

    for (int probe = 0; probe < 16; probe++) {
        int i = random_below(count);
        Grown again = formula_for(rows[i]);
        check(results[i] == again.value, "a row's value is the one worked out without the tree");
        delete again.node;
    }
    print_checksum(checksum(0, results, count * sizeof *results));
    free(rows);
    free(results);
    return 0;
}
