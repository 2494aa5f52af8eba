# Turns one command's --help, as GLib or Python's argparse lays it out, into a man page in the file
# `page`. Prints "NAME PURPOSE" for each command that the help lists. Also takes name, purpose,
# version and date.

function put(text) { print text >page }

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/…/, "...", text)
    gsub(/-/, "\\-", text)
    return text ~ /^[.']/ ? "\\&" text : text
}

function section(title) {
    if (title != current)
        put(".SH " title)
    current = title
    gap = in_list = 0
}

# "  --seed=N   Decide ..." is a term and its meaning; an example or a bare name has no meaning.
function item(line,    term, meaning) {
    sub(/^ +/, "", line)
    term = line
    if (match(line, /  +/)) {
        term = substr(line, 1, RSTART - 1)
        meaning = substr(line, RSTART + RLENGTH)
    }
    if (current == "COMMANDS") {
        print term, meaning
        related[++related_count] = name "-" term
    }
    if (meaning == "" && current == "DESCRIPTION") {
        put((in_list ? ".br" : ".IP \"\" 4") "\n\\fB" roff(term) "\\fR")
    } else {
        term = roff(term)
        sub(/=| [A-Z]/, "\\fI&", term)
        sub(/\\fI=/, "=\\fI", term)
        put(".TP\n\\fB" term "\\fR" (meaning == "" ? "" : "\n" roff(meaning)))
    }
    gap = 0
    in_list = 1
}

BEGIN {
    put(".TH " toupper(name) " 1 " date " \"" version "\" \"Weir Manual\"")
    section("NAME")
    put(roff(name) " \\- " roff(tolower(substr(purpose, 1, 1)) substr(purpose, 2)))
    parent = name
    if (sub(/-[a-z]+$/, "", parent))
        related[++related_count] = parent
}

sub(/^[Uu]sage: */, "") {
    section("SYNOPSIS")
    if ($0 == "")
        next
}
current == "SYNOPSIS" {
    sub(/^ +/, "")
    if ($0 == "")
        section("DESCRIPTION")
    else
        put(roff($0))
    next
}
/^([A-Za-z]+ Options|options|optional arguments):$/ { section("OPTIONS"); next }
/^positional arguments:$/ { operands_next = 1; next }
operands_next {
    operands_next = 0
    section($1 == "COMMAND" ? "COMMANDS" : "OPERANDS")
    if ($1 == "COMMAND")
        next
}
name == "weir" && /^  / { section("COMMANDS") }
sub(/^Exit status: /, "") { section("EXIT STATUS") }
$0 == "" { gap = 1; next }
sub(/^        +/, "") { put(roff($0)); next } # The meaning of a term that filled its own line.
/^  / { item($0); next }
{
    put((gap || in_list ? ".PP\n" : "") roff($0))
    gap = in_list = 0
}

END {
    if (name == "weir") {
        section("ENVIRONMENT")
        put(".TP\n.BI WEIR_ KEY\nGives a setting its value, as in \\fBWEIR_CREDITS=4\\fR.")
        put("\\fBweir info\\fR lists the settings.")
    }
    section("SEE ALSO")
    for (i = 1; i <= related_count; i++)
        put(".BR " roff(related[i]) " (1)" (i < related_count ? "," : ""))
    put(".PP\nThe whole manual begins at \\fIshare/doc/weir/README.md\\fR,")
    put("under the prefix that Weir is installed in.")
}
