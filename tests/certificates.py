import subprocess


class Authority:
    """A certificate authority, and one certificate of its own for 127.0.0.1."""

    def __init__(self, folder, name):
        self.ca, ca_key = folder / f"{name}-ca.pem", folder / f"{name}-ca.key"
        self.cert, self.key = folder / f"{name}.pem", folder / f"{name}.key"
        make = "openssl req -x509 -noenc -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE".split()
        for options in (
            ["-subj", f"/CN={name}-ca", "-out", self.ca, "-keyout", ca_key],
            ["-subj", f"/CN={name}", "-out", self.cert, "-keyout", self.key, *leaf]
            + ["-CA", self.ca, "-CAkey", ca_key],
        ):
            subprocess.run([*make.split(), *options], check=True, capture_output=True)
        self.flags = ("--tls-cert", self.cert, "--tls-key", self.key)
