"""Lab 7. main.c checks every message; this counts what crossed the wire, and searches with faults."""
from weirlab import Lab, Work
from weirlab.verbs import Run, search

LAB = Lab("Write your own credit protocol", hand_in=["channel.c", "answers.txt"])

# How many messages each workload in main.c sends, from rank 0 and from rank 1.
MESSAGES = {"ping-pong": (16, 16), "one-way": (16, 0), "lagging": (16, 0), "both-ways": (16, 16),
            "swap": (12, 12)}
# main.c idles for 40 ms before it closes the link.
SILENCE_NS = 20_000_000
SEARCHED = "./chat both-ways one-way swap"
RUNS = 24

ADVICE = {
    "not written yet": "Start with channel_send().",
    "still unread": "A reader that stops must stop the sender. When is a credit owed?",
    "receiver-not-ready": "Something was sent with no receive to land in. Count every kind of message "
                          "that can be on its way at once, and what reserves a buffer for each.",
    "send queue is full": "A credit stands for the peer's buffer. What stands for a place in your own "
                          "send queue, and when is that free again?",
    "ibv_post_send": "ENOMEM from ibv_post_send() means 'not now', and nothing was sent. Is every count as "
                     "it was before, and does anything try again?",
    "wrong bytes|in the place of": "Who owns a buffer between its post and its completion?",
    "credit-leaked": "Your own marks do not add up. Look at the record that the doctor cites.",
    "(?i)wait|poll|credit-withheld|grant-blocked":
        "Where is each credit now, and what would make its holder send it? Is every count as it was "
        "before, when a post has been refused?",
}


def play(work: Work, workload: str, if_it_hangs: str = "") -> Run:
    run = Run(work, workload, f"./chat {workload}")
    run.must_end_well({"": if_it_hangs} if if_it_hangs and run.verdict["stalled"] else ADVICE)
    for rank, count in enumerate(MESSAGES[workload]):
        if sum(wc["length"] for wc in run.find("wc", rank=1 - rank, receive=True)) < 32 * count:
            run.fail(f"In {workload}, rank {rank}'s {count} messages did not all cross the QP as SENDs.")
    if any(record["rnr_retry"] for record in run.find("attributes")):
        run.fail("rnr_retry must stay 0. Retries are what credits replace.")
    return run


def extra_posts(run: Run, workload: str) -> int:
    return len(run.find("post-send")) - sum(MESSAGES[workload])


@LAB.part("A prediction is made", points=1)
def predicted(work: Work) -> None:
    work.answers().choice("prediction", (*MESSAGES, "none"))


@LAB.part("Messages cross, one at a time", points=1)
def crosses(work: Work) -> None:
    work.compile("chat", "main.c", "link.c", "channel.c")
    play(work, "ping-pong")


@LAB.part("A slow reader slows the sender", points=1, needs=crosses)
def one_way(work: Work) -> None:
    play(work, "one-way")


@LAB.part("Both ends can flood, and a sender can always get 3 ahead", points=2, needs=one_way)
def both_ways(work: Work) -> None:
    play(work, "both-ways")
    play(work, "swap")
    play(work, "lagging", "The reader waits for the sender to get 3 ahead. How many credits can be left "
                          "owing, and how many does the sender have then?")


@LAB.part("It is thrifty, and falls silent", points=1, needs=one_way)
def thrifty(work: Work) -> None:
    limits = [("one-way", 8, "How many credits can one credit message return?"),
              ("ping-pong", 2, "A message is going the other way anyhow. What could it carry?")]
    for workload, most, hint in limits:
        run = play(work, workload)
        if run.find("post-send")[-1]["t"] > run.records[-1]["t"] - SILENCE_NS:
            run.fail(f"After {workload} has ended, the two ends go on sending. What makes a credit message "
                     "due, and can one credit message do that?")
        if (extra := extra_posts(run, workload)) > most:
            run.fail(f"{workload} takes {extra} credit messages, and may take {most}. {hint}")


@LAB.part("It survives any order of events", points=2, needs=both_ways)
def any_order(work: Work) -> None:
    for rank in 0, 1:
        run = Run(work, "slow", SEARCHED, f"When rank {rank} is slow", [f"fault slow rank={rank} by=1ms"])
        run.must_end_well(ADVICE)
    search(work, SEARCHED, RUNS, [], ADVICE)


@LAB.part("It survives refused posts and lost packets", points=2, needs=any_order)
def faults(work: Work) -> None:
    search(work, SEARCHED, RUNS, ["no-buffer rate=0.2", "drop rate=0.02"], ADVICE)
