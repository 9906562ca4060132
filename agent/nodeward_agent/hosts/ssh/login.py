"""Logs in with a key. It never prompts, because many hosts are reached at once."""

from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm

from nodeward_agent.hosts.ssh.client_config import Route
from nodeward_api.errors import NodewardError


def log_in(transport: paramiko.Transport, route: Route) -> None:
    paths = route.identities
    files = {path: _private_key(path) for path in paths if path.exists()}
    wanted = {_public_key(path) for path in paths}
    with closing(paramiko.Agent()) as agent:
        named = [key for key in agent.get_keys() if key.get_base64() in wanted]
        others = [key for key in agent.get_keys() if key not in named and not route.identities_only]
        from_files = [key for key in files.values() if key]
        # A server allows few tries, so the keys that the config names go first.
        keys = [*named, *from_files, *others]
        for key in keys:
            if not transport.is_active():
                break
            with suppress(paramiko.AuthenticationException):
                transport.auth_publickey(route.user, key)
            if transport.is_authenticated():
                return
    locked = [path for path, key in files.items() if key is None]
    advice = (
        f'if {locked[0]} has a passphrase, run "ssh-add {locked[0]}"'
        if locked
        else "check User and IdentityFile in the SSH config, or run ssh-add"
    )
    outcome = "no key was accepted" if keys else "there is no key to try"
    raise NodewardError(f"cannot log in to {route.host} as {route.user}: {outcome}; {advice}")


@cache  # checking an RSA key takes longer than probing a host
def _private_key(path: Path) -> paramiko.PKey | None:
    """Returns the key in a file, or None if it has a passphrase or cannot be used."""
    try:
        return paramiko.PKey.from_path(path)
    except (
        OSError,
        ValueError,
        TypeError,
        UnsupportedAlgorithm,
        paramiko.SSHException,
        paramiko.pkey.UnknownKeyType,
    ):
        return None


def _public_key(path: Path) -> str:
    try:
        return Path(f"{str(path).removesuffix('.pub')}.pub").read_text().split()[1]
    except (OSError, ValueError, IndexError):
        return ""
