"""An argument of the wrong type is named, with what to give instead."""

import array
import ctypes
import datetime
import decimal
import io
import ipaddress
import mmap
import re
from pathlib import Path

import pytest

import launchgate
from harness import pb, ptx
from launchgate import Module
from launchgate.v1 import workload_pb2

SHAPE = {"grid": 1, "block": 32}
ITEM = {"module": ptx(), **SHAPE}
PEM = "-----BEGIN PRIVATE KEY-----\nsecret\n-----END PRIVATE KEY-----\n"


def refused(says, kind=TypeError):
    return pytest.raises(kind, match=re.escape(says))


@pytest.mark.parametrize(
    "data",
    ["k.ptx", ptx().decode(), Path("k.ptx"), 5, -1, 1.5, None, ["k.ptx"], io.BytesIO(b"a\n")],
    ids=lambda data: type(data).__name__,
)
def test_a_module_takes_bytes_and_points_to_from_file(data):
    kind = type(data).__name__
    with refused(f"Module takes the module's bytes, not {kind}; use Module.from_file(path)"):
        Module(data)


def test_a_module_takes_whatever_holds_bytes():
    class Blob:
        def __bytes__(self):
            return code

    code = ptx()
    with mmap.mmap(-1, len(code)) as mapped:
        mapped.write(code)
        forms = [code, bytearray(code), memoryview(code), array.array("B", code), mapped, Blob()]
        forms += [ctypes.create_string_buffer(code, len(code)), list(code), iter(code)]
        assert {Module(form).data for form in forms} == {code}


@pytest.mark.parametrize("read", [Module.from_file, launchgate.load_workload])
def test_a_files_content_is_no_path(read):
    for wrong in (ptx(), None, {}, io.BytesIO()):
        with pytest.raises(
            TypeError, match=f"{read.__name__} takes .*path.* not {type(wrong).__name__}"
        ):
            read(wrong)
    with refused("not text of several lines", ValueError):
        read(ptx().decode())


def test_a_files_name_may_have_several_lines(tmp_path):
    (tmp_path / "a\nb").write_bytes(ptx())
    assert Module.from_file(f"{tmp_path}/a\nb").data == ptx()


@pytest.mark.parametrize(
    "options, says",
    [
        ({"address": Path("a.sock")}, 'address takes a str, "unix:PATH" or "HOST:PORT", not Posix'),
        ({"address": ("127.0.0.1", 0)}, "address takes a str"),
        ({"timeout": None}, "timeout takes a number of seconds, not NoneType"),
        ({"timeout": "5"}, "timeout takes a number of seconds, not str"),
        ({"reconnect_for": datetime.timedelta(1)}, "reconnect_for takes a number of seconds"),
        ({"deadline": datetime.datetime.max}, "deadline takes a number, a moment of time.mono"),
        ({"tls_ca": True}, "tls_ca takes the path of a PEM file, not bool"),
        ({"tls_server_name": ipaddress.ip_address("127.0.0.1")}, "tls_server_name takes a str"),
    ],
)
def test_a_setting(connect, options, says):
    with refused(says):
        connect(**{"address": "127.0.0.1:0"} | options)


@pytest.mark.parametrize("key, kind", [(PEM, ValueError), (PEM.encode(), TypeError)])
def test_a_key_in_place_of_its_path_is_not_shown(key, kind):
    with refused("tls_key takes the path of a PEM file", kind) as raised:
        launchgate.Client("127.0.0.1:0", tls_cert="c.pem", tls_key=key)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    "fields, says",
    [
        ({"kernel": 5}, "kernel is 5; give a str"),
        ({"grid": lambda meta: 1}, "; give an int, or a sequence of up to three"),
        ({"grid": (2.0, 1)}, "grid is (2.0, 1); give an int, or a sequence"),
        ({"dynamic_shared_bytes": "48KiB"}, "dynamic_shared_bytes is '48KiB'; give an int"),
        ({"cooperative": "yes"}, "cooperative is 'yes'; give True or False"),
        ({"contract": "rank=1"}, "contract takes a dict or a Contract message, not str"),
        ({"contract": {"min_occupancy": "50%"}}, "contract: min_occupancy is '50%'; give a number"),
        ({"launch": SHAPE}, "launch takes a Launch message (pass a dict as **keywords), not dict"),
        ({"timeout": "5"}, "timeout takes a number of seconds, not str"),
    ],
)
def test_a_keyword_of_a_launch(client, fields, says):
    for call in (client.admit, client.plan):
        with refused(says):
            call(ptx(), **SHAPE | fields)


@pytest.mark.parametrize(
    "items, says",
    [
        (None, "admit_batch takes a list of dicts"),
        (ITEM, "admit_batch takes a list of dicts"),
        ([ITEM, "k.ptx"], "but item 1 is of type str"),
        ([(ptx(), SHAPE)], "but item 0 is of type tuple"),
        ([ITEM | {"label": 7}], "label is 7; give a str"),
    ],
)
def test_the_items_of_a_batch(client, items, says):
    with refused(says):
        client.admit_batch(items)


def test_an_error_in_the_callers_generator_is_left_alone(client):
    with refused("has no len()"):
        client.admit_batch(ITEM | {"grid": len(n)} for n in [1])


def test_the_options_of_the_other_calls(client):
    with refused("brief is 'yes'; give True or False"):
        client.admit_batch([ITEM], brief="yes")
    with refused("kernel is ['k']; give a str"):
        client.inspect(ptx(), kernel=["k"])
    with refused("check takes a saved workload's path, or what load_workload gave, not dict"):
        client.check({})
    for name, value, wanted in [
        ("ignore", Path("a.so"), "a str, or a sequence of them"),
        ("require", [Path("a.so")], "a str, or a sequence of them"),
        ("strict", "yes", "True or False"),
        ("processor", 64, "a str"),
    ]:
        with refused(f"{name} is {value!r}; give {wanted}"):
            client.check(workload_pb2.Workload(), **{name: value})


def test_what_stands_in_for_the_right_type_is_taken(client):
    for contract in (pb.Contract(rank=1), [("rank", 1)]):
        assert client.admit(ptx(), grid=range(1, 2), block=[32], cooperative=0, contract=contract)
    assert client.admit_batch([ITEM.items()], brief=None, timeout=decimal.Decimal(60))
    assert client.inspect(ptx(), kernel=None)
