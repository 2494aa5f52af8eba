# examples/credits. docs/walkthrough.md, which debugs it, is a test of its own.
load ../support/launch
load ../support/doctor

@test "the example is right by default, and each of its bugs is explained" {
    diagnoses <<END
verbs_credits --jobs 500; ok;
$(credit_bugs)
verbs_credits --bug credit-as-slot; failed; send queue is full.*a buffer at the peer and not for a send slot
END
    run -2 verbs_credits --bug none-such
    says "bugs: leak"
}

@test "a leak is traced to its record after 1,000 wraps of a flight trace" {
    run -1 weir exec --stall 500ms --set trace_tail=4k -o run.trace -- \
        verbs_credits --bug leak --jobs 20000 --cancel-every 5000
    [[ $output =~ The\ loss\ is\ here[^[]*\[rank\ 0\ #([0-9]+) ]]
    # The tail holds 64 records, and a record takes at most two numbers. The second leak is the
    # last spend, so one at the middle of the run is the first.
    weir dump --json --rank 0 run.trace | jq -es --argjson cited "${BASH_REMATCH[1]}" '
        (map(.seq) | max) as $last | length < 200 and $last - $cited > 1000 * 64 * 2 and
        ($cited / $last | . > 0.45 and . < 0.55) and
        any(.seq == $cited and .ledger == "credits" and .why == "send" and .delta == -1)'
}
