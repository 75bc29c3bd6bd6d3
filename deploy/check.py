"""Checks the chart and the compose file without running a container. `scripts/check-deployment` runs it.

The chart is installed and upgraded on a real kube-apiserver. Then each role is started as a plain process, with the
arguments and environment that the chart and the compose file render, addresses aside, and is queried.
"""

from __future__ import annotations

import base64
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "bench"))
from cluster import TOKEN, HttpClient, free_port, serving, start_servers  # noqa: E402
from harness import SIGHTLINE  # noqa: E402

Role = tuple[list[str], dict[str, str]]


def run(*command: str | Path, **options: Any) -> str:
    return str(subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout)


def start_kubernetes(stack: contextlib.ExitStack, folder: Path) -> None:
    etcd, peers, api, key = free_port(), free_port(), free_port(), folder / "key.pem"
    client_url = f"http://127.0.0.1:{etcd}"
    urls = [f"--listen-client-urls={client_url}", f"--advertise-client-urls={client_url}"]
    stack.enter_context(serving(etcd, "etcd", *urls, f"--listen-peer-urls=http://127.0.0.1:{peers}", cwd=folder))
    run("openssl", "genrsa", "-out", key, "2048")
    (folder / "tokens.csv").write_text("secret,admin,admin,system:masters\n")
    flags = {
        "etcd-servers": client_url,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": api,
        "cert-dir": folder,
        "token-auth-file": folder / "tokens.csv",
        "service-account-issuer": "https://127.0.0.1",
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
        "service-cluster-ip-range": "10.0.0.0/24",
        "disable-admission-plugins": "ServiceAccount",
    }
    stack.enter_context(serving(api, "kube-apiserver", *(f"--{flag}={value}" for flag, value in flags.items())))
    os.environ["KUBECONFIG"] = str(folder / "kubeconfig")
    run("kubectl", "config", "set-cluster", "c", f"--server=https://127.0.0.1:{api}", "--insecure-skip-tls-verify")
    run("kubectl", "config", "set-credentials", "c", "--token=secret")
    run("kubectl", "config", "set-context", "c", "--cluster=c", "--user=c", "--namespace=strict")
    run("kubectl", "config", "use-context", "c")
    while subprocess.run(["kubectl", "get", "--raw=/readyz"], capture_output=True).returncode:
        time.sleep(1)


def objects(kinds: str) -> list[Any]:
    return list(json.loads(run("kubectl", "get", kinds, "-o", "json"))["items"])


def chart_roles() -> dict[str, Role]:
    chart = ROOT / "deploy/helm"
    run("helm", "lint", "--strict", chart)
    run("kubectl", "create", "namespace", "strict")
    run("kubectl", "label", "namespace", "strict", "pod-security.kubernetes.io/enforce=restricted")
    run("helm", "install", "sightline", chart)
    secret = objects("secrets")
    run("helm", "upgrade", "sightline", chart, "--values", ROOT / "deploy/example-values.yaml")
    on_queues = "roles.indexer.autoscaling.mode=keda,roles.embedder.autoscaling.mode=keda,keda.prometheusUrl=http://p"
    # The API server lacks these two kinds, so they are only rendered.
    rendered = run("helm", "template", chart, "--set", f"{on_queues},serviceMonitor.enabled=true")
    assert (rendered.count("kind: ScaledObject"), rendered.count("kind: ServiceMonitor")) == (2, 1)
    before, after = (next(s["data"] for s in all_ if s["type"] == "Opaque") for all_ in (secret, objects("secrets")))
    assert before == after, "an upgrade changed the generated secrets"

    # No controller runs here, so the pods are offered for admission directly.
    run("kubectl", "create", "--dry-run=server", "-f", "-", input=run("helm", "get", "hooks", "sightline"))
    roles = {}
    for workload in objects("deployments,statefulsets"):
        spec = workload["spec"]["template"]["spec"]
        spec["volumes"] += [{"name": "data", "emptyDir": {}}] * (workload["kind"] == "StatefulSet")
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, "spec": spec}
        run("kubectl", "create", "--dry-run=server", "-f", "-", input=json.dumps(pod))
        container = spec["containers"][0]
        env = {entry["name"]: entry.get("value", "") for entry in container["env"]}
        for entry in (entry for entry in container["env"] if "valueFrom" in entry):
            env[entry["name"]] = base64.b64decode(after[entry["valueFrom"]["secretKeyRef"]["key"]]).decode()
        if workload["kind"] == "Deployment":
            roles[container["name"]] = (container["args"], env)
    return roles


def compose_roles() -> dict[str, Role]:
    env = {**os.environ, "SIGHTLINE_ADMIN_TOKEN": TOKEN, "SIGHTLINE_SECRET_KEY": "00" * 32, "POSTGRES_PASSWORD": "p"}
    services = json.loads(run("docker-compose", "config", "--format=json", cwd=ROOT, env=env))["services"]
    return {name: (one["command"], one["environment"]) for name, one in services.items() if "build" in one}


def query(roles: dict[str, Role]) -> None:
    assert not any("SIGHTLINE_DATABASE_URL" in roles[role][1] for role in ("lsp", "tracer"))
    with tempfile.TemporaryDirectory() as temporary, contextlib.ExitStack() as stack:
        addresses, ports = start_servers(stack, Path(temporary)), {role: free_port() for role in roles}
        addresses.update(SIGHTLINE_QDRANT_URL=os.environ.get("SIGHTLINE_QDRANT_URL", ""), SIGHTLINE_ADMIN_TOKEN=TOKEN)
        for role, (arguments, rendered) in roles.items():
            env = {**os.environ, **{name: addresses.get(name, value) for name, value in rendered.items()}}
            # What the image sets.
            env.update(SIGHTLINE_DATA=f"{temporary}/{role}", SIGHTLINE_LISTEN=f"127.0.0.1:{ports[role]}")
            stack.enter_context(serving(ports[role], SIGHTLINE, *arguments, env=env))
        for port in ports.values():
            run("curl", "-fsS", "--retry", "30", "--retry-all-errors", f"http://127.0.0.1:{port}/readyz")
        laptop = {**os.environ, "SIGHTLINE_TOKEN": TOKEN, "SIGHTLINE_DATA": f"{temporary}/laptop"}
        run(SIGHTLINE, "push", ROOT / "examples/shop", "--remote", f"http://127.0.0.1:{ports['gateway']}", env=laptop)
        client = HttpClient(ports["gateway"])
        impact = client.call("impact", targets=["column:orders.total_cents"])
        assert impact["tests"] and impact["notes"] and not impact["warnings"], impact
        assert client.call("explore", query="receipt")["code"]


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary, contextlib.ExitStack() as stack:
        start_kubernetes(stack, Path(temporary))
        from_chart = chart_roles()
    print("The chart installs and upgrades, and its pods meet the restricted standard.")
    for name, roles in (("chart", from_chart), ("compose file", compose_roles())):
        query(roles)
        print(f"The {len(roles)} roles answer as the {name} starts them.")


if __name__ == "__main__":
    main()
