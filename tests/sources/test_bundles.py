"""`kubectl cluster-info dump`, `argocd admin export`, and folders with damaged files."""

import json

import pytest

from forensics.api.evidence import open_recording
from forensics.api.import_ import import_files
from forensics.errors import InputError
from forensics.sources.files import inputs, text
from tests.support import saved
from tests.support.cli import forensics, forensics_json
from tests.support.saved import CANARY, as_yaml, imported, lines, listed, save, skipped, versions

PRINTED = lines([*saved.audit_log(), saved.secret()]) + '\t- {"half\x07\n---\n' + "x" * 900


def pod_log(content):
    pod = "logs for container app of pod shop/web-1 ====\n"
    return f"==== START {pod}{content}==== END {pod}"


@pytest.mark.parametrize("block", [50, 1 << 16])
@pytest.mark.parametrize(
    "write", [lambda doc: json.dumps(doc, indent=4) + "\n", lambda doc: "---\n" + as_yaml(doc)]
)
def test_a_cluster_dump_gives_its_objects_and_nothing_from_a_pods_log(
    tmp_path, monkeypatch, write, block
):
    monkeypatch.setattr(inputs, "_CHUNK", block)
    monkeypatch.setattr(text, "_BLOCK", block * 2)
    first, second, third = (write(listed([obj])) for obj in versions())
    dump = first + pod_log(PRINTED) + pod_log("") + second + pod_log("ok\n") + third
    report, observations, writes = imported(tmp_path, dump)
    assert [seen.object for seen in observations] == versions() and not writes
    assert skipped(report) == {"Pods' logs": 3}
    assert "any Pod can print one" in report.warnings[0]


def test_lines_keep_their_numbers_after_a_pods_log(tmp_path):
    with pytest.raises(InputError, match="line 6, "):
        imported(tmp_path, lines(versions()[:1]) + pod_log("a\nb\n") + '{"a" 1}\n')


def test_a_dump_that_ends_in_a_pods_log_says_so(tmp_path):
    report, observations, _ = imported(tmp_path, lines(versions()) + pod_log("a\n")[:-20])
    assert len(observations) == 3 and "cut off" in report.warnings[0]


def test_a_dumps_folder_has_no_warning_for_each_pod(tmp_path):
    save(tmp_path, json.dumps(listed(versions())), "dump/deployments.json")
    save(tmp_path, pod_log("listening\n"), "dump/logs.txt")
    files = import_files(tmp_path / "x.rec", [tmp_path / "dump"]).files
    assert [(file.observations, file.warnings, skipped(file)) for file in files] == [
        (3, [], {}),
        (0, [], {"Pods' logs": 1}),
    ]


def bare(kind, name, version="argoproj.io/v1alpha1", metadata=(), **rest):
    return {
        "apiVersion": version,
        "kind": kind,
        "metadata": {"name": name, **dict(metadata)},
    } | rest


SETTINGS = bare("ConfigMap", "argocd-cm", "v1")


@pytest.mark.parametrize(
    "teller",
    [
        bare("Application", "shop", status={"controllerNamespace": "cd"}),
        bare("ApplicationSet", "shop", status={"resources": [{"name": "a", "namespace": "cd"}]}),
    ],
)
def test_an_argo_cd_export_gets_its_namespace_back(tmp_path, teller):
    elsewhere = bare("Application", "theirs", metadata={"namespace": "team"})
    secret = bare("Secret", "argocd-secret", "v1", stringData={"k": CANARY})
    export = as_yaml(SETTINGS, secret, elsewhere, teller, bare("AppProject", "default"))
    report, observations, _ = imported(tmp_path, export)
    assert {seen.identity.name: seen.identity.namespace for seen in observations} == {
        **dict.fromkeys(["argocd-cm", "argocd-secret", "shop", "default"], "cd"),
        "theirs": "team",
    }
    assert CANARY not in json.dumps([seen.object for seen in observations])
    assert report.forms == ["Argo CD export"] and "no times" in report.warnings[0]


@pytest.mark.parametrize(
    ("status", "verdict"),
    [
        ({"resources": [{"name": "shop"}], "resourcesCount": 1}, "reverted"),
        ({"resources": [{"name": "blog"}], "resourcesCount": 1}, "holds"),
        ({"resources": [{"name": "blog"}], "resourcesCount": 2}, "unknown"),
        ({"conditions": [{"type": "ResourcesUpToDate", "status": "True"}]}, "unknown"),
    ],
)
def test_an_exported_application_is_free_only_if_no_set_may_own_it(tmp_path, status, verdict):
    spec = {"project": "default", "syncPolicy": {"automated": {"selfHeal": True}}}
    app = bare("Application", "shop", spec=spec, status={"controllerNamespace": "cd"})
    template = {"metadata": {"name": "{{name}}"}, "spec": spec}
    generated = {"generators": [{"clusters": {}}], "template": template}
    export = as_yaml(SETTINGS, app, bare("ApplicationSet", "all", spec=generated, status=status))
    edit = "app/shop", "spec.syncPolicy.automated.selfHeal", "--to", "false"
    assert forensics_json("predict", *edit, "--from", save(tmp_path, export))["verdict"] == verdict


def test_no_namespace_is_invented_for_argo_cds_manifests(tmp_path):
    report, observations, _ = imported(tmp_path, as_yaml(SETTINGS, bare("AppProject", "a")))
    assert [seen.identity.namespace for seen in observations] == ["", ""]
    assert report.forms == ["dump"]


def test_damaged_files_are_named_and_nothing_of_them_is_stored(tmp_path):
    save(tmp_path, lines([saved.deployment(1, 1, name="api")]), "in/whole.json")
    save(tmp_path, json.dumps(listed(versions()), indent=1)[:-200], "in/cut.json")
    save(tmp_path, lines(saved.audit_log()).replace('"id-web-2"', "?"), "in/audit.log")
    arguments = "import", tmp_path / "x.rec", tmp_path / "in"
    assert "--skip-damaged" in forensics(*arguments, status=2).stderr
    said = " ".join(forensics(*arguments, "--skip-damaged").stdout.split())
    assert "cut.json warning Skipped" in said and "line 2, is not valid JSON" in said
    assert "Skipped 2 damaged files" in said
    with open_recording(tmp_path / "x.rec") as view:
        assert [identity.name for identity in view.identities()] == ["api"]


def test_skipping_every_file_is_an_error(tmp_path):
    cut = save(tmp_path, json.dumps(listed(versions()), indent=1)[:-200])
    with pytest.raises(InputError, match="no whole dump"):
        import_files(tmp_path / "x.rec", [cut], skip_damaged=True)
    assert not (tmp_path / "x.rec").exists()
