"""Times the service beside the library, with the same threads in one process, and then overloads it.

python benchmarks/serving.py CORPUS
"""

import argparse
import asyncio
import os
import signal
import statistics
import tempfile
import time
from collections import Counter

import httpx
import psutil
from commands import RAY_SUMM, gigabytes

from ray_summ import Summarizer
from ray_summ.corpora import Corpus
from ray_summ.models import DEFAULT_MODEL

CLIENTS = 8
HELD = 64  # what one replica and its queue take


async def ask(client: httpx.AsyncClient, text: str) -> tuple[httpx.Response, float]:
    started = time.perf_counter()
    answer = await client.post("/v1/summarize", json={"text": text})
    return answer, time.perf_counter() - started


async def with_clients(client: httpx.AsyncClient, texts: list[str]) -> list[str]:
    places = asyncio.Semaphore(CLIENTS)

    async def one(text: str) -> str:
        async with places:
            return (await ask(client, text))[0].json()["summary"]

    return await asyncio.gather(*map(one, texts))


async def measure(options: argparse.Namespace, server: psutil.Popen) -> None:
    texts = [record.text for record in Corpus.open(options.corpus).records(options.documents)]
    unlimited = httpx.Limits(max_connections=None)
    async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{options.port}", timeout=600, limits=unlimited) as client:
        while True:
            try:
                (await client.get("/healthz")).raise_for_status()
                break
            except httpx.HTTPError:
                assert server.poll() is None, "the service did not start"
                await asyncio.sleep(0.2)
        await ask(client, texts[0])
        print(f"from its start to a first summary: {time.time() - server.create_time():.0f} s")
        (summarizer := Summarizer.load(options.model)).summarize(texts[0])
        rates: dict[str, list[float]] = {"library": [], "service": []}
        for _ in range(options.rounds):
            started = time.perf_counter()
            direct = [summary.text for summary in summarizer.summarize_many(texts)]
            rates["library"].append(len(texts) / ((between := time.perf_counter()) - started))
            served = await with_clients(client, texts)
            rates["service"].append(len(texts) / (time.perf_counter() - between))
            print({name: round(own[-1], 2) for name, own in rates.items()})
        library, service = map(statistics.median, rates.values())
        same = sum(map(str.__eq__, direct, served))
        print(f"{library:.2f} and {service:.2f} a second: {service / library:.0%}; {same} of {len(texts)} the same")
        pairs = []
        for text in texts[: options.alone]:
            started = time.perf_counter()
            summarizer.summarize(text)
            pairs.append((time.perf_counter() - started, (await ask(client, text))[1]))
        alone, extra = statistics.median(a for a, _ in pairs), statistics.median(b - a for a, b in pairs)
        print(f"one request: {1000 * alone:.0f} ms directly, and a median of {1000 * extra:.0f} ms more")
        for _ in range(options.overloads):
            before = gigabytes(server)
            answers = await asyncio.gather(*(ask(client, texts[n % len(texts)][:300]) for n in range(10 * HELD)))
            slowest = max(seconds for answer, seconds in answers if not answer.is_success)
            statuses = dict(Counter(answer.status_code for answer, _ in answers))
            print(f"overload: {statuses}, refused within {slowest:.1f} s; {before:.2f} to {gigabytes(server):.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--documents", type=int, default=48)
    parser.add_argument("--alone", type=int, default=15)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--overloads", type=int, default=2)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--port", type=int, default=8765)
    options = parser.parse_args()
    import torch

    torch.set_num_threads(options.threads)
    with tempfile.TemporaryDirectory() as storage:
        given = {"model": options.model, "port": options.port, "threads": options.threads, "storage": storage}
        arguments = [f"--{name}={value}" for name, value in (given | {"max-replicas": 1}).items()]
        server = psutil.Popen([*RAY_SUMM, "serve", *arguments])
        try:
            asyncio.run(measure(options, server))
        finally:
            server.send_signal(signal.SIGINT)
            server.wait()


if __name__ == "__main__":
    main()
