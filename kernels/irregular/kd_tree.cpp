// Counting the points within a radius of each of many places, through a k-d tree grown by insertion.
#include "../harness.h"

#include <vector>

struct Point {
    int at[3];

    int squared_distance(const Point &other) const
    {
        int squares = 0;
        for (int axis = 0; axis < 3; ++axis)
            squares += (at[axis] - other.at[axis]) * (at[axis] - other.at[axis]);
        return squares;
    }
};

struct Node {
    Point point;
    Node *below = nullptr, *above = nullptr;

    void insert(Node *node, int axis = 0)
    {
        Node *&side = node->point.at[axis] < point.at[axis] ? below : above;
        if (side)
            side->insert(node, (axis + 1) % 3);
        else
            side = node;
    }

    int count_near(const Point &centre, int radius, int axis = 0) const
    {
        int count = point.squared_distance(centre) <= radius * radius, offset = centre.at[axis] - point.at[axis];
        if (below && offset < radius)
            count += below->count_near(centre, radius, (axis + 1) % 3);
        if (above && offset >= -radius)
            count += above->count_near(centre, radius, (axis + 1) % 3);
        return count;
    }
};

static Point random_point()
{
    Point point;
    for (int &coordinate : point.at)
        coordinate = random_below(10000);
    return point;
}

int main(int argc, char **argv)
{
    const int queries = size_argument(argc, argv, 12000, 10000000), radius = 900;
    std::vector<Node> nodes(6000);
    for (Node &node : nodes) {
        node.point = random_point();
        if (&node != &nodes[0])
            nodes[0].insert(&node);
    }

    uint64_t sum = 0;
    for (int query = 0; query < queries; ++query) {
        const Point centre = random_point();
        int count = nodes[0].count_near(centre, radius);
        sum = checksum(sum, &count, sizeof count);
        if (query % 400 == 0) {
            for (const Node &node : nodes)
                count -= node.point.squared_distance(centre) <= radius * radius;
            check(count == 0, "looking at every point gives the same count");
        }
    }
    print_checksum(sum);
    return 0;
}
