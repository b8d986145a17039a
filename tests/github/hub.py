"""A stand-in for the parts of GitHub's REST API that the action uses, at an Enterprise Server's path."""

import json
import re
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlsplit

BOT = "github-actions[bot]"
REPOSITORY = "acme/agents"
TOKEN = "ghs_job-token"
PAGE = 3
NEEDS = {"deployments": {"deployments"}, "pulls": {"pull-requests"}, "issues": {"issues"}}


class Hub:
    def __init__(self):
        self.comments, self.issues, self.pulls, self.deployments, self.requests = [], [], [], [], []
        self.permissions, self.faults, self.login = {}, {}, BOT
        self._ids = count(1)
        hub = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
                status, data, headers = hub._answer(self.command, self.path, self.headers["Authorization"], body)
                self.send_response(status)
                for name, value in {"Content-Type": "application/json", **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(data).encode())

            do_GET = do_POST = do_PATCH = answer

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/api/v3"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def writes(self):
        return [request for request in self.requests if not request.startswith("GET")]

    def add(self, rows, login=None, **fields):
        number = next(self._ids)
        row = {"id": number, "number": number, "state": "open", "user": {"login": login or self.login}}
        row |= {"html_url": f"https://github.example.com/{number}", "created_at": datetime.now(UTC).isoformat()}
        rows.append(row | fields)
        return rows[-1]

    def _answer(self, method, url, authorization, body):
        parts = urlsplit(url)
        path, query = parts.path.removeprefix(f"/api/v3/repos/{REPOSITORY}/"), dict(parse_qsl(parts.query))
        request = f"{method} {path}"
        self.requests.append(request)
        if authorization != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}, {}
        if request in self.faults:
            status, message = self.faults[request]
            return status, {"message": message}, {}
        needs = {"issues", "pull-requests"} if "comments" in path else NEEDS[path.split("/")[0]]
        if not {self.permissions.get(name) for name in needs} & ({"read", "write"} if method == "GET" else {"write"}):
            return 403, {"message": "Resource not accessible by integration"}, {}
        if body and len(body.get("body", "")) > 65_536:
            return 422, {"message": "Validation Failed", "errors": [{"message": "Body is too long"}]}, {}
        if body and len(json.dumps(body.get("payload"))) > 16_383:
            return 422, {"message": "Validation Failed", "errors": [{"message": "payload is too long"}]}, {}
        data = self._route(request, query, body)
        if data is None:
            return 404, {"message": "Not Found"}, {}
        if not isinstance(data, list):
            return 201 if method == "POST" else 200, data, {}
        end = int(query["page"]) * PAGE
        more = {"Link": f'<{self.url}/repositories/1/{path}?page={end // PAGE + 1}>; rel="next"'}
        return 200, data[end - PAGE : end], more if end < len(data) else {}

    def _route(self, request, query, body):
        number = int((re.findall(r"\d+", request) or [0])[0])

        def one(rows):
            return next(row for row in rows if row["id"] == number)

        match re.sub(r"\d+", "N", request):
            case "GET pulls/N":
                return one(self.pulls)
            case "GET pulls":
                return [row for row in self.pulls if row["state"] == "open" and row.get("label") == query["head"]]
            case "POST pulls":
                return self.add(self.pulls, label=f"acme:{body['head']}", **body)
            case "GET issues/N/comments":
                return [row for row in self.comments if row["on"] == number]
            case "POST issues/N/comments":
                return self.add(self.comments, on=number, **body)
            case "PATCH issues/comments/N":
                one(self.comments).update(body)
                return one(self.comments)
            case "GET issues":  # `creator` is ignored, so that the action's own check is what is tested
                return [row for row in reversed(self.issues) if row["state"] == query["state"]]
            case "POST issues":
                return self.add(self.issues, **body)
            case "PATCH issues/N":
                one(self.issues).update(body)
                return one(self.issues)
            case "GET deployments":
                return [row for row in reversed(self.deployments) if row["task"] == query["task"]]
            case "POST deployments":
                assert (body["auto_merge"], body["required_contexts"]) == (False, [])
                return self.add(self.deployments, **body)
            case "POST deployments/N/statuses":
                return one(self.deployments).setdefault("status", body)
