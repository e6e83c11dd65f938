import re

import pytest

from tests.support.programs import wait_for
from tests.support.projects import scorewatch
from tests.support.service import serving

TOKENS = """
[tokens.dashboard]
token = "read-token"
[tokens.trainer]
token = "job-token"
rights = "job"
"""
MODEL = """
[models.churn]
id = "id"
reference.file = "absent.csv"
predictions = { file = "absent.csv", run = "run" }
"""


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    (folder / "scorewatch.toml").write_text(MODEL + TOKENS)
    with serving(folder, SCOREWATCH_TOKEN="full-token") as service:
        service.folder = folder
        yield service


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    (folder / "scorewatch.toml").write_text(MODEL)
    with serving(folder) as service:
        yield service


def test_with_tokens_everything_but_the_health_checks_needs_one(guarded):
    paths = guarded.get("/openapi.json", headers=bearer("read-token")).json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    routes += [("get", page) for page in ("/", "/alerts", "/runbooks/bad-data", "/models/churn", "/openapi.json")]
    answers = {path: guarded.request(method, re.sub(r"\{\w+\}", "1", path)).status_code for method, path in routes}
    assert {path for path, status in answers.items() if status != 401} == {"/healthz", "/readyz"}
    assert guarded.get("/api/v1/models", headers=bearer("wrong")).status_code == 401


@pytest.mark.parametrize(
    ("token", "statuses"),
    [("read-token", [200, 403, 403]), ("job-token", [200, 422, 403]), ("full-token", [200, 422, 404])],
)
def test_each_token_has_its_rights(guarded, token, statuses):
    run = "/api/v1/models/churn/runs/1"
    answers = [
        guarded.get("/api/v1/models", headers=bearer(token)),
        guarded.post(f"{run}/gate", headers=bearer(token)),
        guarded.post(f"{run}/accept", json={"reason": "real"}, headers=bearer(token)),
    ]
    assert [answer.status_code for answer in answers] == statuses


def test_a_change_records_who_made_it(guarded):
    [alert] = wait_for(lambda: guarded.get("/api/v1/alerts", headers=bearer("read-token")).json())
    guarded.post(f"/api/v1/alerts/{alert['id']}/ack", headers=bearer("full-token")).raise_for_status()
    assert [(each["actor"], each["action"]) for each in scorewatch(guarded.folder, "audit", "--json")] == [
        ("admin", "alert.acknowledged")
    ]


def test_a_browser_signs_in_and_is_never_sent_to_another_site(guarded):
    assert guarded.post("/sign-in", data={"token": "wrong"}).status_code == 401
    answer = guarded.post("/sign-in", data={"token": "read-token", "next": "//elsewhere.example"})
    assert answer.headers["location"] == "/"
    assert "read-token" not in answer.headers["set-cookie"]
    assert (guarded.get("/").status_code, guarded.post("/api/v1/process").status_code) == (200, 403)
    guarded.post("/sign-out")
    assert guarded.get("/").status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "elsewhere.example"},
    ],
)
def test_a_page_on_another_site_cannot_act(local, headers):
    assert local.post("/api/v1/process", headers=headers).status_code == 403


def test_a_page_on_another_site_cannot_read_but_its_links_work(local):
    assert local.get("/api/v1/models", headers={"Host": "elsewhere.example"}).status_code == 403
    answer = local.get("/", headers={"Sec-Fetch-Site": "cross-site", "Origin": "https://elsewhere.example"})
    assert answer.status_code == 200
    assert "access-control-allow-origin" not in answer.headers


def test_request_sizes_are_limited(local):
    path, body = "/api/v1/models/churn/runs/1/accept", b'{"reason": "%s"}' % (b"x" * 70_000)
    assert [local.post(path, content=content).status_code for content in (body, iter([body]))] == [413, 413]
