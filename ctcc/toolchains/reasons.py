"""Why ctcc steps aside. These are strings, not an enum, to spare the compile path an import."""


class Reason:
    DISABLED = "disabled"
    NESTED = "nested"
    NO_SOURCE = "no-source"
    NO_CODE = "no-code-generated"
    OTHER_LANGUAGE = "other-language"
    OTHER_GRAMMAR = "other-grammar"
    UNREADABLE_ARGUMENTS = "unreadable-arguments"
    STREAM = "stream"
    DEBUG_BUILD = "debug-build"
    SIZE_BUILD = "size-build"
    INSTRUMENTED = "instrumented"
    FREESTANDING = "freestanding"
    PRECOMPILED = "precompiled-header"
    PROBE = "configure-probe"
    OPTED_OUT = "opted-out"
    BAD_SETTINGS = "bad-settings"
    UNKNOWN_COMPILER = "unknown-compiler"
    UNKNOWN_PLATFORM = "unknown-platform"
    PREPROCESSING_FAILED = "preprocessing-failed"
    LOOSE_MATH = "loose-math"
    LINK_TIME = "link-time-optimisation"
    OWN_OPTIMISATION = "own-optimisation"
    NOTHING_TO_ADD = "nothing-to-add"
    REFUSED = "flags-refused"
    INTERNAL_ERROR = "internal-error"


MEANINGS = {
    Reason.DISABLED: "CTCC_DISABLE is set",
    Reason.NESTED: "another ctcc has already handled this command",
    Reason.NO_SOURCE: "there is no C, C++ or CUDA source: a link, or a question to the compiler",
    Reason.NO_CODE: "the command preprocesses, checks or reports, and generates no code",
    Reason.OTHER_LANGUAGE: "a source is in a language that ctcc does not tune",
    Reason.OTHER_GRAMMAR: "the command uses the compiler's internal or alternative options",
    Reason.UNREADABLE_ARGUMENTS: "an options file is unreadable or cyclic, or an option lacks its operand",
    Reason.STREAM: "the command reads or writes a stream, or its source is not a regular file",
    Reason.DEBUG_BUILD: "the command asks for debugging (-O0, -Og, or -g with no -O)",
    Reason.SIZE_BUILD: "the command asks for small code (-Os or -Oz)",
    Reason.INSTRUMENTED: "the command uses sanitizers, coverage or profiling",
    Reason.FREESTANDING: "the code runs without the C library, which optimised code may call",
    Reason.PRECOMPILED: "a precompiled header or module needs the same flags as its users",
    Reason.PROBE: "a build system is testing the compiler",
    Reason.OPTED_OUT: "ctcc.toml excludes this source",
    Reason.BAD_SETTINGS: "ctcc.toml, ctcc.lock or a CTCC_ variable has a mistake",
    Reason.UNKNOWN_COMPILER: "the compiler is not gcc, clang or nvcc, or will not say what is in force",
    Reason.UNKNOWN_PLATFORM: "the target is not Linux on x86-64 or ARM64",
    Reason.PREPROCESSING_FAILED: "the source does not preprocess",
    Reason.LOOSE_MATH: "under the command's floating-point options, any added flag could change results",
    Reason.LINK_TIME: "with -flto, code is generated at the link, too late to take added flags back",
    Reason.OWN_OPTIMISATION: "the source tests or sets its own optimisation, so added flags could change it",
    Reason.NOTHING_TO_ADD: "the command already has all that ctcc would add",
    Reason.REFUSED: "the compile failed, by your error or ctcc's change, so the original command ran",
    Reason.INTERNAL_ERROR: "ctcc's own code failed; `ctcc --explain` on the command shows how",
}
