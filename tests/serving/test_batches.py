import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from ray_summ import Summarizer, UserError
from ray_summ.serving.run import serve
from tests.processes import free_port, wait_for
from tests.serving.conftest import started

KEY = "a secret that is long enough"


def ended(client, batch):
    return wait_for(lambda: (now := client.get(f"/v1/batches/{batch['id']}").json())["expires_at"] and now)


def results(client, batch):
    return list(map(json.loads, client.get(f"/v1/batches/{batch['id']}/results").text.splitlines()))


def test_inline_documents_keep_their_ids_and_controls_and_can_be_deleted(service, talkative, dialogues):
    documents = [{"id": "a", "text": dialogues[0]}, {"id": "b", "text": dialogues[1], "words": 3}, {"text": " "}]
    batch = service.client.post("/v1/batches", json={"documents": documents, "max_words": 8}).json()
    assert service.client.get(f"/v1/batches/{batch['id']}/results").status_code == 409
    assert ended(service.client, batch).items() >= {"state": "finished", "rows_done": 3, "errors": {"empty": 1}}.items()
    summarizer = Summarizer.load(talkative)
    expected = [summarizer.summarize(dialogues[0], max_words=8), summarizer.summarize(dialogues[1], words=3)]
    assert results(service.client, batch)[:2] == [s.to_row(name, False) for s, name in zip(expected, "ab", strict=True)]
    assert service.client.delete(f"/v1/batches/{batch['id']}").status_code == 204
    assert service.client.get(f"/v1/batches/{batch['id']}").status_code == 404
    assert not (service.folder / "batches" / batch["id"]).exists()


def test_uploaded_messages_are_grouped_while_the_replicas_hold_every_cpu(service):
    upload = {"file": ("rows.csv", b"chat,at,by,text\n7,2,Bo,Yes.\n7,1,Ann,Lunch?\n")}
    fields = {"model": "lead-3", "group_by": "chat", "order_by": "at", "speaker_column": "by"}
    batch = ended(service.client, service.client.post("/v1/batches", files=upload, data=fields).json())
    assert [row["summary"] for row in results(service.client, batch)] == ["Ann: Lunch?\nBo: Yes."]


def test_an_unusable_upload_fails_without_naming_the_servers_folders(service):
    upload = {"file": ("../../rows.csv", b"story\nIt rained.\n")}
    failed = ended(service.client, service.client.post("/v1/batches", files=upload, data={"model": "lead-3"}).json())
    assert (failed["state"], failed["error"].split()[:3]) == ("failed", ["input.csv", "has", "no"])
    assert service.client.post("/v1/batches", files={"file": ("rows.exe", b"")}).status_code == 422


def test_a_running_batch_can_be_cancelled_and_keeps_what_it_wrote(service):
    upload = {"file": ("rows.csv", b"text\n" + b"It rained. It poured.\n" * 60_000)}
    batch = service.client.post("/v1/batches", files=upload, data={"model": "extract"}).json()
    wait_for(lambda: service.client.get(f"/v1/batches/{batch['id']}").json()["rows_done"])
    assert service.client.post("/v1/summarize", json={"text": "It rained all day."}).is_success
    assert service.client.post(f"/v1/batches/{batch['id']}/cancel").json()["state"] == "cancelled"
    assert 0 < len(results(service.client, batch)) < 60_000


def test_listening_beyond_loopback_needs_a_key():
    with pytest.raises(UserError, match="set RAY_SUMM_API_KEY"):
        serve(host="0.0.0.0", port=free_port())


def test_an_interrupt_finishes_requests_leaves_no_process_and_the_batch_goes_on(tmp_path, talkative, dialogues):
    arguments = ["--model", "lead-3", "--selector", "none", "--keep-hours", 3 / 3600]
    with started(tmp_path, *arguments, "--model", f"tiny={talkative}", RAY_SUMM_API_KEY=KEY) as service:
        client = service.client
        assert client.get("/v1/models", headers={"Authorization": "Bearer wrong"}).status_code == 401
        client.headers["Authorization"] = f"Bearer {KEY}"
        upload = {"file": ("rows.csv", b"text\n" + b"It rained.\n" * 60_000)}
        batch = client.post("/v1/batches", files=upload).json()
        wait_for(lambda: client.get(f"/v1/batches/{batch['id']}").json()["rows_done"])
        processes = psutil.Process(service.process.pid).children(recursive=True)
        body = {"text": " ".join(dialogues), "max_words": 150, "model": "tiny"}
        with ThreadPoolExecutor(30) as pool:
            answers = [pool.submit(client.post, "/v1/summarize", json=body) for _ in range(30)]
            wait_for(lambda: any(answer.done() for answer in answers))
            os.killpg(service.process.pid, signal.SIGINT)  # as a terminal does
            assert not all(answer.done() for answer in answers)
        assert {answer.result().status_code for answer in answers} == {200}
        assert service.process.wait(120) == 0
        wait_for(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes), 20)
    assert not (tmp_path / "batches" / batch["id"] / "output" / "_SUCCESS").exists()
    with started(tmp_path, *arguments) as service:
        assert ended(service.client, batch)["state"] == "finished"
        assert [row["id"] for row in results(service.client, batch)] == list(range(60_000))
        wait_for(lambda: not any((tmp_path / "batches").iterdir()))  # it expires
