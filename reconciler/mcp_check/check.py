"""Chooses the servers, asks each once, and judges the answers."""

from collections.abc import Iterable
from importlib.util import find_spec

from reconciler.base.errors import ReconcilerError
from reconciler.config.desired import Desired
from reconciler.engine.scope import Scope, require_matches
from reconciler.kinds.mcp_servers.kind import MCP_SERVERS, TOOL_LISTS
from reconciler.kinds.registry import file_order
from reconciler.mcp_check.endpoint import Endpoint, endpoint_of, why_skipped
from reconciler.mcp_check.results import Listing, Result
from reconciler.mcp_check.rules import collisions, forced_risks, is_offered, unknown_names
from reconciler.mcp_check.tokens import lent_tokens
from reconciler.resources.finding import Sort
from reconciler.resources.item import Declared
from reconciler.resources.outlook import Outlook
lazy from reconciler.mcp_check.client import ask_all


def check_servers(desired: Desired, targets: Iterable[str], loans: Iterable[str], timeout: float) -> list[Result]:
    results = [Result(server) for server in _chosen(desired, "--target", targets)]
    tokens = lent_tokens(loans, lambda address: _chosen(desired, "--token-from", [address]))
    if not find_spec("mcp"):
        raise ReconcilerError(
            "check-mcp needs the MCP SDK, which comes with the optional extra `mcp`. "
            "In a clone of reconciler's repository, run: pip install '.[mcp]'"
        )
    endpoints = {
        result: endpoint for result in results if (endpoint := _prepare(result, tokens.get(result.server.address, "")))
    }
    answers = ask_all(dict.fromkeys(endpoints.values()), timeout)
    for result, endpoint in endpoints.items():
        _judge(result, answers[endpoint])
    for result, message in collisions(results):
        result.errors.append(message)
    return results


def _chosen(desired: Desired, option: str, targets: Iterable[str]) -> list[Declared]:
    servers = [item for item in desired.items() if item.kind is MCP_SERVERS]
    scope = Scope(targets, (), {key.lower(): key for key in desired.organizations})
    require_matches(option, scope.targets, (server.address for server in servers), "no declared MCP server")
    return sorted(filter(scope.aims_at, servers), key=lambda server: file_order(server.address))


def _prepare(result: Result, token: str) -> Endpoint | None:
    """Records what the file alone shows. None if the server is not to be asked."""
    server = result.server
    findings = list(MCP_SERVERS.check(server, Outlook({}, None)))
    faults = [finding for finding in findings if finding.fields in (("url",), TOOL_LISTS)]
    result.errors += (fault.text for fault in faults)
    result.warnings += (finding.text for finding in findings if finding.sort is Sort.NOTE)
    result.skipped = why_skipped(server, token)
    if result.skipped or any("url" in fault.fields for fault in faults):
        return None
    try:
        return endpoint_of(server, token)
    except ReconcilerError as error:
        result.errors.append(f"Nothing was sent: {error}")
        return None


def _judge(result: Result, answer: Listing) -> None:
    if answer.failure:
        result.errors.append(answer.failure)
        return
    result.tools = [tool._replace(offered=is_offered(result.server, tool.name)) for tool in answer.tools]
    result.errors += unknown_names(result.server, result.tools)
    result.warnings += forced_risks(result)
    if answer.only_protocol:
        result.warnings.append(
            f"It speaks only MCP {answer.only_protocol}, which Coder 2.36 does not. Agents there get no tool from it."
        )
    if not result.offered:
        result.warnings.append("Agents get no tool from it.")
