// Periodic timers fired in order from a four-way heap; the size is the number of firings.
#include "../harness.h"

#include <vector>

struct Timer {
    uint64_t due;
    int id, period;

    bool operator<(const Timer &other) const { return due != other.due ? due < other.due : id < other.id; }
};

template <typename T, size_t Ways> class Heap {
    std::vector<T> items;

    size_t least_child(size_t first) const
    {
        size_t least = first;
        for (size_t child = first + 1; child < first + Ways && child < items.size(); ++child)
            if (items[child] < items[least])
                least = child;
        return least;
    }

public:
    const T &top() const { return items.front(); }

    void push(const T &item)
    {
        size_t hole = items.size();
        items.push_back(item);
        for (; hole > 0 && item < items[(hole - 1) / Ways]; hole = (hole - 1) / Ways)
            items[hole] = items[(hole - 1) / Ways];
        items[hole] = item;
    }

    void replace_top(const T &item)
    {
        size_t hole = 0;
        while (hole * Ways + 1 < items.size()) {
            size_t child = least_child(hole * Ways + 1);
            if (!(items[child] < item))
                break;
            items[hole] = items[child];
            hole = child;
        }
        items[hole] = item;
    }
};

int main(int argc, char **argv)
{
    const int firings = size_argument(argc, argv, 380000, 100000000), timers = 3000;
    std::vector<uint64_t> periods(timers), fired(timers);
    Heap<Timer, 4> heap;
    for (int id = 0; id < timers; ++id) {
        int period = periods[id] = 1000 + random_below(9000);
        heap.push({periods[id], id, period});
    }

    for (int firing = 0; firing < firings; ++firing) {
        Timer timer = heap.top();
        ++fired[timer.id];
        timer.due += timer.period;
        heap.replace_top(timer);
    }

    const uint64_t now = heap.top().due;
    for (int id = 0; id < timers; ++id)
        check(fired[id] == (now - (id >= heap.top().id)) / periods[id], "each timer fired whenever it was due");
    print_checksum(checksum(0, fired.data(), timers * sizeof fired[0]));
    return 0;
}
