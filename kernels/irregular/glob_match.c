// Matching file names against wildcard patterns with backtracking; the size is the number of patterns.
#include "../harness.h"

enum { NAMES = 2000, LONGEST = 30 };

// The rest of the pattern if its first element accepts `c`, or else NULL.
static const char *accept(const char *pattern, char c)
{
    switch (*pattern) {
    case 0:
        return NULL;
    case '?':
        return pattern + 1;
    case '[':
        return pattern[1] <= c && c <= pattern[3] ? pattern + 5 : NULL;
    default:
        return *pattern == c ? pattern + 1 : NULL;
    }
}

static int matches(const char *pattern, const char *name)
{
    for (; *pattern != '*'; name++) {
        if (!*name)
            return !*pattern;
        if (!(pattern = accept(pattern, *name)))
            return 0;
    }
    do {
        if (matches(pattern + 1, name))
            return 1;
    } while (*name++);
    return 0;
}

int main(int argc, char **argv)
{
    int patterns = size_argument(argc, argv, 81, 100000);
    static char names[NAMES][LONGEST + 1];
    for (int n = 0; n < NAMES; n++)
        for (int i = 0, length = 10 + random_below(LONGEST - 9); i < length; i++)
            names[n][i] = "abcdefgh./"[random_below(10)];

    uint64_t sum = 0;
    for (int p = 0; p < patterns; p++) {
        const char *model = names[random_below(NAMES)];
        char pattern[32], last = model[strlen(model) - 1];
        snprintf(pattern, sizeof pattern, "*%c?[%c-%c]*%c*%c", model[1], model[3], model[3] + 2, model[6], last);
        int hits = 0;
        for (int n = 0; n < NAMES; n++)
            if (matches(pattern, names[n])) {
                hits++;
                check(names[n][strlen(names[n]) - 1] == last && strchr(names[n], model[6]), "a match has the letters");
            }
        check(matches(pattern, model), "a pattern matches the name it was made from");
        sum = checksum(sum, &hits, sizeof hits);
    }
    print_checksum(sum);
    return 0;
}
