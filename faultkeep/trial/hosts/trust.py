"""The variables that make a trial's programs trust the gateway's certificates."""

import ssl
from pathlib import Path

import certifi

from faultkeep.isolation.environment import MERGED_BUNDLE

NODE_CERTIFICATES = "NODE_EXTRA_CA_CERTS"
_BUNDLES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "AWS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "HTTPLIB2_CA_CERTS",
)


def file_variables(certificate: bytes, folder: Path, *, outrank: bool) -> dict[str, str]:
    """Write the authority's `certificate` to `folder`, alone and with this machine's roots, and name those files.

    They `outrank` those in the agent's `env` if it can reach no host but through the gateway.
    """
    folder.mkdir()
    alone, bundle = (folder / (name + (MERGED_BUNDLE if outrank else ".pem")) for name in ("ca", "bundle"))
    alone.write_bytes(certificate)
    bundle.write_bytes(certificate + Path(ssl.get_default_verify_paths().cafile or certifi.where()).read_bytes())
    return {**dict.fromkeys(_BUNDLES, str(bundle)), **dict.fromkeys((NODE_CERTIFICATES, "DENO_CERT"), str(alone))}


def startup_variables(certificate: bytes) -> dict[str, str]:
    """For `isolation/startup`, which reaches the libraries that read no variable. Trials share them."""
    return {"FAULTKEEP_CA": ssl.PEM_cert_to_DER_cert(certificate.decode()).hex()}
