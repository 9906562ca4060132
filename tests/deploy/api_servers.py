"""Servers on loopback that record who called them, and a proxy in front of them."""

import json
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

# Linux connects this to loopback, and yet no client exempts it from HTTPS_PROXY.
NOT_EXEMPT = "0.0.0.0"


def issue(folder, name, issuer=None, *, authority=False, addresses=()):
    """Writes NAME.crt and NAME.key, with no key identifiers or keyUsage, as old clusters have."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    issuer_name, issuer_key = issuer or (subject, key)
    now, day = datetime.now(UTC), timedelta(days=1)
    builder = x509.CertificateBuilder(
        issuer_name, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
    ).add_extension(x509.BasicConstraints(authority, None), critical=True)
    if addresses:
        names = [x509.DNSName("api.test"), *(x509.IPAddress(ip_address(a)) for a in addresses)]
        builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
    pem = serialization.Encoding.PEM
    (folder / f"{name}.crt").write_bytes(
        builder.sign(issuer_key, hashes.SHA256()).public_bytes(pem)
    )
    (folder / f"{name}.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return subject, key


class _Quiet(BaseHTTPRequestHandler):
    def log_message(self, *_arguments):
        pass


class _Api(_Quiet):
    def do_GET(self):
        call = {"server": self.server.name}
        for name, value in self.headers.items():
            if name.lower().startswith(("authorization", "impersonate-")):
                call.setdefault(unquote(name.lower()), []).append(value)
        if isinstance(self.connection, ssl.SSLSocket) and (peer := self.connection.getpeercert()):
            call["certificate"] = peer["subject"][0][0][1]
        if prefix := urlsplit(self.path).path.removesuffix("/version"):
            call["prefix"] = prefix
        self.server.calls.append(call)
        self.send_response(401 if call.get("authorization") == ["Bearer revoked"] else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"gitVersion": "v1.34.0"}).encode())


class _Proxy(_Quiet):
    def do_CONNECT(self):
        self.server.calls.append({"server": "proxy"})
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as far:
            self.send_response(200)
            self.end_headers()
            threading.Thread(target=_copy, args=(self.connection, far), daemon=True).start()
            _copy(far, self.connection)


def _copy(source, sink):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)


@contextmanager
def serve(name, calls, *, folder=None, certificate=None):
    """Yields the port. The one named "proxy" is a proxy; with a certificate, it speaks TLS."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Proxy if name == "proxy" else _Api) as server:
        server.name, server.calls = name, calls
        server.handle_error = lambda *_arguments: None  # a client that refuses the certificate
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(folder / f"{certificate}.crt", folder / f"{certificate}.key")
            tls.load_verify_locations(folder / "ca.crt")
            tls.verify_mode = ssl.CERT_OPTIONAL
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
