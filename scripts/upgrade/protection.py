"""`second` respects the claims, holds, keys and names that `first` made."""

from .binary import NEW, Binary, same


def check_protected(run: str, key: str, binary: Binary) -> None:
    same([claim["key"] for claim in binary.entry(run)["claims"]], [key])
    binary.refuses(f"stop {run}", naming=key)
    same(binary.json("prune --yes --idle-for 0s")["stopped"], [])


def claims(first: Binary, second: Binary) -> None:
    run = first.start_shell("--claim agent-7")
    check_protected(run, "agent-7", second)
    same(second.json(f"release {run} --as agent-7")["released"], True)
    second.run(f"claim {run} --as laptop --for 1h")
    check_protected(run, "laptop", first)
    second.run(f"stop {run} --as laptop")


def holds(first: Binary, second: Binary) -> None:
    first.run("claim --label app=ide --as restore")
    runs = [binary.start_shell("--label app=ide") for binary in (first, second)]
    # That rewrites the holds, and must lose none.
    second.run("claim --label app=other --as other")
    for run in runs:
        check_protected(run, "restore", second)
        check_protected(run, "restore", first)
    same(second.json("release --label app=ide --as restore")["released"], True)
    same(sorted(first.json("prune --yes --idle-for 0s")["stopped"]), sorted(runs))


def exclusive_keys(first: Binary, second: Binary) -> None:
    start = "start --claim talk-42 --exclusive -- sleep 600"
    holder = first.run(start).strip()
    second.refuses(start, naming=holder)
    first.run(f"stop {holder} --as talk-42")
    heir = second.run(start).strip()
    first.refuses(start, naming=heir)


def names(first: Binary, second: Binary) -> None:
    holder = first.run("start --name web -- sleep 600").strip()
    second.refuses("start --name web -- sleep 600", naming=holder)
    second.finish(125, "run --name web -- true")
    second.run("run --name web --scope other -- true")
    heir = second.run("start --name web --replace -- sleep 600").strip()
    same(first.entry(holder)["state"], "exited")
    first.refuses("start --name web -- sleep 600", naming=heir)


def start_keys(first: Binary, second: Binary) -> None:
    start = "start --key once -- sleep 600"
    run = first.json(start)["id"]
    again = second.json(start)
    same([again["id"], again["created"]], [run, False])
    first.run(f"stop {run}")
    # The released daemon makes an id from the key and its own folder's path, and knows no other.
    again = NEW.json(start)
    same([again["id"], again["created"]], [run, False])
