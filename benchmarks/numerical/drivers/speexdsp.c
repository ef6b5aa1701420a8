/* SIZE seconds of a call: cancels an echo, removes noise, and resamples from 16 to 44.1 kHz. */
#include <speex/speex_echo.h>
#include <speex/speex_preprocess.h>
#include <speex/speex_resampler.h>

#include "workload.h"

enum { RATE = 16000, FRAME = 160, TAIL = 3200, DELAY = 700, OUTPUT_RATE = 44100 };

int main(int argc, char **argv) {
    int frames = start_workload(argc, argv) * (RATE / FRAME), rate = RATE;
    SpeexEchoState *echo = speex_echo_state_init(FRAME, TAIL);
    SpeexPreprocessState *filter = speex_preprocess_state_init(FRAME, RATE);
    SpeexResamplerState *resampler =
        speex_resampler_init(1, RATE, OUTPUT_RATE, SPEEX_RESAMPLER_QUALITY_DESKTOP, NULL);
    speex_echo_ctl(echo, SPEEX_ECHO_SET_SAMPLING_RATE, &rate);
    speex_preprocess_ctl(filter, SPEEX_PREPROCESS_SET_ECHO_STATE, echo);

    spx_int16_t room[DELAY] = {0}, speaker[FRAME], microphone[FRAME], clean[FRAME], output[3 * FRAME];
    double voice = 0;
    for (int frame = 0; frame < frames; frame++) {
        int near_loudness = frame % 300 < 100 ? 2000 : 50;
        for (int i = 0; i < FRAME; i++) {
            spx_int16_t *delayed = &room[(frame * FRAME + i) % DELAY];
            voice = 0.875 * voice + 2000 * uniform();
            microphone[i] = *delayed / 2 + near_loudness * uniform();
            speaker[i] = *delayed = voice;
        }
        speex_echo_cancellation(echo, microphone, speaker, clean);
        speex_preprocess_run(filter, clean);
        spx_uint32_t taken = FRAME, made = 3 * FRAME;
        speex_resampler_process_int(resampler, 0, clean, &taken, output, &made);
        add_to_digest(output, made * sizeof *output);
    }
    print_digest("sound");
    return 0;
}
