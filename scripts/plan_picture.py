"""Draws docs/plan.svg from what `reconciler plan` really prints on a terminal. Run it with `make picture`."""

import html
import os
import pty
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from reconciler.sandbox import Sandbox

FILE = """\
version: 1
system_prompt:
  text: |
    ## Conventions
    - Open a pull request for every change.
    - Run the tests before you push.
organizations:
  default:
    mcp_servers:
      code:
        url: https://mcp.example.com/code
        auth_type: oauth2
        oauth2_client_id: coder
        oauth2_auth_url: https://login.example.com/authorize
        oauth2_token_url: https://login.example.com/token
"""
COLOURS = {"31": "#ff7b72", "32": "#7ee787", "33": "#e3b341", "35": "#d2a8ff", "36": "#79c0ff", "2": "#8b949e"}
WIDTH, HEIGHT, MARGIN = 8.4, 20, 16


def terminal_output() -> str:
    with Sandbox() as box, tempfile.TemporaryDirectory() as folder:
        environment = {"CODER_URL": box.url, "CODER_SESSION_TOKEN": box.tokens["owner"], "TERM": "xterm"}
        command, file = [sys.executable, "-m", "reconciler"], Path(folder, "coder-agents.yaml")
        file.write_text(FILE.replace("mcp.example.com/code", "old.example.com/mcp"))
        subprocess.run(
            [*command, "apply", "--auto-approve"], cwd=folder, env=environment, check=True, capture_output=True
        )
        file.write_text(FILE)
        route = "/api/v2/chats/config/system-prompt"
        box.call("PUT", route, {"system_prompt": box.call("GET", route)["system_prompt"].replace("before", "after")})
        server = {"slug": "pastebin", "display_name": "Pastebin", "url": "https://paste.example.com/mcp"}
        server |= {"transport": "sse", "auth_type": "none", "availability": "force_on"}
        box.call("POST", "/api/v2/organizations/default/mcp-servers", server, user="org-admin")

        ours, theirs = pty.openpty()
        subprocess.run([*command, "plan"], cwd=folder, env=environment, stdout=theirs, check=True)
        os.close(theirs)
        output = b""
        with suppress(OSError):
            while data := os.read(ours, 65536):
                output += data
        os.close(ours)
    return output.decode()


def picture(output: str) -> str:
    lines, shapes, widest = ["$ reconciler plan", *output.splitlines()], [], 0
    for row, line in enumerate(lines):
        column, top = 0, MARGIN + row * HEIGHT
        for styles, text in re.findall(r"((?:\x1b\[\d+m)*)([^\x1b]*)", line):
            codes = re.findall(r"\d+", styles.rpartition("\x1b[0m")[2])
            colour = next((COLOURS[code] for code in codes if code in COLOURS), "#e6edf3")
            left, width = f"{MARGIN + column * WIDTH:.1f}", f"{len(text) * WIDTH:.1f}"
            if "7" in codes:
                shapes.append(f'<rect x="{left}" y="{top}" width="{width}" height="{HEIGHT - 1}" fill="{colour}"/>')
            style = f'fill="{"#0d1117" if "7" in codes else colour}"' + (' font-weight="bold"' if "1" in codes else "")
            if text.strip():
                content = html.escape(text).replace(" ", "&#160;")
                shapes.append(f'<text x="{left}" y="{top + 14}" textLength="{width}" {style}>{content}</text>')
            column += len(text)
        widest = max(widest, column)
    size = f'width="{widest * WIDTH + 2 * MARGIN:.0f}" height="{len(lines) * HEIGHT + 2 * MARGIN}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="monospace" font-size="14">'
    return "\n".join([opening, f'<rect {size} rx="8" fill="#0d1117"/>', *shapes, "</svg>\n"])


if __name__ == "__main__":
    sys.stdout.write(picture(terminal_output()))
