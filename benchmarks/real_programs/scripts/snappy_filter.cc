// Compresses standard input to standard output; snappy ships no program that does.
#include <iostream>
#include <iterator>
#include <string>

#include "snappy.h"

int main() {
  const std::string text(std::istreambuf_iterator<char>(std::cin), {});
  std::string compressed;
  snappy::Compress(text.data(), text.size(), &compressed);
  std::cout << compressed;
}
