"""Certificate authorities: one on disk that can vouch only for named hosts, and one in memory for trials."""

import fcntl
import ipaddress
import os
import ssl
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

_PEM = serialization.Encoding.PEM
_NOT_FOR = (
    "digital_signature",
    "content_commitment",
    "key_encipherment",
    "data_encipherment",
    "key_agreement",
    "encipher_only",
    "decipher_only",
)
_LIFE, _LEAST_LEFT = timedelta(days=90), timedelta(days=30)


@dataclass(frozen=True)
class CertificateAuthority:
    """`context` serves the hosts. `bundle` is the `certificate` with the roots that this machine trusts already."""

    context: ssl.SSLContext
    certificate: Path
    bundle: Path

    @classmethod
    def open(cls, parent: Path, hosts: Iterable[str]) -> "CertificateAuthority":
        """Load or create the authority for `hosts`, in a folder under `parent`. It is added to no trust store."""
        names = sorted(set(hosts))
        folder = parent / f"ca-{sha256(' '.join(names).encode()).hexdigest()[:12]}"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            key, root = _load_root(folder) or _create_root(folder, names)
            roots = ssl.get_default_verify_paths().cafile
            _write(folder / "bundle.pem", root.public_bytes(_PEM) + (Path(roots).read_bytes() if roots else b""))
        return cls(_server_context(names, key, root), folder / "ca.pem", folder / "bundle.pem")

    def variables(self, proxy: str) -> dict[str, str]:
        """The environment variables that send Python, Node and curl through `proxy`, and make them trust it."""
        return {
            **dict.fromkeys(("HTTPS_PROXY", "https_proxy"), proxy),
            **dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"), str(self.bundle)),
            "NODE_EXTRA_CA_CERTS": str(self.certificate),
            "NODE_USE_ENV_PROXY": "1",
        }


class Issuer:
    """Vouches for any host. Its key is never written down, and only a trial's programs are told to trust it."""

    def __init__(self) -> None:
        key = ec.generate_private_key(ec.SECP256R1())
        root = _root_builder("Faultkeep trials", key).sign(key, hashes.SHA256())
        self.certificate = root.public_bytes(_PEM)
        self.context = lru_cache(256)(lambda host: _server_context([host], key, root))


def issuer() -> Issuer:
    """This process's issuer, which is replaced long before it expires."""
    return _issuer(int(time.time() // _LEAST_LEFT.total_seconds()))


@lru_cache(1)
def _issuer(period: int) -> Issuer:
    return Issuer()


def _load_root(folder: Path) -> tuple[ec.EllipticCurvePrivateKey, x509.Certificate] | None:
    try:
        key = serialization.load_pem_private_key((folder / "ca.key").read_bytes(), None)
        root = x509.load_pem_x509_certificate((folder / "ca.pem").read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    private = not (folder / "ca.key").stat().st_mode & 0o077
    usable = private and root.not_valid_after_utc - datetime.now(UTC) > _LEAST_LEFT
    paired = key.public_key() == root.public_key()
    return (key, root) if isinstance(key, ec.EllipticCurvePrivateKey) and usable and paired else None


def _create_root(folder: Path, hosts: Sequence[str]) -> tuple[ec.EllipticCurvePrivateKey, x509.Certificate]:
    key, names = ec.generate_private_key(ec.SECP256R1()), [_name(host) for host in hosts]
    domains = [name for name in names if isinstance(name, x509.DNSName)]
    addresses = [x509.IPAddress(ipaddress.ip_network(name.value)) for name in names if name not in domains]
    # A sort of name that the constraints do not mention is not constrained at all.
    everywhere = [x509.IPAddress(ipaddress.ip_network(network)) for network in ("0.0.0.0/0", "::/0")]
    limits = x509.NameConstraints(
        [*(domains or [x509.DNSName("invalid")]), *addresses], None if addresses else everywhere
    )
    builder = _root_builder(f"Faultkeep local {folder.name}", key)
    root = builder.add_extension(limits, critical=True).sign(key, hashes.SHA256())
    _write(folder / "ca.key", _key_pem(key))
    _write(folder / "ca.pem", root.public_bytes(_PEM))
    return key, root


def _root_builder(subject: str, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    signs_certificates = x509.KeyUsage(key_cert_sign=True, crl_sign=True, **dict.fromkeys(_NOT_FOR, False))
    return (
        _builder(subject, None, key, datetime.now(UTC) + _LIFE)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signs_certificates, critical=True)
    )


def _server_context(hosts: Sequence[str], signer: ec.EllipticCurvePrivateKey, root: x509.Certificate) -> ssl.SSLContext:
    key = ec.generate_private_key(ec.SECP256R1())
    leaf = (
        _builder("Faultkeep gateway", root.subject, key, root.not_valid_after_utc)
        .add_extension(x509.SubjectAlternativeName(map(_name, hosts)), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
        .sign(signer, hashes.SHA256())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["http/1.1"])
    # The ssl module takes a key only from a file.
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(_key_pem(key) + leaf.public_bytes(_PEM))
        context.load_cert_chain(file.name)
    return context


def _builder(
    subject: str, signer: x509.Name | None, key: ec.EllipticCurvePrivateKey, until: datetime
) -> x509.CertificateBuilder:
    own = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, subject)])
    since = datetime.now(UTC) - timedelta(days=1)
    builder = x509.CertificateBuilder(signer or own, own, key.public_key(), x509.random_serial_number(), since, until)
    return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


def _key_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())


def _write(path: Path, data: bytes) -> None:
    """Write a file atomically, with mode 0600 from the start."""
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(data)
    os.replace(file.name, path)
