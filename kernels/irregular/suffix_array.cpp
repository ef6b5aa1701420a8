// The suffixes of a repetitive text put in order, by sorting on prefixes of doubling length.
#include "../harness.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

static std::vector<int> suffix_array(const std::string &text)
{
    const int n = text.size();
    std::vector<int> order(n), rank(text.begin(), text.end()), next(n);
    std::iota(order.begin(), order.end(), 0);
    for (int length = 1;; length *= 2) {
        auto key = [&](int at) { return std::make_pair(rank[at], at + length < n ? rank[at + length] : -1); };
        std::sort(order.begin(), order.end(), [&](int a, int b) { return key(a) < key(b); });
        next[order[0]] = 0;
        for (int i = 1; i < n; ++i)
            next[order[i]] = next[order[i - 1]] + (key(order[i - 1]) != key(order[i]));
        rank.swap(next);
        if (rank[order[n - 1]] == n - 1)
            return order;
    }
}

int main(int argc, char **argv)
{
    const size_t n = size_argument(argc, argv, 80000, 10000000);
    std::vector<std::string> words(300);
    for (std::string &word : words)
        for (int letters = 2 + random_below(7); letters > 0; --letters)
            word += char('a' + random_below(26));
    std::string text;
    while (text.size() < n)
        text += words[random_below(1 + random_below(words.size()))] + ' ';
    text.resize(n);

    const std::vector<int> order = suffix_array(text);

    const std::string_view view = text;
    for (size_t i = 1; i < n; ++i)
        check(view.substr(order[i - 1]) < view.substr(order[i]), "each suffix is greater than the one before");
    print_checksum(checksum(0, order.data(), n * sizeof(int)));
    return 0;
}
