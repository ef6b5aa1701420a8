// Shortest paths over a street grid with random travel times, using a binary heap.
#include "../harness.h"

#include <vector>

namespace {

struct Road {
    int to, minutes;
};

struct Visit {
    int minutes, place;
    bool operator<(const Visit &other) const { return minutes < other.minutes; }
};

template <typename T> class MinHeap {
public:
    bool empty() const { return items.empty(); }

    void push(T item)
    {
        size_t hole = items.size();
        items.push_back(item);
        for (; hole > 0 && item < items[(hole - 1) / 2]; hole = (hole - 1) / 2)
            items[hole] = items[(hole - 1) / 2];
        items[hole] = item;
    }

    T pop()
    {
        T least = items.front(), last = items.back();
        size_t hole = 0, count = items.size() - 1;
        for (size_t child = 1; child < count; hole = child, child = 2 * child + 1) {
            if (child + 1 < count && items[child + 1] < items[child])
                child++;
            if (!(items[child] < last))
                break;
            items[hole] = items[child];
        }
        items[hole] = last;
        items.pop_back();
        return least;
    }

private:
    std::vector<T> items;
};

using Map = std::vector<std::vector<Road>>;
constexpr int unreached = 1 << 30;

std::vector<int> travel_times(const Map &map, int start)
{
    std::vector<int> best(map.size(), unreached);
    MinHeap<Visit> frontier;
    best[start] = 0;
    frontier.push({0, start});
    while (!frontier.empty()) {
        auto [minutes, place] = frontier.pop();
        if (minutes > best[place])
            continue;
        for (const Road &road : map[place]) {
            if (minutes + road.minutes < best[road.to]) {
                best[road.to] = minutes + road.minutes;
                frontier.push({best[road.to], road.to});
            }
        }
    }
    return best;
}

void connect(Map &map, int a, int b)
{
    int minutes = 1 + random_below(60);
    map[a].push_back({b, minutes});
    map[b].push_back({a, minutes});
}

} // namespace

int main(int argc, char **argv)
{
    const int places = size_argument(argc, argv, 9000, 500000);
    const int side = static_cast<int>(sqrt(places));
    Map map(places);
    for (int place = 1; place < places; place++) {
        if (place % side)
            connect(map, place, place - 1);
        if (place >= side)
            connect(map, place, place - side);
    }

    uint64_t sum = 0;
    int start = 0;
    std::vector<int> best;
    for (int trip = 0; trip < 40; trip++) {
        start = random_below(places);
        best = travel_times(map, start);
        sum = checksum(sum, best.data(), best.size() * sizeof(int));
    }

    for (int place = 0; place < places; place++) {
        int least = place == start ? 0 : unreached;
        for (const Road &road : map[place])
            if (best[road.to] + road.minutes < least)
                least = best[road.to] + road.minutes;
        check(least < unreached && best[place] == least, "each time is the least over the roads in");
    }
    print_checksum(sum);
    return 0;
}
