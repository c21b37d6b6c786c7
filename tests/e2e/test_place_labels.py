"""`launchgate place` on a saved list of Nodes, and the affinities on either set of labels."""

import itertools
from random import Random

import pytest
import yaml

from harness import cli, decisions, error_of, json_lines
from images import cuda_base, oci_image
from placing import (
    ARCH,
    PREFERRED,
    PRODUCTS,
    affinity,
    container,
    daemon_labels,
    gfd_labels,
    kind,
    node,
    object_list,
    printed,
    required,
    selects,
    site_file,
)
from shipping import FROM_80, SHIPPED, built, shared_object, tar, write

LIBRARY = SHIPPED / "libfrom_80.so"
GPU_NAME = "karpenter.k8s.aws/instance-gpu-name"
NEEDS_50_GB = b""".version 8.0
.target sm_75
.address_size 64
.global .b8 table[50000000000];
.visible .entry k() { .reg .b64 %a; mov.u64 %a, table; st.global.u8 [%a], 1; ret; }
"""


def by_node(*arguments):
    return {
        name: each
        for each in json_lines(cli("place", *arguments, "--json").stdout)
        for name in each.get("nodes", [each["name"]])
    }


def decided(*arguments):
    return {name: each["decision"][9:] for name, each in by_node(*arguments).items()}


def without(labels, *words):
    return {key: value for key, value in labels.items() if not any(w in key for w in words)}


def test_labels_give_each_nodes_gpu_driver_and_processor(tmp_path):
    l4 = gfd_labels("l4")
    old_keys = {"nvidia.com/cuda.driver.major": "535", "nvidia.com/cuda.driver.minor": "183"}
    shared = {"nvidia.com/gpu.product": "NVIDIA-L4-SHARED", "nvidia.com/gpu.replicas": "4"}
    expected = [
        ("ADMIT", node("l4", l4)),
        ("ADMIT", node("no-profile", gfd_labels("a40"))),
        ("ADMIT", node("shared", l4 | shared | {"nvidia.com/gpu.count": "1"}, gpus=4)),
        ("ADMIT", node("daemon", daemon_labels(90, "13.0"))),
        ("REJECT", node("t4", gfd_labels("t4"))),
        ("REJECT", node("arm", gfd_labels("gh200"))),
        ("REJECT", node("old-driver", gfd_labels("l4", "570.86.15"))),
        ("REJECT", node("old-keys", without(l4, "driver") | old_keys)),
        ("REJECT", node("cloud-t4", {"cloud.google.com/gke-accelerator": "nvidia-tesla-t4"})),
        ("UNKNOWN", node("cloud-l4", {"cloud.google.com/gke-accelerator": "nvidia-l4"})),
        ("UNKNOWN", node("no-driver", without(l4, "driver"))),
        ("UNKNOWN", node("mixed", l4 | {"nvidia.com/gpu.count": "1"}, gpus=2)),
        ("UNKNOWN", node("kepler", l4 | {"nvidia.com/gpu.compute.major": "3"})),
        ("UNKNOWN", node("unlabelled", {})),
    ]
    items = [each for _, each in expected] + [node("cpu", {ARCH: "amd64"}, gpus=0)]
    as_yaml = tmp_path / "nodes.yaml"
    as_yaml.write_text(yaml.dump({"kind": "List", "items": items}))
    for nodes in object_list(tmp_path / "nodes.json", *items), as_yaml:
        found = decided(LIBRARY, "--node-list", nodes)
        assert found == {each["metadata"]["name"]: decision for decision, each in expected}


def test_a_daemon_outranks_labels_and_labels_outrank_the_site_file(start_daemon, tmp_path):
    exact = start_daemon("--profile", "t4", "--node-name", "mislabelled")
    pool = {"pool": "a"}
    nodes = object_list(
        tmp_path / "nodes.json",
        node("mislabelled", gfd_labels("h100")),
        node("not-upgraded", gfd_labels("h100", "550.54.15") | pool),
        *(node(f"plain-{number}", pool) for number in range(3)),
    )
    site = site_file(tmp_path / "site.yaml", kind("hopper", "h100-sxm", labels=pool))
    flags = [LIBRARY, "--node-list", nodes, "--site", site, "--node", exact.address]
    found = {name: (each["source"], each["decision"][9:]) for name, each in by_node(*flags).items()}
    assert found == {
        "mislabelled": ("daemon", "REJECT"),
        "not-upgraded": ("node_labels", "REJECT"),
    } | {f"plain-{number}": ("site_file", "ADMIT") for number in range(3)}
    assert "3 admitted, 2 rejected" in cli("place", *flags).stdout


@pytest.mark.parametrize(
    "text, cause",
    [
        ('{"items": [', "parse error"),
        ("NAME STATUS\ngpu-1 Ready", "no Kubernetes object"),
        ('{"kind": "List", "items": [{"kind": "Pod"}]}', "holds no Node"),
        ('{"kind": "Node", "metadata": {"labels": 3}, "spec": []}', "none of the listed Nodes"),
        ('{"items": [{"a": ' + "[" * 200_000 + "]" * 200_000 + "}]}", "holds no Node"),
    ],
    ids=["cut", "table", "pods", "odd", "deep"],
)
def test_a_bad_node_list_is_an_error(text, cause):
    assert cause in error_of("place", LIBRARY, "--node-list", "-", input=text)


def test_the_cluster_term_takes_exactly_the_nodes_that_admit(tmp_path):
    random = Random(1)
    drivers = ["535.183.01", "570.86.15", "580.65.06", "590.44.01"]
    kinds = list(itertools.product(PRODUCTS, drivers))
    for number, targets in enumerate(["75 90", "80", "86 89", "89 ptx90", "ptx75"]):
        library = write(tmp_path / f"{number}.so", shared_object(built("k", targets)))
        chosen = random.sample(kinds, 10) + [(model, drivers[2]) for model in ("h100", "l4")]
        labels = {f"n{i}": gfd_labels(*each) for i, each in enumerate(chosen)}
        nodes = object_list(tmp_path / "nodes.json", *itertools.starmap(node, labels.items()))
        (term,) = required(affinity(cli("place", library, "--node-list", nodes, "--affinity")))
        found = decided(library, "--node-list", nodes)
        assert {name: selects([term], labels[name]) for name in labels} == {
            name: decision == "ADMIT" for name, decision in found.items()
        }
        # What Karpenter can provision for.
        needs = {(need["key"], need["operator"]) for need in term["matchExpressions"]}
        assert {need for need in needs if need[1] != "NotIn"} == {(ARCH, "In")}
        assert list(term) == ["matchExpressions"] and "hostname" not in str(needs)


def test_the_cluster_term_covers_nodes_that_do_not_exist_yet(tmp_path):
    kinds = [
        kind("turing", "t4", labels={GPU_NAME: "t4"}),
        kind("hopper", "h100-sxm", labels={GPU_NAME: "h100"}),
    ]
    site = site_file(tmp_path / "site.yaml", *kinds)
    terms = required(affinity(cli("place", LIBRARY, "--site", site, "--affinity")))
    unborn = {name: {ARCH: "amd64", GPU_NAME: name} for name in ("t4", "h100", "b200")}
    assert [selects(terms, labels) for labels in unborn.values()] == [False, True, True]
    unlisted = gfd_labels("l4"), gfd_labels("l4", "570.86.15"), gfd_labels("gh200")
    assert [selects(terms, labels) for labels in unlisted] == [True, False, False]
    gap = cli("place", SHIPPED / "libgap.so", "--site", site, "--affinity", "--allow-unknown")
    preferred = [each["preference"] for each in affinity(gap)[PREFERRED]]
    assert selects(required(affinity(gap)), unborn["t4"])
    assert [selects(preferred, unborn[name]) for name in ("t4", "h100")] == [False, True]


def test_a_booting_node_does_not_rule_out_its_kind(tmp_path):
    booting = {ARCH: "amd64", GPU_NAME: "h100"}
    items = node("l4", gfd_labels("l4")), node("new", booting, gpus=0)
    nodes = object_list(tmp_path / "nodes.json", *items)
    assert selects(
        required(affinity(cli("place", LIBRARY, "--node-list", nodes, "--affinity"))), booting
    )


def test_a_site_files_kind_with_nodes_is_no_further_pool(tmp_path):
    nodes = object_list(tmp_path / "nodes.json", node("only", gfd_labels("h100") | {"pool": "a"}))
    site = site_file(tmp_path / "site.yaml", kind("hopper", "h100-sxm", labels={"pool": "a"}))
    assert decided(LIBRARY, "--node-list", nodes, "--site", site) == {"only": "ADMIT"}


def test_a_pod_waits_for_a_cordoned_node_and_one_for_cpu_nodes_is_not_placed(tmp_path):
    items = node("l4", gfd_labels("l4"), unschedulable=True), node("t4", gfd_labels("t4"))
    flags = [
        LIBRARY,
        "--node-list",
        object_list(tmp_path / "nodes.json", *items),
        "--manifest",
        "-",
    ]
    done = cli("place", *flags, input=yaml.dump({"spec": {"containers": [container()]}}))
    assert done.returncode == 3 and "0 admitted" in done.stderr and "cordoned" in done.stderr
    assert "affinity" in yaml.safe_load(done.stdout)["spec"]
    spec = {
        "containers": [container(gpus=0, NVIDIA_VISIBLE_DEVICES="all")],
        "nodeSelector": {"pool": "cpu"},
    }
    assert printed(cli("place", *flags, input=yaml.dump({"spec": spec}))) == yaml.dump(
        {"spec": spec}
    )


def test_a_dra_selector_keeps_out_a_refusing_gpu_of_the_same_capability_or_says_so(tmp_path):
    def selector(*labels):
        items = (node(f"n{number}", each) for number, each in enumerate(labels))
        nodes = object_list(tmp_path / "nodes.json", *items)
        return cli("place", LIBRARY, "--node-list", nodes, "--dra")

    nvl = gfd_labels("h100") | {"nvidia.com/gpu.product": "NVIDIA-H100-NVL"}
    assert "productName != 'NVIDIA GH200 480GB'" in selector(nvl, gfd_labels("gh200")).stdout
    old_share = gfd_labels("a100", "535.183.01") | {"nvidia.com/gpu.sharing-strategy": "mps"}
    assert "semver('13.0.0')" in selector(gfd_labels("a100"), old_share).stdout
    twins = selector(gfd_labels("l4"), gfd_labels("l4") | {ARCH: "arm64"})
    assert "keeps the job off n1; give the pod an affinity" in twins.stderr


def test_kinds_that_no_label_tells_apart_are_said(tmp_path):
    ptx = write(tmp_path / "k.ptx", NEEDS_50_GB)
    kinds = [kind("small", "a100-40gb"), kind("large", "a100-80gb")]
    site = site_file(tmp_path / "site.yaml", *kinds)
    assert "no label tells small" in error_of("place", ptx, "--site", site, "--affinity")
    assert "no daemon or pool" in error_of(
        "place", ptx, "--site", site, "--affinity", "--labels", "launchgate"
    )
    site = site_file(tmp_path / "site.yaml", *kinds, kind("blackwell", "rtx-pro-6000"))
    done = cli("place", ptx, "--site", site, "--affinity")
    assert "from 1 node that would take the job" in done.stderr
    assert not selects(required(affinity(done)), gfd_labels("a100"))


@pytest.mark.parametrize("compat", [False, True])
def test_terms_on_the_daemons_labels_agree_with_check_on_nodes_that_were_not_asked(
    tmp_path, compat
):
    env, files = cuda_base("590.48.01") if compat else ([], {})
    path = write(tmp_path / "image", oci_image(tar(files | {"opt/ops.so": FROM_80}), env=env))
    terms = required(affinity(cli("place", path, "--pool", "b200", "--affinity")))
    models = {"t4": "t4", "a100": "a100-80gb", "l4": "l4", "h100": "h100-sxm", "gh200": "gh200"}
    seen = set()
    for branch, cuda in ("535", "12.2"), ("560", "12.6"), ("570", "12.8"), ("590", "13.1"):
        flags = ["--profile", ",".join(models.values()), "--driver-cuda-version", branch]
        for model, decision in zip(models, decisions(path, *flags), strict=True):
            product, capability = PRODUCTS[model]
            labels = daemon_labels(capability, cuda, gfd_labels(model)[ARCH], product=product)
            assert selects(terms, labels) == (decision == "ADMIT"), (model, branch)
            seen |= {branch} if decision == "ADMIT" else set()
    assert seen == ({"535", "570", "590"} if compat else {"590"})


def test_unknown_nodes_are_ranked_by_how_much_works(tmp_path):
    fatbins = built("a", "75 80 90"), built("b c d", "80 90"), built("e", "90")
    library = write(tmp_path / "ops.so", shared_object(*fatbins))
    ranked = json_lines(cli("place", library, "--pool", "t4,a100-80gb,h200", "--json").stdout)
    assert [(each["name"], each["working_share"]) for each in ranked] == [
        ("h200", 1),
        ("a100-80gb", 0.8),
        ("t4", 0.2),
    ]
    assert "80% works" in printed(cli("place", library, "--pool", "a100-80gb,h200"))
    assert "sm_75" in ranked[2]["fix"]
