"""Runs the shipped health check as Argo CD does: on Lua 5.1, without the string library."""

from nodeward_cli.cluster.manifests import DEPLOY, read_objects
from tests.deploy.programs import program, run, succeeded

_KEY = "resource.customizations.health.nodeward.io_NodePool"


def health(pool):
    """Its status and its message."""
    script = read_objects(DEPLOY / "neighbours" / "argocd-cm.yaml")[0]["data"][_KEY]
    source = f"""
        local check = assert(loadstring({_lua(script)}))
        getmetatable("").__index = nil
        local result = setfenv(check, {{obj = {_lua(pool)}, ipairs = ipairs, pairs = pairs}})()
        io.write(result.status, "\\n", result.message or "")
    """
    status, _, message = succeeded(run(program("lua", "5.1"), "-", input=source)).partition("\n")
    return status, message


def _lua(value):
    match value:
        case dict():
            return "{" + ",".join(f"[{_lua(k)}]={_lua(v)}" for k, v in value.items()) + "}"
        case list():
            return "{" + ",".join(map(_lua, value)) + "}"
        case str():
            return '"' + "".join(f"\\{byte:03}" for byte in value.encode()) + '"'
        case _:
            return "nil" if value is None else str(value).lower()
