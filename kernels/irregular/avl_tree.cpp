// Counting the occurrences of skewed keys in a height-balanced binary search tree.
#include "../harness.h"

template <typename Key, typename Value> class Tree {
    struct Node {
        Key key;
        Value value{};
        int height = 1;
        Node *child[2] = {};

        explicit Node(Key key) : key(key) {}
        ~Node()
        {
            delete child[0];
            delete child[1];
        }
    };

    Node *root = nullptr;

    static int height(const Node *node) { return node ? node->height : 0; }
    static int lean(const Node *node) { return height(node->child[1]) - height(node->child[0]); }
    static void measure(Node *node) { node->height = 1 + height(node->child[lean(node) > 0]); }

    static void lift(Node *&top, bool side)
    {
        Node *risen = top->child[side];
        top->child[side] = risen->child[!side];
        risen->child[!side] = top;
        measure(top);
        measure(risen);
        top = risen;
    }

    static Value &insert(Node *&node, Key key)
    {
        if (!node)
            return (node = new Node(key))->value;
        bool side = node->key < key;
        Value &value = insert(node->child[side], key);
        measure(node);
        if (abs(lean(node)) > 1) {
            if ((lean(node->child[side]) > 0) != side)
                lift(node->child[side], !side);
            lift(node, side);
        }
        return value;
    }

    template <typename Visitor> static int walk(const Node *node, Visitor &visit)
    {
        if (!node)
            return 0;
        int left = walk(node->child[0], visit);
        visit(node->key, node->value);
        int right = walk(node->child[1], visit);
        check(abs(left - right) <= 1, "every node is balanced");
        return 1 + (left > right ? left : right);
    }

public:
    Tree() = default;
    Tree(const Tree &) = delete;
    ~Tree() { delete root; }

    Value &operator[](Key key)
    {
        for (Node *node = root; node; node = node->child[node->key < key])
            if (node->key == key)
                return node->value;
        return insert(root, key);
    }

    template <typename Visitor> void in_order(Visitor visit) const { walk(root, visit); }
};

int main(int argc, char **argv)
{
    const int events = size_argument(argc, argv, 480000, 10000000), keys = events / 24 + 8;
    int *expected = ALLOCATE(int, keys);
    Tree<int, int> counts;

    for (int event = 0; event < events; ++event) {
        int key = random_below(1 + random_below(keys));
        ++counts[key];
        ++expected[key];
    }

    uint64_t sum = 0;
    int previous = -1, total = 0;
    counts.in_order([&](int key, int count) {
        check(key > previous && count == expected[key], "keys come in order with their true counts");
        previous = key;
        total += count;
        const int entry[] = {key, count};
        sum = checksum(sum, entry, sizeof entry);
    });
    check(total == events, "no event is lost");
    print_checksum(sum);
    free(expected);
    return 0;
}
