"""What a program says about its own build, and about the day on which it runs.

Only those words are taken out of a line, so that a result beside them is still compared.
"""

import re
from datetime import date, timedelta
from functools import lru_cache

_LONGEST_LINE = 4000
_NAMES = r"gcc|g\+\+|gfortran|clang\+\+|clang|flang|llvm|nvcc|gnu"
_VERSION = r"\d+\.\d+\.\d+[\w.~+-]*"
# Short, so that the result in `checksum with clang: 3.14159` is not taken for one.
_SHORT_VERSION = r"(?:(?:[ _-]version[ :=]*|[ -])v?\d\d?(?:\.\d)?(?![\w.]))"
_INSTRUCTIONS = r"s?sse[2-4](?:[._][12])?|avx(?:2|-?512\w*)?|neon|sve2?|x86[-_]64-v[2-4]"
_OPENMP = r"openmp\W+(?:version\W+)?20\d\d(?:0[1-9]|1[0-2])\b"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?:z|[-+]\d\d:?\d\d)?"
_WEEKDAY = r"(?:\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? +)?"

# GCC is a codon too, so its name alone makes no banner.
_ABOUT_THE_BUILD = re.compile(
    r"\bcompil(?:ed|ers?|ation|e[ _-](?:date|time|flags|options))(?![a-z])|\b(?:c|cxx|cpp|f|fc|ld|opt)flags\b"
    r"|\bbuilt:?\s+(?:with|by|using|on|at)\b|\bbuil[dt][ _-]?(?:date|time|flags|options|info|:)"
    rf"|\b[cf]lang\b|\bgfortran\b|(?:{_NAMES})[ _:=(-]+(?:version|{_VERSION})|\((?:{_NAMES})[ -]\d"
    rf"|(?-i:(?<![\w-])-(?:O[0-3sgz]|Ofast|m(?:arch|tune|cpu)=))|\b(?:{_INSTRUCTIONS})\b|{_OPENMP}",
    re.IGNORECASE,
)
_BUILD_WORDS = re.compile(
    rf"{_WEEKDAY}\b{_MONTH} +\d\d?,? +(?:{_CLOCK} +(?:[a-z]{{3,4}} +)?)?\d{{4}}\b"
    rf"|\b\d{{4}}([-/])\d\d\1\d\d(?:t{_CLOCK})?|\b\d\d?:\d\d:\d\d\b"
    rf"|{_OPENMP}|(?<![\w-])(?:--param[ =]\S+|--?(?!inf|nan)[a-z]\S*)"
    rf"|(?:\b(?:debian|ubuntu|apple|homebrew|amd|red hat) +)?"
    rf"(?<![\w/])(?:(?:/[\w.+-]+)*/)?(?:{_NAMES})(?![a-z])"
    rf"(?:(?:-\d\d?)?(?: *\([^()]*\))?(?:[ _-]version)?[ :=-]*v?{_VERSION}(?: +20\d{{6}})?|{_SHORT_VERSION})?"
    rf"|(?<=compiler){_SHORT_VERSION}|\b{_VERSION}(?: +20\d{{6}})?"
    rf"|\((?:\+*\d*[~+][^()]*|\d+\w*ubuntu[^()]*|(?:https?:|debian|ubuntu|red hat|fedora|clang-)[^()]*)\)"
    rf"|\b(?:{_INSTRUCTIONS}|fma)\b",
    re.IGNORECASE,
)
_TIME_OF_DAY = re.compile(rf"(?<![\d:]){_CLOCK}(?![\d:])", re.IGNORECASE)
_SIMULATED = re.compile(r"simulated|(?:simulation|model)[ _](?:date|time)|forecast", re.IGNORECASE)


def is_banner(line: str) -> bool:
    """Whether it has words to take out."""
    return len(line) < _LONGEST_LINE and (
        _has_today(line) or (is_about_the_build(line) and bool(_BUILD_WORDS.search(line)))
    )


def without_banner(line: str, about_the_build: bool) -> str:
    """The other line's word counts too: gcc's version is bare digits, where clang's has its name."""
    if len(line) >= _LONGEST_LINE:
        return line
    if _has_today(line):
        line = _TIME_OF_DAY.sub(" ", _around(date.today()).sub(" ", line))
    if about_the_build:
        line = re.sub(r"[][(),;\"']", " ", _BUILD_WORDS.sub(" ", line))
    return " ".join(line.split())


def is_about_the_build(line: str) -> bool:
    return len(line) < _LONGEST_LINE and bool(_ABOUT_THE_BUILD.search(line))


def _has_today(line: str) -> bool:
    return bool(_around(date.today()).search(line)) and not _SIMULATED.search(line)


@lru_cache(maxsize=1)
def _around(today: date) -> re.Pattern[str]:
    """The usual spellings of these three days, for other time zones and searches that pass midnight."""
    spellings = []
    for each in (today + timedelta(days) for days in (-1, 0, 1)):
        day, month, year = f"0?{each.day}", f"0?{each.month}", each.year
        name = "janfebmaraprmayjunjulaugsepoctnovdec"[3 * each.month - 3 :][:3] + "[a-z]{0,6}"
        spellings += [
            rf"{year}[-/.:]{month}[-/.:]{day}(?:t(?=\d))?",
            rf"(?:{day}[-/.]{month}|{month}/{day})[-/.]{year}|{month}/{day}/{year % 100:02}",
            rf"{name} +{day},? +(?:{_CLOCK} +(?:[a-z]{{3,4}} +)?)?{year}|{day}[ -]{name}[ -]{year}",
        ]
    return re.compile(rf"{_WEEKDAY}(?<![\d.])(?:{'|'.join(spellings)})(?:(?<=t)|(?!\d))", re.IGNORECASE)
