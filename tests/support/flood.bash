# shows_the_protocol TRACE: both ranks set up QPs and wrote to a ring, and credit messages went.
shows_the_protocol() {
    weir dump --json "$1" | jq -es 'group_by(.rank) | length == 2 and all(
        ([.[] | select(.machine == "qp" and .to != "RESET") | .to] | unique == ["INIT", "RTR", "RTS"]) and
        any(.machine == "endpoint" and .to == "connected") and
        any(.kind == "post" and .path == "ring")) and
        any(.[][]; .kind == "post" and .type == "credit")'
}
