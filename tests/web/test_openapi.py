import subprocess

from tests.support.projects import INSTALLED_COMMAND
from tests.support.service import serving


def test_generated_requests_cause_no_server_error_and_answers_match_the_spec(demo):
    # Real names, so that requests get past the look-ups.
    (demo / "schemathesis.toml").write_text('[parameters]\nmodel = "churn"\n')
    with serving(demo) as service:
        command = [
            INSTALLED_COMMAND.with_name("schemathesis"), "run", f"{service.base_url}/openapi.json",
            "--checks", "not_a_server_error,status_code_conformance",
            "--checks", "content_type_conformance,response_schema_conformance",
            "--phases", "fuzzing", "--max-examples", "6", "--seed", "1", "--suppress-health-check", "all",
            "--exclude-path-regex", "/report$|/runs$",  # slow, and covered by their own tests
        ]  # fmt: skip
        done = subprocess.run(command, cwd=demo, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
