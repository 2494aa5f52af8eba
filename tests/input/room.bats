load ../support/launch

@test "a simulation that no machine could hold is refused before it starts" {
    scenario "ranks 4096" "set credits=8192" "rank all: connect others"
    run -3 prlimit --cpu=5 weir run s.weir
    says "GiB of memory, and there is"
    [[ ! -e run.trace ]]
}
