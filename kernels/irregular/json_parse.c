// Recursive-descent parsing of a JSON document of nested objects, strings and integers.
#include "../harness.h"

enum { DEEPEST = 3, MOST_MEMBERS = 5, LONGEST_ITEM = 16384, READINGS = 60 };

typedef struct {
    int64_t containers, literals, characters, number_total;
} Summary;

typedef struct {
    const char *at;
    Summary seen;
} Parser;

static char peek(Parser *p)
{
    while (*p->at == ' ' || *p->at == '\n' || *p->at == '\t' || *p->at == '\r')
        p->at++;
    return *p->at;
}

static int accept(Parser *p, char wanted)
{
    if (peek(p) != wanted)
        return 0;
    p->at++;
    return 1;
}

static int parse_string(Parser *p)
{
    if (!accept(p, '"'))
        return 0;
    for (; *p->at != '"'; p->at++, p->seen.characters++) {
        if (*p->at == '\\')
            p->at++;
        if ((unsigned char)*p->at < ' ')
            return 0;
    }
    p->at++;
    return 1;
}

static int parse_number(Parser *p)
{
    int negative = accept(p, '-');
    const char *first = p->at;
    int64_t value = 0;
    while (*p->at >= '0' && *p->at <= '9')
        value = 10 * value + (*p->at++ - '0');
    p->seen.number_total += negative ? -value : value;
    return p->at > first;
}

static int parse_literal(Parser *p, const char *word)
{
    while (*word)
        if (*p->at++ != *word++)
            return 0;
    p->seen.literals++;
    return 1;
}

static int parse_value(Parser *p);

static int parse_members(Parser *p, char closer)
{
    p->at++;
    p->seen.containers++;
    if (accept(p, closer))
        return 1;
    do {
        if (closer == '}' && !(parse_string(p) && accept(p, ':')))
            return 0;
        if (!parse_value(p))
            return 0;
    } while (accept(p, ','));
    return accept(p, closer);
}

static int parse_value(Parser *p)
{
    switch (peek(p)) {
    case '{': return parse_members(p, '}');
    case '[': return parse_members(p, ']');
    case '"': return parse_string(p);
    case 't': return parse_literal(p, "true");
    case 'f': return parse_literal(p, "false");
    case 'n': return parse_literal(p, "null");
    default: return parse_number(p);
    }
}

static char *write_string(char *out, Summary *written)
{
    *out++ = '"';
    for (int left = random_below(14); left > 0; left--, written->characters++) {
        int letter = random_below(27);
        if (letter == 26)
            *out++ = '\\';
        *out++ = letter == 26 ? '"' : (char)('a' + letter);
    }
    *out++ = '"';
    return out;
}

static char *write_value(char *out, int depth, Summary *written)
{
    static const char *const words[] = {"true", "false", "null"};
    int kind = random_below(depth < DEEPEST ? 5 : 3);
    if (kind == 0)
        return write_string(out, written);
    if (kind == 1) {
        int number = random_below(2000000) - 500000;
        written->number_total += number;
        return out + sprintf(out, "%d", number);
    }
    if (kind == 2) {
        written->literals++;
        return out + strlen(strcpy(out, words[random_below(3)]));
    }
    written->containers++;
    *out++ = kind == 3 ? '[' : '{';
    for (int left = random_below(MOST_MEMBERS + 1); left > 0; left--) {
        *out++ = ' ';
        if (kind == 4) {
            out = write_string(out, written);
            *out++ = ':';
        }
        out = write_value(out, depth + 1, written);
        *out++ = left > 1 ? ',' : '\n';
    }
    *out++ = kind == 3 ? ']' : '}';
    return out;
}

int main(int argc, char **argv)
{
    int bytes = size_argument(argc, argv, 240000, 20000000);
    char *text = ALLOCATE(char, bytes + LONGEST_ITEM), *end = text;
    Summary written = {1, 0, 0, 0};
    do {
        *end = end == text ? '[' : ',';
        end = write_value(end + 1, 0, &written);
    } while (end - text < bytes);
    *end++ = ']';

    uint64_t sum = 0;
    for (int reading = 0; reading < READINGS; reading++) {
        Parser parser = {text, {0, 0, 0, 0}};
        check(parse_value(&parser) && parser.at == end, "the whole document parses");
        check(memcmp(&parser.seen, &written, sizeof written) == 0, "what is read is what was written");
        sum = checksum(sum, &parser.seen, sizeof parser.seen);
    }
    print_checksum(sum);
    free(text);
    return 0;
}
