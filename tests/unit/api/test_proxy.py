"""The proxy rules that no loopback server can show. They follow Go's httpproxy package."""

import pytest

from nodeward_api.connection.proxy import proxy_for
from nodeward_api.errors import NodewardError


@pytest.mark.parametrize(
    ("host", "no_proxy", "direct"),
    [
        ("api.example.com", "example.com", True),
        ("example.com", "EXAMPLE.com", True),
        ("example.com", ".example.com", False),
        ("api.example.com", "*.example.com", True),
        ("notexample.com", "example.com", False),
        ("example.com", "example.com:443", True),
        ("example.com:6443", "example.com:443", False),
        ("example.com", "a,*", True),
        ("example.com", ",", False),
        ("10.96.0.1", "10.96.0.7/12", True),
        ("[fd00::1]", "fd00::/8", True),
        ("[fd00::1]:6443", "[fd00::1]:6443", True),
        ("[fd00::1]", "10.0.0.0/8", False),
        ("127.0.0.2", "", True),
    ],
)
def test_no_proxy(host, no_proxy, direct):
    environ = {"HTTPS_PROXY": "proxy:3128", "NO_PROXY": no_proxy}
    assert proxy_for(f"https://{host}", "", environ) == (None if direct else "http://proxy:3128")


def test_socks_proxy_is_named_as_the_limit_and_its_password_is_not_shown():
    with pytest.raises(NodewardError, match="socks5:// one, and nodeward can use only") as refusal:
        proxy_for("https://example.com", "socks5://me:secret@proxy:1080", {})
    assert "secret" not in str(refusal.value)
