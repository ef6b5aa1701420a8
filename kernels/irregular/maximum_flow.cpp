// The greatest flow through a layered network of pipes, by Dinic's algorithm; the size is the number of networks.
#include "../harness.h"

#include <algorithm>
#include <climits>
#include <queue>
#include <vector>

struct Network {
    struct Edge {
        int to, reverse, capacity, flow;
    };

    std::vector<std::vector<Edge>> edges;
    std::vector<int> level;
    std::vector<size_t> tried;

    explicit Network(int nodes) : edges(nodes) {}

    void connect(int from, int to, int capacity)
    {
        edges[from].push_back({to, int(edges[to].size()), capacity, 0});
        edges[to].push_back({from, int(edges[from].size()) - 1, 0, 0});
    }

    bool find_levels(int source, int sink)
    {
        level.assign(edges.size(), -1);
        level[source] = 0;
        std::queue<int> waiting;
        for (waiting.push(source); !waiting.empty(); waiting.pop())
            for (const Edge &edge : edges[waiting.front()])
                if (edge.flow < edge.capacity && level[edge.to] < 0) {
                    level[edge.to] = level[waiting.front()] + 1;
                    waiting.push(edge.to);
                }
        return level[sink] >= 0;
    }

    int augment(int node, int sink, int limit)
    {
        if (node == sink)
            return limit;
        for (; tried[node] < edges[node].size(); ++tried[node]) {
            Edge &edge = edges[node][tried[node]];
            if (edge.flow == edge.capacity || level[edge.to] != level[node] + 1)
                continue;
            if (int sent = augment(edge.to, sink, std::min(limit, edge.capacity - edge.flow))) {
                edge.flow += sent;
                edges[edge.to][edge.reverse].flow -= sent;
                return sent;
            }
        }
        return 0;
    }

    int maximum_flow(int source, int sink)
    {
        int total = 0;
        while (find_levels(source, sink)) {
            tried.assign(edges.size(), 0);
            while (int sent = augment(source, sink, INT_MAX))
                total += sent;
        }
        return total;
    }
};

int main(int argc, char **argv)
{
    const int networks = size_argument(argc, argv, 6, 100000), layers = 40, width = 50;
    const int source = layers * width, sink = source + 1;

    uint64_t sum = 0;
    for (int trial = 0; trial < networks; ++trial) {
        Network network(sink + 1);
        for (int i = 0; i < width; ++i) {
            network.connect(source, i, 2000);
            network.connect(source - 1 - i, sink, 2000);
        }
        for (int node = 0; node < source - width; ++node)
            for (int pipe = 0; pipe < 4; ++pipe) {
                const int to = (node / width + 1) * width + random_below(width);
                network.connect(node, to, 1 + random_below(500));
            }

        const int total = network.maximum_flow(source, sink);

        int cut = 0;
        for (int node = 0; node <= sink; ++node) {
            int outflow = 0;
            for (const Network::Edge &edge : network.edges[node]) {
                check(edge.flow <= edge.capacity, "no pipe is overfull");
                outflow += edge.flow;
                if (network.level[node] >= 0 && network.level[edge.to] < 0)
                    cut += edge.capacity;
                sum = checksum(sum, &edge.flow, sizeof edge.flow);
            }
            check(outflow == (node == source ? total : node == sink ? -total : 0), "the flow is conserved");
        }
        check(cut == total, "the flow fills a cut");
    }
    print_checksum(sum);
    return 0;
}
