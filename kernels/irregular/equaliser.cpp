// A cascade of recursive peaking filters over interleaved eight-channel audio.
#include "../harness.h"

namespace {

constexpr int channels = 8, bands = 5, presets = 60;

// Both polynomials are divided by the denominator's first term; they share the middle one.
struct Peak {
    real b0, b2, a1, a2;

    static Peak design(double cosine, double width, double gain)
    {
        double a0 = 1 + width / gain;
        return {real((1 + width * gain) / a0), real((1 - width * gain) / a0), real(-2 * cosine / a0),
                real((1 - width / gain) / a0)};
    }
};

template <int Channels> class Section {
public:
    explicit Section(const Peak &peak) : peak_(peak) {}

    void process(real *audio, int frames)
    {
        for (int frame = 0; frame < frames; ++frame, audio += Channels) {
            for (int c = 0; c < Channels; ++c) {
                real in = audio[c], out = peak_.b0 * in + first_[c];
                first_[c] = peak_.a1 * (in - out) + second_[c];
                second_[c] = peak_.b2 * in - peak_.a2 * out;
                audio[c] = out;
            }
        }
    }

private:
    Peak peak_;
    real first_[Channels] = {}, second_[Channels] = {};
};

// Solves the filter's difference equation for its input.
void undo(const Peak &peak, double *signal, int frames)
{
    double in1 = 0, in2 = 0, out1 = 0, out2 = 0;
    for (int i = 0; i < frames; ++i) {
        double out = signal[i];
        signal[i] = (out + peak.a1 * (out1 - in1) + peak.a2 * out2 - peak.b2 * in2) / peak.b0;
        in2 = in1, in1 = signal[i];
        out2 = out1, out1 = out;
    }
}

} // namespace

int main(int argc, char **argv)
{
    const int frames = size_argument(argc, argv, 14000, 1000000), samples = frames * channels;
    real *input = ALLOCATE(real, samples), *audio = ALLOCATE(real, samples);
    for (int i = 0; i < samples; ++i)
        input[i] = 2 * random_real() - 1;

    Peak peaks[bands];
    uint64_t sum = 0;
    for (int preset = 0; preset < presets; ++preset) {
        memcpy(audio, input, samples * sizeof *audio);
        for (int band = 0; band < bands; ++band) {
            peaks[band] = Peak::design(0.75 - 0.375 * band, 0.25, 0.75 + random_real() / 2);
            Section<channels>(peaks[band]).process(audio, frames);
        }
        sum = checksum(sum, audio + samples - channels, channels * sizeof *audio);
    }

    double *restored = ALLOCATE(double, frames);
    for (int c = 0; c < channels; c += channels - 1) {
        for (int i = 0; i < frames; ++i)
            restored[i] = audio[i * channels + c];
        for (const Peak &peak : peaks)
            undo(peak, restored, frames);
        for (int i = 0; i < frames; ++i)
            check_close(restored[i], input[i * channels + c], 256 * REAL_EPSILON, "undoing restores it");
    }
    print_checksum(checksum(sum, audio, samples * sizeof *audio));
    free(input);
    free(audio);
    free(restored);
    return 0;
}
