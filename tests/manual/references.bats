#!/usr/bin/env bats
bats_require_minimum_version 1.5.0

check=$BATS_TEST_DIRNAME/references.py

@test "every link, command and option in the manual exists" {
    shopt -s globstar
    "$check" "$WEIRTEST_SOURCE"/README.md "$WEIRTEST_SOURCE"/docs/**/*.md
}

@test "the README leads to every page" {
    for page in "$WEIRTEST_SOURCE"/docs/*.md; do
        grep -qF "(docs/${page##*/}" "$WEIRTEST_SOURCE/README.md" || { echo "$page"; false; }
    done
}

@test "a wrong link, command or option is found" {
    cd "$BATS_TEST_TMPDIR"
    cat >page.md <<'END'
# A page
[Here](#a-page), [there](#elsewhere), [gone](gone.md) and `weir rnu`.
```sh
sudo weir softroce --host -- weir run flood --nick verbs
```
END
    run -1 "$check" page.md
    diff - <(echo "$output") <<'END'
page.md: the link to #elsewhere leads nowhere
page.md: the link to gone.md leads nowhere
page.md: 'weir run' has no --nick
page.md: there is no 'weir rnu'
END
}
