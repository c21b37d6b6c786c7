import subprocess


class Authority:
    """A certificate authority, and one certificate of its own for 127.0.0.1.

    With `other_names`, that is also for NAME.test and spiffe://t/NAME.
    """

    def __init__(self, folder, name, other_names=True):
        self.ca, ca_key = folder / f"{name}-ca.pem", folder / f"{name}-ca.key"
        self.cert, self.key = folder / f"{name}.pem", folder / f"{name}.key"
        make = "openssl req -x509 -noenc -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        names = "IP:127.0.0.1" + (f",DNS:{name}.test,URI:spiffe://t/{name}" if other_names else "")
        leaf = f"-addext subjectAltName={names} -addext basicConstraints=CA:FALSE".split()
        for options in (
            ["-subj", f"/CN={name}-ca", "-out", self.ca, "-keyout", ca_key],
            ["-subj", f"/CN={name}", "-out", self.cert, "-keyout", self.key, *leaf]
            + ["-CA", self.ca, "-CAkey", ca_key],
        ):
            subprocess.run([*make.split(), *options], check=True, capture_output=True)
        self.flags = ("--tls-cert", self.cert, "--tls-key", self.key)
