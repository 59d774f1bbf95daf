import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address
from pathlib import Path

import httpx
import psutil
import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from ray_summ import Controls, Summarizer
from ray_summ.records import Record
from ray_summ.serving.guard import Guard, Limits
from ray_summ.serving.online import Stepper
from tests.processes import wait_for
from tests.serving.conftest import QUEUE, is_ready


def post(service, **body):
    return service.client.post("/v1/summarize", json=body)


def test_summaries_are_the_librarys_alone_and_under_load_and_a_bad_request_fails_alone(
    service, talkative, tiny_reranker, dialogues
):
    asked = [{}, {"words": 9}, {"query": "Who?"}, {"max_words": 4}, {"speaker": "Zed"}, {"sentences": 1}] * 4
    jobs = list(zip(dialogues, asked, strict=True))
    summaries = Summarizer.load(talkative, selector=tiny_reranker).summarize_each((t, Controls(**c)) for t, c in jobs)
    expected = [(422, {"error": s.error}) if s.error else (200, s.to_row(7)) for s in summaries]
    for clients in (1, 8):
        with ThreadPoolExecutor(clients) as pool:
            answers = pool.map(lambda job: post(service, id=7, text=job[0], **job[1]), jobs)
            assert [(answer.status_code, answer.json()) for answer in answers] == expected


def test_a_short_request_passes_a_long_one_and_a_cancelled_one_frees_its_place(talkative, dialogues):
    stepper = Stepper(lambda: Summarizer.load(talkative))
    long = stepper.submit(Record(0, " ".join(dialogues)), Controls(max_words=150))
    wait_for(lambda: stepper.summarizer._writer.engine.running)
    assert stepper.submit(Record(0, dialogues[0]), Controls(max_words=1)).result().words == 1
    search = next(iter(stepper.summarizer._writer.engine.running.values())).search
    assert long.cancel()
    wait_for(lambda: not stepper.summarizer._writer.engine)
    assert search.result is None


def test_the_guard_holds_under_a_route_prefix():
    app = Guard(PlainTextResponse("passed"), Limits(b"digest", 100, 100, 1))
    client = TestClient(app, root_path="/summ")
    assert [client.get(f"/summ{path}").status_code for path in ("/v1/models", "/healthz")] == [401, 200]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"text": " "}, 422, "no words"),
        ({}, 422, "either text or turns"),
        ({"text": "Hi.", "words": 0}, 422, "words"),
        ({"text": "Hi.", "words": 3, "sentences": 1}, 422, "give one"),
        ({"text": "Hi.", "word": 3}, 422, "word: Extra"),
        ({"text": "Hi \ud83d"}, 422, "surrogate"),
        ({"turns": [{"speaker": "A", "text": "Hi.", "time": "\ud83d"}]}, 422, "time"),
        ({"text": "Hi.", "model": "facebook/bart-base"}, 404, "choose tiny, extract, lead-3"),
        ({"text": "Hi.", "model": "lead-3", "query": "Who?"}, 422, "takes no query"),
        ({"text": "word " * 500_000}, 413, "exceeds"),
    ],
)
def test_a_mistake_gets_one_line(service, body, status, cause):
    answer = service.client.post(
        "/v1/summarize", content=json.dumps(body), headers={"Content-Type": "application/json"}
    )
    assert (answer.status_code, cause in answer.json()["error"]) == (status, True), answer.text


def test_a_body_of_unstated_length_is_limited_too(service):
    chunks = (b" " * 2**20 for _ in range(3))
    assert service.client.post("/v1/summarize", content=chunks).status_code == 413


@pytest.mark.parametrize("header", [{"Origin": "https://elsewhere.example"}, {"Host": "elsewhere.example"}])
def test_another_sites_page_is_refused(service, header):
    assert service.client.get("/v1/models", headers=header).status_code == 403


def test_turns_keep_their_speakers_and_times(service):
    turns = [{"speaker": "Ann", "text": "Note: lunch?", "time": "9:00"}, {"speaker": "Bo", "text": "Yes."}]
    first, _ = post(service, turns=turns, model="lead-3").json()["evidence"]
    assert first == {"start": 0, "end": 17, "weight": 1, "speaker": "Ann", "time": "9:00"}


def test_the_excess_is_refused_and_the_service_recovers(service, dialogues):
    with ThreadPoolExecutor(10 * QUEUE) as pool:
        answers = list(pool.map(lambda _: post(service, text=" ".join(dialogues), max_words=150), range(10 * QUEUE)))
    assert {answer.status_code for answer in answers} == {200, 429}
    assert all(answer.headers["Retry-After"] for answer in answers if answer.status_code == 429)
    assert post(service, text=dialogues[0]).is_success


def test_clients_that_hang_up_are_dropped_and_counted(service, dialogues):
    body = json.dumps({"text": " ".join(dialogues), "max_words": 150}).encode()
    head = "POST /v1/summarize HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
    clients = [socket.create_connection(("127.0.0.1", service.client.base_url.port)) for _ in range(QUEUE - 1)]
    for client in clients:
        client.sendall(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)
    post(service, text=dialogues[0], model="lead-3")
    post(service, text=dialogues[0], model="extract", query="Who?")
    for client in clients:
        client.close()
    metrics = f"http://127.0.0.1:{service.metrics_port}/metrics"
    token = {"Authorization": f"Bearer {os.environ['RAY_AUTH_TOKEN']}"}
    wait_for(lambda: 'finish_reason="abandoned"' in httpx.get(metrics, headers=token, trust_env=False).text, 60)


def test_nothing_listens_beyond_loopback_and_no_document_is_logged(service):
    post(service, text="Xylophonist Quetzal is off sick.", speaker="Quetzal")
    processes = psutil.Process(service.process.pid).children(recursive=True)
    listening = [c.laddr.ip for p in processes for c in p.net_connections() if c.status == psutil.CONN_LISTEN]
    assert all(ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in listening)
    logs = {file.path for p in processes for file in p.open_files() if "/logs/" in file.path}
    assert logs
    for path in [*logs, service.folder / "log"]:
        with open(path, "rb") as file:
            assert b"Quetzal" not in file.read()


def test_a_killed_replica_is_replaced(service):
    children = psutil.Process(service.process.pid).children(recursive=True)
    [replica] = [
        process
        for process in children
        if "lead-3" in " ".join(process.cmdline()) and "Replica" in " ".join(process.cmdline())
    ]
    replica.kill()
    wait_for(lambda: not is_ready(service.client))
    assert post(service, text="It rained.", model="extract").is_success
    wait_for(lambda: is_ready(service.client))
    assert post(service, text="It rained.", model="lead-3").is_success


def test_no_generated_request_gets_a_server_error(service, tmp_path):
    options = ["--checks=not_a_server_error", "--max-examples=20", "--seed=0", "--suppress-health-check=all"]
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.client.base_url}/openapi.json"]
    done = subprocess.run(
        [*command, *options, "--phases=examples,coverage,fuzzing"], cwd=tmp_path, capture_output=True, text=True
    )
    for batch in service.client.get("/v1/batches").json():
        service.client.delete(f"/v1/batches/{batch['id']}")
    assert done.returncode == 0, done.stdout
