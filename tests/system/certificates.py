"""Self-signed certificates."""

import subprocess


def certify(folder, name, hosts="IP:127.0.0.1"):
    """Returns the paths of a certificate and its key."""
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:prime256v1", "-nodes", "-subj", f"/CN={name}", "-addext",
                    f"subjectAltName={hosts}", "-keyout", folder / f"{name}.key", "-out",
                    folder / f"{name}.pem"], check=True, capture_output=True)
    return str(folder / f"{name}.pem"), str(folder / f"{name}.key")
