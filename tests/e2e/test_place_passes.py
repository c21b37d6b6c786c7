"""A pass of `place --manifest` over what an earlier pass printed."""

import copy

import pytest
import yaml

from harness import cli
from images import oci_image
from placing import PREFERRED, REQUIRED, container, printed
from shipping import FROM_80, SHIPPED, tar, write

ZONES = [{"matchExpressions": [{"key": "zone", "operator": "In", "values": [z]}]} for z in "ab"]
OWN = [
    {},
    {"podAntiAffinity": {}},
    {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": ZONES}}},
    {"nodeAffinity": {PREFERRED: [{"weight": 100, "preference": ZONES[0]}]}},
    {
        "nodeAffinity": {
            REQUIRED: {
                "nodeSelectorTerms": [
                    {
                        "matchExpressions": [
                            {"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]},
                            {
                                "key": "launchgate.io/min-compute-capability",
                                "operator": "In",
                                "values": ["90", "75"],
                            },
                            {"key": "launchgate.io/ready", "operator": "In", "values": ["true"]},
                        ],
                        "matchFields": [
                            {"key": "metadata.name", "operator": "NotIn", "values": ["n1"]}
                        ],
                    }
                ]
            }
        }
    },
]
JOBS = [
    [SHIPPED / "libgap.so", "--allow-unknown"],
    [SHIPPED / "libgap.so", "--allow-unknown", "--labels", "cluster"],
    [SHIPPED / "libonly_90a.so", "--min-occupancy", "1%"],
    [SHIPPED / "libfrom_80.so", "--labels", "cluster"],
]


def placed(job, text, *fleet):
    fleet = fleet or ["--pool", "t4,h200"]
    return printed(cli("place", *job, *fleet, "--manifest", "-", input=text))


def pod(own):
    spec = {"containers": [container()]} | ({"affinity": copy.deepcopy(own)} if own else {})
    return yaml.dump({"kind": "Pod", "metadata": {"name": "p"}, "spec": spec})


@pytest.mark.parametrize("own", OWN)
def test_a_pass_replaces_whatever_an_earlier_one_added(own):
    fresh = [placed(job, pod(own)) for job in JOBS]
    assert len(set(fresh)) == len(JOBS)
    for job, expected in zip(JOBS, fresh, strict=True):
        commented = f"# kept\n{expected}"
        assert placed(job, commented) == commented
        for earlier in fresh:
            assert yaml.safe_load(placed(job, earlier)) == yaml.safe_load(expected)


def test_the_pods_own_requirements_stay_first_in_each_term():
    (own,) = OWN[4]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
    for job in JOBS:
        spec = yaml.safe_load(placed(job, placed(job, pod(OWN[4]))))["spec"]
        for term in spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]:
            assert term["matchExpressions"][:3] == own["matchExpressions"]
            assert term["matchFields"] == own["matchFields"]


def test_a_custom_kinds_templates_gain_no_metadata_and_may_be_reordered():
    groups = [{"template": {"spec": {"containers": [container(name=name)]}}} for name in "ab"]
    text = placed(JOBS[3], yaml.dump({"kind": "Notebook", "spec": {"groups": groups}}))
    edited = yaml.safe_load(text)
    assert [list(group["template"]) for group in edited["spec"]["groups"]] == [["spec"]] * 2
    for group in edited["spec"]["groups"]:
        (term,) = group["template"]["spec"]["affinity"]["nodeAffinity"][REQUIRED][
            "nodeSelectorTerms"
        ]
        term["matchExpressions"].reverse()
        term["matchExpressions"][0]["values"].reverse()
    assert yaml.safe_load(placed(JOBS[3], yaml.dump(edited))) == yaml.safe_load(text)


def test_an_image_given_as_a_path_is_started_with_each_containers_env(tmp_path):
    image = oci_image(tar({"ops.so": FROM_80}), env=["NVIDIA_REQUIRE_CUDA=cuda>=13.1"])
    flags = [write(tmp_path / "image", image), "--runtime", "legacy", "--pool", "h200"]
    lifted = container(NVIDIA_DISABLE_REQUIRE="1")
    for containers, status in ([lifted], 0), ([lifted, container(name="plain")], 1):
        text = yaml.dump({"spec": {"containers": containers}})
        assert cli("place", *flags, "--manifest", "-", input=text).returncode == status


def test_a_node_that_was_left_out_by_name_is_let_back_in(start_daemon, fake_gpus):
    idle, drained = (start_daemon("--node-name", name, env=fake_gpus().env) for name in "ab")
    fleet = ["--node", idle.address, "--node", drained.address]
    own = [{"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["n1"]}]}]
    before = placed(JOBS[2], pod({"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": own}}}), *fleet)
    assert drained.cli("drain").returncode == 0
    during = placed(JOBS[2], before, *fleet)
    assert during.count("key: metadata.name") == 2
    assert drained.cli("resume").returncode == 0
    assert yaml.safe_load(placed(JOBS[2], during, *fleet)) == yaml.safe_load(before)


def test_the_terms_that_a_release_doubled_are_replaced():
    def requirement(key, operator, *values):
        return {"key": f"launchgate.io/{key}", "operator": operator, "values": list(values)}

    ready = requirement("ready", "In", "true")
    old = [
        [requirement("fingerprint", "In", "0123"), ready],
        [
            requirement("min-compute-capability", "In", "75"),
            requirement("max-compute-capability", "In", "75"),
            requirement("driver-cuda-version", "NotIn", "11.0"),
            ready,
        ],
    ]
    terms = [
        {"matchExpressions": zone["matchExpressions"] + first + second}
        for zone in ZONES
        for first in old
        for second in old
    ]
    doubled = pod({"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}})
    assert yaml.safe_load(placed(JOBS[0], doubled)) == yaml.safe_load(placed(JOBS[0], pod(OWN[2])))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment\n",
        "kind: ConfigMap\ndata: {a: 1}  # stays\n",
        "kind: Pod\nspec: {containers: [{image: web}], affinity: {}}\n",
        "kind: NodePool\nspec: {limits: {nvidia.com/gpu: 8}}\n",
        "pattern: {spec: {containers: [{resources: {limits: {nvidia.com/gpu: '<=4'}}}]}}\n",
    ],
)
def test_a_file_with_no_gpu_pod_comes_back_as_it_is(text):
    done = cli("place", "--pool", "t4", "--manifest", "-", input=text)
    assert printed(done) == text and "Warning" not in done.stderr
