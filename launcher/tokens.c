/* Splits C or C++ text, as it was written, into the few kinds of token that scan.c tells apart. */
#define _GNU_SOURCE
#include <string.h>

#include "launcher.h"

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool is_in_name(char c) {
  return ((c | 32) >= 'a' && (c | 32) <= 'z') || is_digit(c) || c == '_' || c == '$' || c & 128;
}

static const char *after(const char *at, const char *end, const char *mark, size_t size) {
  const char *found = memmem(at, (size_t)(end - at), mark, size);
  return found ? found + size : end;
}

/* An apostrophe under `#if 0` need not be closed. */
static const char *after_literal(const char *at, const char *end) {
  char quote = *at++;
  while (at < end && *at != quote && *at != '\n') at += *at == '\\' && at + 1 < end ? 2 : 1;
  return at + (at < end && *at == quote);
}

static const char *after_raw_string(const char *at, const char *end) {
  char mark[18] = ")";
  size_t size = 1;
  for (at++; at < end && *at != '(' && size < sizeof mark - 1;) mark[size++] = *at++;
  mark[size++] = '"';
  return after(at, end, mark, size);
}

static int number(struct text *text) {
  const char *at = text->at;
  bool is_hexadecimal = at[0] == '0' && (at[1] | 32) == 'x', is_real = false;
  for (; is_in_name(*at) || *at == '.' || (*at == '\'' && is_in_name(at[1])); at++) {
    bool is_exponent = (*at | 32) == (is_hexadecimal ? 'p' : 'e');
    is_real |= *at == '.' || is_exponent;
    at += is_exponent && (at[1] == '-' || at[1] == '+');
  }
  text->at = at;
  return is_real ? REAL_NUMBER : INTEGER;
}

static int punctuation(struct text *text) {
  const char *at = text->at;
  char first = at[0], second = at[1];
  bool is_double = first == second && strchr("+-<>&|=:", first), is_shift = is_double && strchr("<>", first);
  bool assigns = is_shift ? at[2] == '=' : !is_double && second == '=' && strchr("+-*/%&|^", first);
  bool compares = second == '=' && strchr("<>!=", first), points = first == '-' && second == '>';
  text->at += 1 + (is_double || assigns || compares || points) + (is_shift && assigns);
  if (points) return '.';
  if (assigns) return strchr("+-", first) ? ADD_TO : strchr("*/", first) ? SCALE : UPDATE;
  if (is_double && strchr("+-", first)) return STEP;
  if (compares || (is_double && !is_shift)) return first == ':' ? '.' : RELATION;
  return is_shift ? '^' : first > ' ' ? first : RELATION;
}

static void skip_space(struct text *text) {
  for (const char *at = text->at, *end = text->end;; text->at = at) {
    while (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\f' || (*at == '\n' && !text->is_in_directive))
      at++;
    text->at = at;
    if (*at == '\\' && (at[1] == '\n' || (at[1] == '\r' && at[2] == '\n')))
      at += 2 + (at[1] == '\r');
    else if (*at == '/' && at[1] == '*')
      at = after(at + 2, end, "*/", 2);
    else if (*at == '/' && at[1] == '/')
      at += strcspn(at, "\n");
    else
      return;
  }
}

struct token next_token(struct text *text) {
  skip_space(text);
  struct token token = {END, text->at, 0};
  const char *at = text->at;
  if (at >= text->end || *at == '\n') return token;
  if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
    token.kind = number(text);
  } else if (is_in_name(*at)) {
    while (is_in_name(*at)) at++;
    bool is_raw = *at == '"' && at[-1] == 'R' && at - text->at <= 3;
    token.kind = is_raw ? STRING : NAME;
    text->at = is_raw ? after_raw_string(at, text->end) : at;
  } else if (*at == '"' || *at == '\'') {
    token.kind = *at == '"' ? STRING : INTEGER;
    text->at = after_literal(at, text->end);
  } else if (*at) {
    token.kind = punctuation(text);
  } else {
    token.kind = RELATION, text->at++;
  }
  token.size = (size_t)(text->at - token.start);
  return token;
}
