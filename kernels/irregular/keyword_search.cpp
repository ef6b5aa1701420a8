// Counting many keywords at once with an Aho-Corasick automaton; the size is the number of passes over the text.
#include "../harness.h"

#include <vector>

class Automaton {
    struct State {
        int child = 0, sibling = 0, fallback = 0, ending = 0;
        char letter = 0;
    };
    std::vector<State> states = {State{}};

    int child(int state, char letter) const
    {
        int next = states[state].child;
        while (next && states[next].letter != letter)
            next = states[next].sibling;
        return next;
    }

public:
    // Keywords must grow together, a letter at a time, so that every fallback exists when it is needed.
    int extend(int state, char letter, bool ends)
    {
        int next = child(state, letter);
        if (!next) {
            int fallback = state ? step(states[state].fallback, letter) : 0;
            next = states.size();
            states.push_back({0, states[state].child, fallback, 0, letter});
            states[state].child = next;
        }
        states[next].ending += ends;
        return next;
    }

    int step(int state, char letter) const
    {
        int next;
        while (!(next = child(state, letter)) && state)
            state = states[state].fallback;
        return next;
    }

    template <typename Report> void scan(const std::vector<char> &text, Report report) const
    {
        int state = 0;
        for (char letter : text)
            for (int suffix = state = step(state, letter); suffix; suffix = states[suffix].fallback)
                if (states[suffix].ending)
                    report(suffix);
    }
};

int main(int argc, char **argv)
{
    constexpr int KEYWORDS = 300, LONGEST = 7, LETTERS = 30000;
    const int passes = size_argument(argc, argv, 21, 10000);
    std::vector<char> text(LETTERS);
    for (char &letter : text)
        letter = 'a' + random_below(1 + random_below(12));
    // Keyword k is the 3 + k % 5 letters from text[10 k].
    Automaton automaton;
    std::vector<int> state(KEYWORDS), hits(KEYWORDS * LONGEST + 1);
    for (int depth = 0; depth < LONGEST; ++depth)
        for (int k = 0; k < KEYWORDS; ++k)
            if (depth < 3 + k % 5)
                state[k] = automaton.extend(state[k], text[10 * k + depth], depth == 2 + k % 5);

    for (int pass = 0; pass < passes; ++pass)
        automaton.scan(text, [&](int found) { ++hits[found]; });

    for (int k = 0; k < KEYWORDS; k += 61) {
        int direct = 0, length = 3 + k % 5;
        for (int at = 0; at + length <= LETTERS; ++at)
            direct += !memcmp(&text[at], &text[10 * k], length);
        check(hits[state[k]] == passes * direct, "a plain search counts the same");
    }
    print_checksum(checksum(0, hits.data(), hits.size() * sizeof hits[0]));
    return 0;
}
