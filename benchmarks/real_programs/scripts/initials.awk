# How often one initial follows another, and the lengths of the words that end in a doubled letter.
{
    for (field = 2; field <= NF; field++)
        follows[substr($(field - 1), 1, 1) substr($field, 1, 1)]++
    if (match($0, /(aa|ee|ll|oo|ss|tt) /))
        doubled += RSTART
    spread += (length($0) - 64) ^ 2
}
END {
    for (first = 97; first <= 122; first++)
        for (second = 97; second <= 122; second++) {
            pair = sprintf("%c%c", first, second)
            print pair, follows[pair] + 0
        }
    printf "%d %.17g\n", doubled, sqrt(spread / NR)
}
