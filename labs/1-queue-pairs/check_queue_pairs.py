"""Lab 1 is judged from traces of the student's program, and of Weir's own handshake."""
from typing import Any

from weirlab import Lab, Work, Wrong
from weirlab.verbs import Run

LAB = Lab("Queue pairs", hand_in=["connect.c", "answers.txt"])

ADVICE = {
    "the mask lacks": "A field counts only if its bit is in the mask, and each step has its own set.",
    "ibv_modify_qp": "Which step was refused, and which of its fields could be out of range?",
    "ibv_post_recv": "In which states does a QP take receives?",
    "ibv_post_send": "In which state does a QP take sends?",
    "receiver-not-ready": "A SEND needs a receive at the other end.",
    "not-connected|retry": "Each end must expect what the other will really send, from where it really is.",
}
MESSAGES = ("request", "reply", "confirm", "ack")
LONGEST_SET_UP_NS = 5_000_000


@LAB.part("A prediction is made", points=1)
def predicted(work: Work) -> None:
    work.answers().choice("prediction", ("queued", "error", "dropped"))


@LAB.part("Both QPs reach RTS", points=2)
def reaches_rts(work: Work) -> None:
    work.compile("hello", "main.c", "link.c", "connect.c")
    run = Run(work, "connect", "./hello")
    for rank in 0, 1:
        if not run.find("state", rank=rank, to="RTS"):
            run.must_end_well(ADVICE)
            run.fail(f"Rank {rank}'s QP never reaches RTS.")


def must_greet(run: Run, advice: dict[str, str]) -> None:
    run.must_end_well(advice)
    if not all(run.find("wc", rank=rank, receive=True, status="ok") for rank in (0, 1)):
        run.fail("The program ends before both greetings have crossed the QPs.")


@LAB.part("The greetings cross", points=1, needs=reaches_rts)
def greets(work: Work) -> None:
    run = Run(work, "greet", "./hello")
    ends = [run.find("attributes", rank=rank)[-1] for rank in (0, 1)]
    for rank, (own, peer) in enumerate((ends, ends[::-1])):
        if own["remote_psn"] != peer["psn"]:
            run.fail(f"Rank {rank} expects PSN {own['remote_psn']}, but the first packet sent to it has "
                     f"PSN {peer['psn']}. A QP has two PSNs. Whose packets does each one number?")
    must_greet(run, ADVICE)


@LAB.part("Neither end sends before the other is ready", points=2, needs=greets)
def waits_for_peer(work: Work) -> None:
    prompt = Run(work, "greet", "./hello")
    if prompt.find("post-send")[-1]["t"] > LONGEST_SET_UP_NS:
        prompt.fail("With neither end slow, connecting still takes milliseconds. No sleep is long enough "
                    "for every peer: wait for something that the peer says.")
    for late in 1, 0:
        run = Run(work, "late", f"./hello late {late} 20")
        for rank in 0, 1:
            sent = min((post["t"] for post in run.find("post-send", rank=rank)), default=None)
            needs = {"its QP is in RTR": run.find("state", rank=1 - rank, to="RTR"),
                     "it has posted a receive": run.find("post-receive", rank=1 - rank)}
            for need, records in needs.items():
                if sent is not None and not any(record["t"] <= sent for record in records):
                    run.fail(f"When rank {late} is slow, rank {rank} sends to rank {1 - rank} before {need}. "
                             "Retries may hide that, for a while. What does the sender know of the other "
                             "end when connect_link() returns, and how could it know more?")
        must_greet(run, ADVICE)


@LAB.part("An RDMA READ is served", points=1, needs=greets)
def reads(work: Work) -> None:
    run = Run(work, "read", "./hello read")
    must_greet(run, {"": "The region allows it. A QP has its own say: in what the peer may do, and in how "
                         "many READs may be outstanding in each direction."})
    if not all(run.find("wc", rank=rank, opcode="read", status="ok") for rank in (0, 1)):
        run.fail("The program ends before both READs have completed.")


@LAB.part("It also connects on RoCE", points=1, needs=greets)
def on_roce(work: Work) -> None:
    run = Run(work, "roce", "./hello", "On RoCE", ["roce"])
    if "connected to another GID" in run.output:
        run.fail("On RoCE, the packets reach the peer, which drops them: they come from a GID that it does "
                 "not expect. A port has several. Which did you tell the peer, and which do you send from?")
    must_greet(run, {"": "Ethernet has no LIDs. What else in an address could say where the peer is?"})


def states(work: Work, name: str) -> list[Any]:
    work.weir_json("run", f"{name}.weir", "-o", f"{name}.trace")
    return list(work.weir_json("dump", f"{name}.trace", "--kind", "state,oob-receive"))


def arrival_before(records: list[Any], rank: int, state: str) -> str:
    own = [record for record in records if record["rank"] == rank]
    step = next(n for n, record in enumerate(own) if record.get("to") == state)
    return str([record["type"] for record in own[:step] if record["kind"] == "oob-receive"][-1])


@LAB.part("Weir's handshake is read correctly", points=2)
def handshake(work: Work) -> None:
    answers, first, crossing = work.answers(), states(work, "first"), states(work, "crossing")
    winner = next(record["rank"] for record in crossing if record.get("type") == "reply")
    questions = [
        ("asker_reaches_rtr_on", MESSAGES, arrival_before(first, 1, "RTR"), "first",
         "Find the asker's INIT to RTR. What had just arrived, and what did it bring?"),
        ("asker_sends_on", MESSAGES, arrival_before(first, 1, "connected"), "first",
         "A QP in RTS could send. Find when the first eager message really leaves."),
        ("answerer_may_send_on", MESSAGES, arrival_before(first, 0, "connected"), "first",
         "When does the answerer first know that the asker's QPs can receive?"),
        ("crossing_winner", ("0", "1"), str(winner), "crossing",
         "One rank resets its QPs and answers. The winner is the one whose request is answered."),
    ]
    for key, options, right, trace, hint in questions:
        if answers.choice(key, options) != right:
            work.show(f"{trace}.trace")
            raise Wrong(f"'{key}' is not right. {hint}")
