"""The functions of an x86-64 ELF object, in a form that does not depend on where code and data lie."""

import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

_LINE = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t([^\t\n]+)(.*)$", re.MULTILINE)
_RELOCATION = re.compile(r"([0-9a-f]+): (R_\w+)\s+(\S+?)([+-]0x[0-9a-f]+)?(?=\s|$)")
# An address that the assembler resolved: a branch's, or in a comment, that of an operand relative to %rip.
_ADDRESS = re.compile(r"\s+(?:# )?([0-9a-f]+) <.*>$")
_DISPLACEMENT = re.compile(r"-?0x[0-9a-f]+(?=\(%rip\))")
_PADDING = re.compile(r"(?:(?:data16|cs) )*(?:nop|xchg +%ax,%ax)")
_BRANCH = re.compile(r"\b(?:call|j[a-z]+)\b")
_RELATIVE = re.compile("PC|PLT|GOTTPOFF|TLSGD|TLSLD")
# Compilers number local names in the order in which they meet them.
_SERIAL_NUMBER = re.compile(r"\.\d+")


@dataclass(frozen=True)
class _Target:
    """What an operand refers to.

    An address like `array - 8` lies outside its object, so every symbol of its section is a place, with the
    distance from it.
    """

    places: frozenset[tuple[str, int]] = frozenset()
    constant: bytes = b""  # gcc may take a small constant from the start of a larger one.

    def matches(self, other: "_Target") -> bool:
        if self.constant and other.constant:
            return self.constant.startswith(other.constant) or other.constant.startswith(self.constant)
        return not self.places.isdisjoint(other.places)


@dataclass(frozen=True)
class Function:
    instructions: list[tuple[str, list[_Target]]]
    calls: set[str]
    is_exported: bool

    def first_difference(self, other: "Function") -> str | None:
        pairs = list(enumerate(zip(self.instructions, other.instructions, strict=False), 1))
        for number, ((text, _), (other_text, _)) in pairs:
            if text != other_text:
                return f"instruction {number}, `{text}`, became `{other_text}`"
        for number, ((text, targets), (_, others)) in pairs:
            if len(targets) != len(others) or not all(map(_Target.matches, targets, others)):
                return f"instruction {number}, `{text}`, refers to something else"
        return None if len(self.instructions) == len(other.instructions) else "its length differs"


@dataclass(frozen=True)
class _Symbol:
    name: str
    section: str
    start: int
    end: int
    is_function: bool
    is_exported: bool  # and not weak, as an inline function is


def source_name(symbol: str) -> str:
    """Of the function that a clone or part, such as `solve.constprop.0` or `solve.cold`, was made from."""
    return symbol.partition(".")[0]


def functions_in(path: Path) -> dict[str, Function]:
    return _Object(path).functions()


class _Object:
    def __init__(self, path: Path) -> None:
        self._symbols: dict[str, list[_Symbol]] = defaultdict(list)  # by section
        self._local_places: dict[str, tuple[str, int]] = {}  # of sections and labels
        self._constants: dict[str, tuple[bytes, int]] = {}  # each pool, and its entries' size; 0 for strings
        # For an address in code: the function and its aliases, each with the number of the instruction.
        self._owners: dict[tuple[str, int], list[tuple[str, int]]] = defaultdict(list)
        with path.open("rb") as file:
            self._read_tables(ELFFile(file))
        listing = subprocess.check_output(["objdump", "-drwz", path], text=True, errors="replace")
        parts = (part.partition(":\n") for part in listing.split("Disassembly of section ")[1:])
        self._lines: dict[str, list[tuple[int, int, str, str]]] = defaultdict(list)
        for section, _, text in parts:
            for start, code, instruction, relocations in _LINE.findall(text):
                if not _PADDING.match(instruction):
                    span = int(start, 16), int(start, 16) + len(code.split())
                    self._lines[section].append((*span, " ".join(instruction.split()), relocations))

    def _read_tables(self, elf: ELFFile) -> None:
        sections = list(elf.iter_sections())
        for section in sections:
            self._local_places[section.name] = section.name, 0
            if section["sh_flags"] & SH_FLAGS.SHF_MERGE and section["sh_flags"] & SH_FLAGS.SHF_ALLOC:
                is_text = section["sh_flags"] & SH_FLAGS.SHF_STRINGS
                self._constants[section.name] = section.data(), 0 if is_text else section["sh_entsize"]
        tables = (each for each in sections if isinstance(each, SymbolTableSection))
        for symbol in (symbol for table in tables for symbol in table.iter_symbols()):
            if not (symbol.name and isinstance(symbol["st_shndx"], int)):
                continue
            place, start, info = sections[symbol["st_shndx"]].name, symbol["st_value"], symbol["st_info"]
            if info["bind"] == "STB_LOCAL":
                self._local_places[symbol.name] = place, start
            if symbol["st_size"]:
                kinds = info["type"] == "STT_FUNC", info["bind"] == "STB_GLOBAL"
                self._symbols[place].append(
                    _Symbol(symbol.name, place, start, start + symbol["st_size"], *kinds)
                )

    def functions(self) -> dict[str, Function]:
        symbols = [each for section in self._symbols.values() for each in section if each.is_function]
        bodies = {
            each: [line for line in self._lines[each.section] if each.start <= line[0] < each.end]
            for each in symbols
        }
        for symbol, lines in bodies.items():
            reached = symbol.start
            for index, (start, end, _, _) in enumerate(lines):
                for address in range(reached, start + 1):  # A branch may lead into padding.
                    self._owners[symbol.section, address].append((symbol.name, index))
                reached = end
        return {symbol.name: self._function(symbol, lines) for symbol, lines in bodies.items()}

    def _function(self, symbol: _Symbol, lines: list[tuple[int, int, str, str]]) -> Function:
        instructions, calls = [], set[str]()
        for _, end, text, relocations in lines:
            targets = list(self._relocated(relocations, end))
            if address := _ADDRESS.search(text):
                text = _DISPLACEMENT.sub("", text[: address.start()])
                targets = targets or [self._target(symbol.section, int(address[1], 16))]
            if _BRANCH.search(text):
                calls.update(name for target in targets for name, distance in target.places if not distance)
            instructions.append((text, targets))
        return Function(instructions, calls, symbol.is_exported)

    def _relocated(self, relocations: str, end: int) -> Iterator[_Target]:
        for at, kind, name, addend in _RELOCATION.findall(relocations):
            distance = int(addend or "0", 16) + (end - int(at, 16) if _RELATIVE.search(kind) else 0)
            if name in self._local_places:
                section, start = self._local_places[name]
                yield self._target(section, start + distance)
            else:
                yield _Target(frozenset({(name, distance)}))

    def _target(self, section: str, address: int) -> _Target:
        if owners := self._owners.get((section, address)):
            return _Target(frozenset((_SERIAL_NUMBER.sub("", name), index) for name, index in owners))
        data, size = self._constants.get(section, (b"", 0))
        if 0 <= address < len(data):
            end = address - address % size + size if size else data.find(0, address) + 1
            return _Target(constant=data[address:end])
        symbols = self._symbols.get(section, [])
        places = {(_SERIAL_NUMBER.sub("", each.name), address - each.start) for each in symbols}
        if not any(each.start <= address < each.end for each in symbols):
            places.add(("something unnamed, such as a jump table", 1))
        return _Target(frozenset(places))
