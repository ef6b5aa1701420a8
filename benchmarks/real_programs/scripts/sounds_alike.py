"""Fail unless a decoded WAV file has the length and nearly the waveform of the original."""

import statistics
import sys
import wave


def samples(path: str) -> list[int]:
    with wave.open(path) as sound:
        return list(memoryview(sound.readframes(sound.getnframes())).cast("h"))


if __name__ == "__main__":
    correlation = statistics.correlation(samples(sys.argv[1]), samples(sys.argv[2]))
    print(f"correlation {correlation:.5f}")
    sys.exit(correlation < 0.99)
