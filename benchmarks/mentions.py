"""How well does the first mention of an answer stand in for probes? python benchmarks/mentions.py [RUNS PROBES]"""

import sys

import reasonlab as rl


def main(files: list[str]) -> None:
    runs, probes = map(rl.load, files) if files else (rl.example("riddles"), rl.example("riddles_probes"))
    probed = rl.overthinking(probes).dropna(subset="wasted_share").set_index("run_id")
    mentioned = rl.overthinking(runs).set_index("run_id").loc[probed.index].dropna(subset="settled_tokens")
    print(f"{len(probed)} traces, of which {len(mentioned)} state their final answer")
    probed = probed.loc[mentioned.index]
    late_by = (mentioned["settled_tokens"] - probed["settled_tokens"]).dropna()  # of the traces that settled
    early = (mentioned["settled_tokens"] <= probed["unsettled_tokens"])[late_by.index].sum()
    between = len(late_by) - early - (late_by > 0).sum()
    print(f"Of the {len(late_by)} that settled, the mention is between the same two cuts in {between}")
    print(f"It is later in {(late_by > 0).sum()}, and earlier in {early}")
    print(f"Tokens between the two: median {late_by.abs().median():.0f}, most {late_by.abs().max()}")
    shares = (f"{table['wasted_share'].mean():.0%}" for table in (probed, mentioned))
    print("Mean wasted share: {} by probes, {} by mention".format(*shares))


if __name__ == "__main__":
    main(sys.argv[1:])
