/* Whether a source, with the user's headers, has loops that are worth the cost of reading it properly.

   It looks at the text as it was written, since a run of the preprocessor costs a tenth of a compile. So it
   sees every arm of an #if, and of a macro only what kind of thing it does. No answer can change a result. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher.h"

/* Past a limit it gives up, and the source is read. */
enum { MOST_BYTES = 1 << 23, MOST_FILES = 2048, MOST_DEPTH = 200, NAME_SLOTS = 1 << 16 };
/* A loop works on reals if a real type or number is at most this many tokens before its end. */
enum { NEAR = 400, LONGEST_HELPER = 120 };
/* Each loop earns points, and a point pays for this many tokens of its file. */
enum { TOKENS_PER_POINT = 100, BYTES_PER_TOKEN = 6 };
static const size_t POINTS[2][2] = {{1, 6}, {4, 24}}; /* by whether it has reals, and a product */
/* Each of two loops around it multiplies them: by whether it has a product, and reals or a third level. */
static const size_t NESTED[2][2] = {{5, 20}, {100, 100}};

/* What a stretch of code does. A macro's name stands for what its text does. */
enum {
  ASSIGNS = 1,
  INDEXES = 2,
  COMPUTES = 4,
  MULTIPLIES = 8,
  STEPS = 16,
  LEAVES = 32,
  REAL = 64,
  CALLS_OUT = 128,
  MAY_CALL_OUT = 256,
  HOLDS_LOOP = 512, /* that multiplies */
  /* These are of names alone. */
  DECLARED = 1024,
  DEFINED = 2048,
  TYPE = 4096,
  OF_CODE = DECLARED - 1,
};
enum keyword { NONE, FOR, WHILE, DO, IF, ELSE, ALIAS, TEMPLATE, TYPE_PARAMETER, NOT_A_VALUE };

static const struct {
  const char *names;
  unsigned traits;
  enum keyword keyword;
} WORDS[] = {
    {"for", 0, FOR},
    {"while", 0, WHILE},
    {"do", 0, DO},
    {"if", 0, IF},
    {"else", 0, ELSE},
    {"typedef using", 0, ALIAS},
    {"template", 0, TEMPLATE},
    {"typename class", 0, TYPE_PARAMETER},
    {"break return goto switch throw", LEAVES, NOT_A_VALUE},
    {"float double _Complex float_t double_t", REAL, NOT_A_VALUE},
    {"void char short int long unsigned const auto struct sizeof __attribute__", 0, NOT_A_VALUE},
    {"complex sqrt sqrtf fabs fabsf", REAL, NONE},
    {"inner_product accumulate", MULTIPLIES | STEPS, NONE},
    {"pow powf", REAL | MULTIPLIES, NONE},
    {"malloc calloc realloc free memcpy memmove memset memcmp strcmp strlen strchr strcpy", CALLS_OUT, NONE},
    {"printf fprintf sprintf snprintf puts fputs putchar fputc scanf fscanf cout cerr", CALLS_OUT, NONE},
};

struct name {
  uint32_t hash;
  uint16_t traits, keyword;
};

struct scan {
  char **folders;
  size_t folder_count, bytes, source_bytes, file_count, name_count;
  int depth;
  bool has_loops, has_pipe, gives_up;
  struct {
    dev_t device;
    ino_t inode;
  } files[MOST_FILES];
  struct name names[NAME_SLOTS];
};

struct file {
  struct scan *scan;
  const char *path;
  struct text text;
  struct token token;
  struct name *name; /* the token's, if it is one */
  size_t count, real_until; /* in tokens */
  size_t conditionals;      /* that have ended */
  int includers, functions; /* that are open around this place */
};

/* The tokens up to the last, which `kind` and `name` are. */
struct expression {
  unsigned traits;
  int kind, parentheses, brackets;
  struct name *name;
  bool is_macro, is_value, is_member, awaits_factor, follows_element, has_whole_factor;
};

/* The traits of a statement, and the points of the loops in it. */
struct code {
  unsigned traits;
  size_t points;
  int levels;
  bool has_product;
};

static bool scan_file(struct scan *scan, const char *path, int includers);

/* Two names with one hash share their traits, which is near enough. */
static struct name *name_of(struct scan *scan, const char *start, size_t size) {
  uint32_t hash = 2166136261;
  for (size_t i = 0; i < size; i++) hash = (hash ^ (unsigned char)start[i]) * 16777619;
  hash += !hash;
  size_t slot = hash % NAME_SLOTS;
  while (scan->names[slot].hash && scan->names[slot].hash != hash) slot = (slot + 1) % NAME_SLOTS;
  if (scan->name_count > NAME_SLOTS / 4 * 3)
    scan->gives_up = true;
  else if (!scan->names[slot].hash)
    scan->names[slot].hash = hash, scan->name_count++;
  return &scan->names[slot];
}

static void teach(struct scan *scan, const char *words, unsigned traits, enum keyword keyword) {
  for (size_t size; (size = strcspn(words, " ")); words += size + (words[size] == ' ')) {
    struct name *name = name_of(scan, words, size);
    name->traits = (uint16_t)traits, name->keyword = keyword;
  }
}

static bool is(struct token token, const char *text) {
  return token.size == strlen(text) && !memcmp(token.start, text, token.size);
}

static unsigned traits_of(int kind) {
  switch (kind) {
    case '=': return ASSIGNS;
    case ADD_TO: return ASSIGNS | COMPUTES | STEPS;
    case SCALE: case UPDATE: return ASSIGNS | COMPUTES;
    case STEP: return STEPS;
    case '[': return INDEXES;
    case '+': case '-': case '/': case '^': case '|': case '?': return COMPUTES;
    case REAL_NUMBER: return REAL;
    default: return 0;
  }
}

/* It may give an element of a matrix. A function that a header declares is likely to be another unit's. */
static unsigned traits_of_call(const struct expression *so_far) {
  bool is_foreign = (so_far->name->traits & (DECLARED | DEFINED)) == DECLARED && !so_far->is_member;
  return (is_foreign ? MAY_CALL_OUT : 0) | INDEXES | COMPUTES;
}

static void extend(struct expression *so_far, int kind, struct name *name) {
  unsigned traits = name ? name->traits & OF_CODE : traits_of(kind);
  bool had_assigned = so_far->traits & ASSIGNS;
  bool is_type = name && name->traits & TYPE && so_far->kind != '.';
  bool is_value = name ? !name->keyword && !is_type : kind == REAL_NUMBER || kind == ']';
  if (kind == '(' && so_far->name && so_far->is_value) traits |= traits_of_call(so_far);
  if (kind == '*' || kind == '&') traits |= so_far->is_value || so_far->kind == INTEGER ? COMPUTES : INDEXES;
  bool is_factor = is_value || kind == '(' || kind == '*' || (kind == INTEGER && so_far->follows_element);
  if (so_far->awaits_factor && is_factor) traits |= MULTIPLIES;
  if (kind == '[' && so_far->has_whole_factor) so_far->traits |= so_far->brackets ? 0 : MULTIPLIES;
  so_far->traits |= so_far->brackets ? traits & ~(unsigned)(COMPUTES | MULTIPLIES) : traits;
  /* What came before was the `*` of a declaration. */
  if (kind == '=' && !had_assigned) so_far->traits &= ~(unsigned)MULTIPLIES;
  /* An integer is a factor as in `4 * a[i]` and `(a + b) / 2`, but in a macro that is mostly an index. */
  so_far->follows_element = (so_far->kind == ']' || so_far->kind == ')') && !so_far->is_macro;
  so_far->has_whole_factor = kind == '*' ? so_far->kind == INTEGER : so_far->has_whole_factor && name;
  so_far->awaits_factor = kind == SCALE || ((kind == '*' || kind == '/') && so_far->is_value);
  /* A `)` after a type ends a cast. */
  bool ends_value = so_far->is_value || so_far->kind == INTEGER || so_far->kind == '(';
  so_far->is_value = is_value || ((kind == ')' || kind == STEP) && ends_value);
  so_far->is_member = so_far->kind == '.';
  so_far->parentheses += (kind == '(') - (kind == ')' && so_far->parentheses);
  so_far->brackets += (kind == '[') - (kind == ']' && so_far->brackets);
  so_far->kind = kind, so_far->name = name;
}

/* It may be of a flag that the guard can test, as in `if (verbose) printf(…)`. */
static unsigned under_a_test(unsigned traits) {
  return (traits & ~(unsigned)CALLS_OUT) | (traits & CALLS_OUT ? MAY_CALL_OUT : 0);
}

static void include(struct file *file) {
  struct scan *scan = file->scan;
  struct token first = next_token(&file->text);
  const char *name = first.start + 1, *slash = strrchr(file->path, '/');
  if (first.kind == NAME) scan->gives_up |= name_of(scan, first.start, first.size)->traits & DEFINED;
  if (first.kind != STRING && first.kind != '<') return;
  int size = (int)strcspn(name, "\">\n");
  bool is_found = false;
  for (size_t i = first.kind != STRING; !is_found && i <= scan->folder_count; i++) {
    const char *folder = *name == '/' ? "" : i ? scan->folders[i - 1] : slash ? file->path : ".";
    int length = folder == file->path ? (int)(slash - folder) : (int)strlen(folder);
    char *path;
    if (asprintf(&path, "%.*s/%.*s", length, folder, size, name) < 0) return;
    is_found = scan_file(scan, path, file->includers + 1);
    free(path);
  }
}

static void define(struct file *file) {
  struct token token = next_token(&file->text);
  struct name *macro = name_of(file->scan, token.start, token.size);
  if (*file->text.at == '(')
    while (token.kind && token.kind != ')') token = next_token(&file->text);
  struct expression text = {.is_macro = true};
  while ((token = next_token(&file->text)).kind) {
    struct name *name = token.kind == NAME ? name_of(file->scan, token.start, token.size) : NULL;
    if (!text.kind && name && name->keyword == FOR && !macro->keyword) macro->keyword = FOR;
    extend(&text, token.kind, name);
  }
  /* What bars a loop must be in every definition, since one that checks may have an arm that does not. */
  unsigned traits = under_a_test(text.traits), bars = LEAVES | MAY_CALL_OUT;
  unsigned kept = macro->traits & DEFINED ? macro->traits & traits & bars : traits & bars;
  macro->traits = (uint16_t)(DEFINED | kept | ((macro->traits | traits) & ~bars));
}

static void directive(struct file *file) {
  file->text.is_in_directive = true;
  struct token word = next_token(&file->text);
  if (is(word, "include")) include(file);
  if (is(word, "define")) define(file);
  file->conditionals += is(word, "endif");
  while (next_token(&file->text).kind) continue;
  file->text.is_in_directive = false;
}

static void advance(struct file *file) {
  while ((file->token = next_token(&file->text)).kind == '#') directive(file);
  if (file->scan->gives_up) file->token.kind = END;
  file->name = file->token.kind == NAME ? name_of(file->scan, file->token.start, file->token.size) : NULL;
  file->count++;
  if (file->token.kind == REAL_NUMBER || (file->name && file->name->traits & REAL))
    file->real_until = file->count + NEAR;
}

static enum keyword keyword_of(const struct file *file) { return file->name ? file->name->keyword : NONE; }

static void join(struct code *code, struct code more) {
  code->traits |= more.traits, code->points += more.points;
  code->levels = more.levels > code->levels ? more.levels : code->levels;
  code->has_product |= more.has_product;
}

static struct code statement(struct file *file);

/* From a `{` up to its `}`. */
static struct code block(struct file *file) {
  struct code code = {0};
  for (advance(file); file->token.kind && file->token.kind != '}';) join(&code, statement(file));
  return code;
}

/* A short one may be part of the loop that calls it. */
static unsigned traits_of_function(struct code body, size_t length) {
  if (length > LONGEST_HELPER || body.traits & (CALLS_OUT | MAY_CALL_OUT)) return DEFINED;
  return DEFINED | (body.traits & MULTIPLIES) | (body.has_product ? HOLDS_LOOP : 0);
}

/* A declaration or an expression, to its `;` or the end of its first block. Or else a head, to its `)`. */
static struct code tokens(struct file *file, bool is_head) {
  struct code code = {0};
  struct expression so_far = {0};
  struct name *called = NULL, *declared = NULL;
  bool is_alias = keyword_of(file) == ALIAS, is_template = keyword_of(file) == TEMPLATE;
  for (int kind; (kind = file->token.kind) && kind != '}';) {
    bool is_outermost = !so_far.parentheses && !so_far.brackets;
    if (kind == '{') {
      size_t start = file->count;
      file->functions += !!called;
      struct code body = block(file);
      file->functions -= !!called;
      if (called && !file->functions) called->traits |= traits_of_function(body, file->count - start);
      join(&code, body);
      advance(file);
      if (is_outermost && !is_alias) break;
      continue;
    }
    /* A macro needs no `;` after it. */
    if (is_outermost && keyword_of(file) >= FOR && keyword_of(file) <= IF) break;
    if (kind == '(' && so_far.is_value && !called) called = so_far.name;
    if (kind == ';' && called && file->includers && !file->functions) called->traits |= DECLARED;
    if (kind == ':' && is_head) so_far.traits |= STEPS | INDEXES;
    if (kind == INTEGER && is_head && so_far.kind == '+') so_far.traits |= STEPS;
    if (file->name && is_outermost && !(so_far.traits & ASSIGNS)) declared = file->name;
    if (is_template && file->name && so_far.name && so_far.name->keyword == TYPE_PARAMETER)
      file->name->traits |= REAL;
    is_template &= kind != '>';
    extend(&so_far, kind, file->name);
    advance(file);
    if (is_head ? !so_far.parentheses : kind == ';') break;
  }
  if (is_alias && declared && !declared->keyword) declared->traits |= TYPE | (so_far.traits & REAL);
  /* In a declaration with no value, a `*` makes a pointer. */
  code.traits |= so_far.traits & ~(unsigned)(so_far.traits & (ASSIGNS | LEAVES) ? 0 : MULTIPLIES);
  return code;
}

static struct code head(struct file *file) {
  if (is(file->token, "constexpr")) advance(file);
  return file->token.kind == '(' ? tokens(file, true) : (struct code){0};
}

/* Only an innermost loop earns points. It must go through arrays to its end, and compute something. */
static struct code loop(struct file *file, const struct name *word) {
  size_t start = file->count;
  unsigned traits = word->keyword == DO ? 0 : head(file).traits & (STEPS | INDEXES);
  bool is_endless = file->count - start <= 4;
  size_t conditionals = file->conditionals;
  struct code code = statement(file);
  if (file->conditionals > conditionals) code.traits = under_a_test(code.traits);
  code.traits |= word->traits & OF_CODE; /* a macro's */
  bool is_real = file->count < file->real_until, is_product = code.traits & MULTIPLIES;
  unsigned needed = ASSIGNS | INDEXES | COMPUTES | STEPS;
  unsigned barred = CALLS_OUT | (is_real ? 0 : MAY_CALL_OUT) | (is_real && is_endless ? 0 : LEAVES);
  bool is_plain = word->keyword != DO && !(needed & ~(traits | code.traits)) && !(barred & code.traits);
  if (is_plain && !code.levels)
    code.points = POINTS[is_real][is_product], code.has_product = is_product;
  if (is_plain && (code.levels ? code.levels < 3 : code.traits & HOLDS_LOOP))
    code.points *= NESTED[code.has_product][is_real || code.levels == 2];
  code.levels++;
  return code;
}

static struct code choice(struct file *file) {
  struct code code = {0};
  for (bool has_test = true;; advance(file)) {
    if (has_test) join(&code, head(file));
    join(&code, statement(file));
    if (keyword_of(file) != ELSE) break;
    struct text text = file->text;
    has_test = is(next_token(&text), "if");
    if (has_test) advance(file);
  }
  code.traits = under_a_test(code.traits) | COMPUTES;
  return code;
}

static struct code statement(struct file *file) {
  const struct name *word = file->name;
  enum keyword keyword = keyword_of(file);
  file->scan->gives_up |= ++file->scan->depth > MOST_DEPTH;
  if (keyword >= FOR && keyword <= IF) advance(file);
  struct code code = file->scan->gives_up      ? (file->token.kind = END, (struct code){0})
                     : keyword == IF                   ? choice(file)
                     : keyword >= FOR && keyword <= DO ? loop(file, word)
                                                       : tokens(file, false);
  file->scan->depth--;
  return code;
}

static bool is_new(struct scan *scan, const struct stat *status) {
  for (size_t i = 0; i < scan->file_count; i++)
    if (scan->files[i].inode == status->st_ino && scan->files[i].device == status->st_dev) return false;
  scan->files[scan->file_count].inode = status->st_ino;
  scan->files[scan->file_count++].device = status->st_dev;
  return true;
}

/* With two NULs after it. */
static char *text_of(const char *path, size_t size) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return NULL;
  char *text = calloc(size + 2, 1);
  if (text && read(descriptor, text, size) != (ssize_t)size) free(text), text = NULL;
  close(descriptor);
  return text;
}

/* False if there is no such file. Even to open a pipe would take from the compiler. */
static bool scan_file(struct scan *scan, const char *path, int includers) {
  struct stat status;
  if (stat(path, &status) || S_ISDIR(status.st_mode)) return false;
  if (!S_ISREG(status.st_mode)) return scan->has_pipe = true;
  if (scan->gives_up || !is_new(scan, &status)) return true;
  size_t size = (size_t)status.st_size, points = 0;
  if (!includers) scan->source_bytes = size;
  bool fits = (scan->bytes += size) < MOST_BYTES && scan->file_count < MOST_FILES && scan->depth < MOST_DEPTH;
  char *text = fits ? text_of(path, size) : NULL;
  if (!text) return scan->gives_up = true;
  struct file file = {.scan = scan, .path = path, .text = {text, text + size, false}, .includers = includers};
  scan->depth++;
  /* The arms of an #if may close more braces than they open. */
  do points += block(&file).points;
  while (file.token.kind);
  scan->depth--;
  free(text);
  /* To rewrite a header's loop, the source is compiled again too. */
  size_t tokens = file.count + (includers ? scan->source_bytes / BYTES_PER_TOKEN : 0);
  scan->has_loops |= points * TOKENS_PER_POINT > tokens;
  return true;
}

enum finding scan_source(const char *source, char **folders, size_t folder_count) {
  struct scan *scan = calloc(1, sizeof *scan);
  if (!scan) return WORTH_READING;
  scan->folders = folders, scan->folder_count = folder_count;
  for (size_t i = 0; i < sizeof WORDS / sizeof *WORDS; i++)
    teach(scan, WORDS[i].names, WORDS[i].traits, WORDS[i].keyword);
  bool is_worth_reading = !scan_file(scan, source, 0) || scan->gives_up || scan->has_loops;
  enum finding finding = scan->has_pipe ? PIPED_HEADER : is_worth_reading ? WORTH_READING : FEW_LOOPS;
  free(scan);
  return finding;
}
