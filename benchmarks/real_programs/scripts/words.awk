# Word frequencies in order of first appearance, and their entropy.
{
    for (field = 1; field <= NF; field++)
        if (!count[$field]++)
            order[++distinct] = $field
    total += NF
    vowel_runs += gsub(/[aeiou]+/, "")
}
END {
    for (place = 1; place <= distinct; place++) {
        share = count[order[place]] / total
        entropy -= share * log(share)
        print order[place], count[order[place]]
    }
    printf "%d %.17g\n", vowel_runs, entropy
}
