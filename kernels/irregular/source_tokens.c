// A lexer for a small C-like language; the size is the number of passes over the source.
#include "../harness.h"

enum kind { END, NAME, KEYWORD, NUMBER, STRING, OPERATOR, KINDS };

static int is_digit(char c) { return c >= '0' && c <= '9'; }
static int is_letter(char c) { return c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z'); }

static enum kind classify(const char *word, size_t length)
{
    static const char keywords[][8] = {"else", "for", "if", "int", "return", "while"};
    for (size_t k = 0; k < sizeof keywords / sizeof *keywords; k++)
        if (keywords[k][0] == *word && strlen(keywords[k]) == length && !memcmp(keywords[k], word, length))
            return KEYWORD;
    return NAME;
}

static enum kind next_token(const char **cursor)
{
    const char *p = *cursor;
    while (*p == ' ' || *p == '\n' || (p[0] == '/' && p[1] == '/'))
        p += *p == '/' ? strcspn(p, "\n") : 1;
    const char *start = p++;
    enum kind kind = OPERATOR;
    switch (*start) {
    case 0:
        return END;
    case '"':
        while (*p != '"')
            p += *p == '\\' ? 2 : 1;
        p++;
        kind = STRING;
        break;
    case '<': case '>': case '+': case '-': case '=': case '&':
        p += *p == '=' || *p == *start;
        break;
    default:
        if (is_digit(*start) || is_letter(*start)) {
            while (is_digit(*p) || is_letter(*p))
                p++;
            kind = is_digit(*start) ? NUMBER : classify(start, p - start);
        }
    }
    *cursor = p;
    return kind;
}

int main(int argc, char **argv)
{
    static const struct { const char *text; enum kind kind; } samples[] = {
        {"i ", NAME}, {"row_count ", NAME}, {"format2\n", NAME}, {"if ", KEYWORD}, {"return ", KEYWORD},
        {"0x7f ", NUMBER}, {"1024 ", NUMBER}, {"\"a \\\"b\\\"\"", STRING}, {"<=", OPERATOR}, {"++", OPERATOR},
        {"(", OPERATOR}, {") // done\n", OPERATOR}, {";\n    ", OPERATOR}};
    static char source[30000 * 12];
    long passes = size_argument(argc, argv, 28, 10000), written[KINDS] = {0}, found[KINDS] = {0};
    for (size_t piece = 0, length = 0; piece < 30000; piece++) {
        int pick = random_below(sizeof samples / sizeof *samples);
        length += strlen(strcpy(source + length, samples[pick].text));
        written[samples[pick].kind]++;
    }

    for (long pass = 0; pass < passes; pass++) {
        const char *cursor = source;
        for (enum kind kind; (kind = next_token(&cursor)) != END;)
            found[kind]++;
    }

    for (int kind = NAME; kind < KINDS; kind++)
        check(found[kind] == passes * written[kind], "as many tokens of each kind are read as were written");
    print_checksum(checksum(0, found, sizeof found));
    return 0;
}
