/* Scans sources that are random runs of pieces, and prints how many it would have read. */
#include <stdio.h>
#include <stdlib.h>

#include "launcher.h"

static const char *PIECES[] = {
    "for (i = 0; i < n; i++)", "a[i] *= b[i];", "for", "while", "do", "if", "else", "typedef", "template",
    "class", "double", "x", " ", "\n", "\r\n", "\\", "\\\n", "(", ")", "[", "]", "{", "}", "<", ">", ";", ":",
    "*", "=", "<<", "++", "->", "\"", "'", "R\"", "R\"abcdefghijklmnopq", "/*", "*/", "//", "1.", "0x1p", "1e",
    "1'", "#", "\n#define ", "\n#define x(", "\n#define x for", "\n#include", "\n#include <", "\n#include \"",
    "\n#include \"fuzzed.c\"\n", "\n#include <.>\n", "\n#include \"/dev/null\"\n", "\xff",
};

int main(int count, char **words) {
  int read = 0;
  char *folders[] = {".", "", "absent"};
  srand(18);
  for (int round = 0; count == 2 && round < atoi(words[1]); round++) {
    FILE *file = fopen("fuzzed.c", "w");
    for (int left = rand() % 60; left--;)
      if (rand() % 40)
        fputs(PIECES[(size_t)rand() % (rand() % 4 ? sizeof PIECES / sizeof *PIECES : 2)], file);
      else
        fputc(rand() % 2 ? rand() : 0, file);
    fclose(file);
    read += scan_source("fuzzed.c", folders, 3) == WORTH_READING;
  }
  printf("%d\n", read);
}
