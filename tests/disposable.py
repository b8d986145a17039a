"""Prepares a fresh Coder on loopback for the end-to-end tests, and runs them. See docs/contributing-e2e.md."""

import io
import ipaddress
import os
import secrets
import shlex
import subprocess
import sys
import tarfile
import time

import click
import httpx

from tests.support import EXPERIMENTS, ROOT

URL_VARIABLE = "E2E_CODER_URL"
OWNER = "owner"
# Each other user's site roles, and roles in the default organization.
ROLES = {
    "org-admin": ([], ["organization-admin"]),
    "auditor": (["auditor"], []),
    "member": ([], []),
    "tester": ([], ["agents-access", "organization-workspace-creation-ban"]),
}
TEMPLATES = ("docker", "payments-python")
# It names no provider, so Terraform downloads nothing.
TERRAFORM = b'output "empty" {\n  value = true\n}\n'
IMPORT_SECONDS = 180


def token_variable(user):
    return f"E2E_CODER_{user.upper().replace('-', '_')}_TOKEN"


def loopback(text):
    """The URL without a trailing slash. No name is resolved, since its address could change before the next request."""
    try:
        url = httpx.URL(text)
        local = url.host == "localhost" or ipaddress.ip_address(url.host).is_loopback
    except httpx.InvalidURL, ValueError:
        local = False
    if not local or url.scheme not in ("http", "https"):
        raise click.ClickException(
            f"{text!r} is not a URL on loopback, such as http://127.0.0.1:3000. "
            "The tests wipe a deployment's Agents configuration, so they run on no other."
        )
    return str(url).rstrip("/")


def prepare(url):
    """Makes the users and templates, and returns the variables that point the tests at them."""
    url = loopback(url)
    with httpx.Client(base_url=f"{url}/api/v2", trust_env=False, timeout=60) as client:
        try:
            _require_fresh(client, url)
            tokens = _add_users(client)
            for name in TEMPLATES:
                _add_template(client, name)
        except httpx.TransportError as error:
            raise click.ClickException(f"{url} does not answer: {error}") from error
    return {URL_VARIABLE: url} | {token_variable(user): token for user, token in tokens.items()}


def _call(client, method, path, **options):
    response = client.request(method, path, **options)
    if not response.is_success or "json" not in response.headers.get("content-type", ""):
        raise click.ClickException(f"{method} {response.url} answered {response.status_code}: {response.text[:500]!r}")
    return response.json()


def _require_fresh(client, url):
    _call(client, "GET", "/buildinfo")  # so that the 404 below is Coder's
    status = client.get("/users/first").status_code
    if status != httpx.codes.NOT_FOUND:
        why = "already has a user" if status == httpx.codes.OK else f"does not say whether it has a user ({status})"
        raise click.ClickException(f"{url} {why}, so it may be in use. Start a Coder on an empty database.")


def _add_users(client):
    password = secrets.token_urlsafe()

    def account(user):
        return {"username": user, "email": f"{user}@example.com", "password": password}

    def sign_in(user):
        token = _call(client, "POST", "/users/login", json=account(user))["session_token"]
        client.cookies.clear()  # Coder would prefer the cookie to the owner's header
        return token

    organization = _call(client, "POST", "/users/first", json=account(OWNER) | {"trial": False})["organization_id"]
    tokens = {OWNER: sign_in(OWNER)}
    client.headers["Coder-Session-Token"] = tokens[OWNER]
    if missing := set(EXPERIMENTS) - set(_call(client, "GET", "/experiments")):
        click.echo(f"Warning: these experiments are off or unknown: {', '.join(sorted(missing))}.", err=True)
    for user, (site_roles, organization_roles) in ROLES.items():
        _call(client, "POST", "/users", json=account(user) | {"organization_ids": [organization], "roles": site_roles})
        _call(client, "PUT", f"/organizations/{organization}/members/{user}/roles", json={"roles": organization_roles})
        tokens[user] = sign_in(user)
    return tokens


def _add_template(client, name):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        entry = tarfile.TarInfo("main.tf")
        entry.size = len(TERRAFORM)
        tar.addfile(entry, io.BytesIO(TERRAFORM))
    file = _call(client, "POST", "/files", content=archive.getvalue(), headers={"Content-Type": "application/x-tar"})
    source = {"storage_method": "file", "file_id": file["hash"], "provisioner": "terraform"}
    version = _call(client, "POST", "/organizations/default/templateversions", json=source)
    deadline = time.monotonic() + IMPORT_SECONDS
    while version["job"]["status"] in ("pending", "running") and time.monotonic() < deadline:
        time.sleep(0.25)
        version = _call(client, "GET", f"/templateversions/{version['id']}")
    if (job := version["job"])["status"] != "succeeded":
        why = job.get("error") or "Coder needs a provisioner, with Terraform."
        raise click.ClickException(f"The import of the template {name} ended as {job['status']}: {why}")
    _call(client, "POST", "/organizations/default/templates", json={"name": name, "template_version_id": version["id"]})


@click.group()
def main():
    """Both commands refuse a deployment that has a user, or that is not on loopback."""


@main.command("prepare")
@click.argument("url")
def prepare_command(url):
    """Make the users and templates, and print the variables for a shell."""
    for name, value in prepare(url).items():
        click.echo(f"export {name}={shlex.quote(value)}")


@main.command("test", context_settings={"ignore_unknown_options": True})
@click.argument("url")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def run_command(url, arguments):
    """Prepare, then run the end-to-end tests on it. ARGUMENTS go to pytest."""
    command = [sys.executable, "-m", "pytest", "-q", "-m", "real", "-o", "testpaths=tests/e2e", *arguments]
    sys.exit(subprocess.run(command, cwd=ROOT, env=os.environ | prepare(url)).returncode)


if __name__ == "__main__":
    main()
